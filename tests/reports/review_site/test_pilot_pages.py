"""The served and the static pages of the revised pilot study, in headless Chromium."""

import re

import polars as pl
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from study_kit import (
    MARKUP,
    MAXIMUM_AGE,
    SUBJECT,
    find_cells,
    get_row_texts,
    read_expected_adsl,
    read_records,
    requires_pilot,
)

from yamaa.commands.main import main

pytestmark = requires_pilot


@pytest.fixture(scope="module")
def static_site(study_server, tmp_path_factory):
    directory = tmp_path_factory.mktemp("static")
    arguments = ["review", str(study_server.state.site.root), "-o", str(directory), "--subject", SUBJECT]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    return directory


@pytest.fixture(scope="module")
def warned_subjects():
    return read_expected_adsl().filter(pl.col("AGE") > MAXIMUM_AGE)["USUBJID"].to_list()


@pytest.fixture
def read_subject_records(study_server):
    """Read the records of SUBJECT from an input file, with their one-based numbers in the column `record`."""

    def read_input(name):
        records = read_records(study_server.state.site.root / "input" / name)
        return records.with_row_index("record", 1).filter(USUBJID=SUBJECT)

    return read_input


def list_source_records(page, field):
    """Return the numbers of the source records in the open explanation, for the input that has `field`."""
    rows = page.locator(f".sources:has(th:text-is('{field}')) tbody tr")
    expect(rows.first).to_be_attached()
    return [int(row[0].removeprefix("#")) for row in get_row_texts(rows)]


def open_mapping_sheet(page, name):
    for tab in "Mapping spec", name:
        page.locator("[role=tab]", has_text=tab).click()
    return page.locator(f"[role=region][aria-label='{name}']")


@pytest.mark.parametrize("is_served", [True, False])
def test_a_sum_lists_exactly_its_source_records(page, visit, static_site, read_subject_records, is_served):
    if is_served:
        visit("table", name="ADSL", **{"filter.USUBJID": SUBJECT})
    else:
        page.goto((static_site / "adsl.html").as_uri())
    cells = find_cells(page, "MMSETOT", "table[data-table=ADSL]")
    cells.and_(page.locator(f"tr[data-subject='{SUBJECT}'] > *")).click()
    items = read_subject_records("qs.csv").filter(QSCAT="MINI-MENTAL STATE")
    expect(page.locator("#explanation-title")).to_have_text(f"MMSETOT = {items['QSSTRESN'].cast(int).sum()}")
    assert items.height == 6 and list_source_records(page, "QSSTRESN") == items["record"].to_list()
    expect(page.locator(".sources tbody tr").last).to_be_in_viewport()


def test_a_change_from_the_previous_visit_lists_no_later_visit(page, visit, read_subject_records):
    filters = {"filter.USUBJID": SUBJECT, "filter.PARAMCD": "=_ALT", "filter.AVISIT": "Week 4"}
    visit("table", name="ADLBC", **filters)
    find_cells(page, "AVAL").click()
    results = read_subject_records("lb.csv").filter(LBTESTCD="ALT")
    expected = results.filter(pl.col("VISIT").is_in(["WEEK 2", "WEEK 4"]))["record"].to_list()
    assert "WEEK 8" in results["VISIT"] and list_source_records(page, "LBSTRESN") == expected
    page.locator(".sources:has(th:text-is('LBSTRESN'))").get_by_role("link", name="Open").click()
    expect(page.locator("h1 small")).to_contain_text("2 rows of")
    expect(find_cells(page, "VISIT")).to_have_text(["WEEK 2", "WEEK 4"])


def test_links_lead_from_a_cell_through_the_upstream_dataset_to_the_input(page, visit, read_subject_records):
    (first_dose,) = read_subject_records("sv.csv").filter(VISIT="BASELINE")["SVSTDTC"]
    visit("table", name="ADTTE", **{"filter.USUBJID": SUBJECT})
    find_cells(page, "TRTSDT").click()
    for table, column in ("ADSL", "TRTSDT"), ("sv.csv", "SVSTDTC"):
        page.locator(f".sources:has(th:text-is('{column}')) a.record").click()
        expect(page.locator("h1")).to_contain_text(table)
        expect(page.locator("#explanation-title")).to_have_text(f"{column} = {first_dose}")
        expect(find_cells(page, "USUBJID")).to_have_text([SUBJECT])
    visit("adtte.html")
    page.locator(".neighbours").get_by_role("link", name="ADAE").click()
    expect(page).to_have_title("ADAE · Review")


def test_the_count_of_a_warning_and_of_a_check_opens_its_rows(page, visit, warned_subjects):
    visit()
    page.locator(".pages > li:has(a[href='adsl.html'])").get_by_role("link", name="1 warning").click()
    expect(page.locator("#warnings")).to_be_in_viewport()
    page.locator("#warnings a", has_text=f"Open {len(warned_subjects)} rows").click()
    expect(find_cells(page, "USUBJID", "#table-query")).to_have_text(warned_subjects)
    visit("adsl.html")
    open_mapping_sheet(page, "Check results").get_by_role("link", name=str(len(warned_subjects))).click()
    expect(find_cells(page, "USUBJID", "#table-query")).to_have_text(warned_subjects)


def test_a_handler_is_described_as_a_default_and_opens_its_rows(page, visit):
    visit("adsl.html")
    rows = open_mapping_sheet(page, "Rows per branch").locator("tr", has_text="BMIBLGR1")
    rows.filter(has_text="Default when the source has no value").get_by_role("link", name="1 row").click()
    expected = read_expected_adsl().filter(pl.col("BMIBL").is_null())["USUBJID"].to_list()
    expect(find_cells(page, "USUBJID", "#table-query")).to_have_text(expected)


def test_a_column_chart_counts_all_rows(page, visit):
    adsl = read_expected_adsl()
    visit("table", name="ADSL")
    page.click("th[data-name=AGE] small")
    expect(page.locator(".axis span")).to_have_text([str(adsl["AGE"].min()), str(adsl["AGE"].max())])
    titles = page.locator(".histogram [title]").evaluate_all("bars => bars.map(bar => bar.title)")
    bins = [[*map(int, re.findall(r"\d+", title))] for title in titles]
    assert [count for *_, count in bins] == [adsl["AGE"].is_between(low, high).sum() for low, high, _ in bins]
    assert sum(count for *_, count in bins) == adsl.height
    page.click("th[data-name=SEX] small")
    page.locator(".values tr:has(th:text-is('F')) a").click()
    expect(page.locator("h1 small")).to_have_text(f"{(adsl['SEX'] == 'F').sum()} rows of {adsl.height}")


def test_the_revision_history_shows_the_former_rule_without_row_counts(page, visit):
    visit("adsl.html")
    history = open_mapping_sheet(page, "Revision history")
    expect(history).to_contain_text("Signed")
    expect(history.locator("tr", has_text="Draft")).to_contain_text(re.compile(r"AGEGR1.*Was.*65.*Now.*75", re.DOTALL))
    expect(history.locator(".count")).to_have_count(0)
    younger_count = (read_expected_adsl()["AGE"] < 75).sum()
    branches = open_mapping_sheet(page, "Rows per branch")
    expect(branches.locator("tr", has_text="columns.AGEGR1.").locator(".count").first).to_have_text(
        f"{younger_count} rows"
    )


def test_a_page_explains_its_two_hashes(page, visit, study_server):
    visit("adtte.html")
    (review_hash,) = (each.hash for each in study_server.state.site.pages if each.name == "ADTTE")
    page.get_by_role("tab", name="Mapping spec").click()
    explanation = f"A review is tied to another hash, {review_hash[:12]}, which also covers the datasets upstream"
    expect(page.locator(".lead", has_text="Hash to sign")).to_contain_text(explanation)


def test_markup_in_an_input_stays_text(page, visit):
    for route, parameters in (
        ("subject", {"id": SUBJECT}),
        ("table", {"name": "input/sc.csv", "filter.SCTEST": f"={MARKUP}"}),
    ):
        visit(route, **parameters)
        page.locator("table.data td", has_text=MARKUP).click()
        expect(page.locator("#explanation-title")).to_have_text(f"SCTEST = {MARKUP}")
        expect(page.locator("img")).to_have_count(0)


def test_all_static_pages_share_a_sample_with_the_requested_and_the_warned_subjects(page, static_site, warned_subjects):
    samples = []
    for name in "adsl", "adae", "advs", "adlbc", "adtte":
        page.goto((static_site / f"{name}.html").as_uri())
        samples.append(page.locator(".notice", has_text="A sample of").locator("a").all_inner_texts())
    assert samples == [samples[0]] * 5 and {SUBJECT, *warned_subjects} <= {*samples[0]}
    assert find_cells(page, "USUBJID", "#output").all_inner_texts() == samples[0]


def test_a_static_site_finds_the_requested_subject_and_links_to_upstream_cells(page, static_site, study_server):
    page.goto((static_site / "index.html").as_uri())
    page.fill("#search", f"{SUBJECT} advs")
    page.locator("#results").get_by_role("link", name=SUBJECT).click()
    expect(page).to_have_title("ADVS · Review")
    advs = study_server.state.site.catalog.tables["ADVS"].frame.filter(USUBJID=SUBJECT)
    expect(page.locator("#output tbody tr:visible")).to_have_count(advs.height)
    page.fill("[name=filter]", "height")
    find_cells(page, "AGE", "#output").filter(visible=True).click()
    expect(find_cells(page, "USUBJID", "#output").filter(visible=True)).to_be_in_viewport()
    page.locator(".sources:has(b:text-is('ADSL')) a.record").click()
    expect(page).to_have_title("ADSL · Review")
    expect(page.locator("#explanation-title")).to_have_text(f"AGE = {advs['AGE'][0]}")
    expect(page.locator("tr:has(.selected)")).to_have_attribute("data-subject", SUBJECT)
