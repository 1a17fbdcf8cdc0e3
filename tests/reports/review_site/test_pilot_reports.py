"""The pages of `diff`, `compare` and `mapping` for the pilot study, in headless Chromium."""

import re

import polars as pl
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from study_kit import (
    MARKUP,
    PILOT_DIRECTORY,
    SUBJECT,
    copy_files,
    copy_pilot,
    get_page_width,
    get_row_texts,
    read_expected_adsl,
    read_records,
    requires_pilot,
)

import yamaa
from yamaa.commands.main import main

pytestmark = requires_pilot


@pytest.fixture(scope="module")
def original_study(tmp_path_factory):
    return copy_pilot(tmp_path_factory.mktemp("original") / "study")


@pytest.fixture
def revised_study(study_server):
    return study_server.state.site.root


@pytest.fixture
def open_report(page, tmp_path):
    """Run a command that writes a page, open that page, and return the command's exit status."""

    def run_command(*arguments):
        file = tmp_path / "report.html"
        result = CliRunner().invoke(main, [*map(str, arguments), "-o", str(file)], catch_exceptions=False)
        assert file.exists(), result.output
        page.goto(file.as_uri())
        return result.exit_code

    return run_command


def assert_no_overflow_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert get_page_width(page) == 360


def test_a_diff_attributes_each_change_to_the_data_or_a_rule(
    page, open_report, original_study, revised_study, save_review, tmp_path
):
    save_review(tmp_path / "reviews", yamaa.review(original_study / "adsl.yaml", tmp_path / "site").pages[0], "A")
    options = ["--old-data", original_study, "--reviews", tmp_path / "reviews"]
    assert open_report("diff", "HEAD", revised_study, *options) == 1

    def find_section(anchor):
        return page.locator(f"[id='{anchor}']")

    def get_changed_cells(anchor):
        return {row[1]: row[2:] for row in get_row_texts(find_section(anchor).locator("tbody tr"))}

    rules = find_section("rules-that-changed").locator(".entry")
    expect(rules.filter(has_text="AGEGR1")).to_contain_text(re.compile("Was.*65.*Now.*75", re.DOTALL))
    expect(rules.filter(has_text="DISMONTH")).to_contain_text(re.compile(r"Was.*30\.4375.*Now.*28", re.DOTALL))
    downstream = find_section("downstream-of-those-rules").locator(".entry")
    expect(downstream.filter(has_text="From ADSL.DISMONTH")).to_contain_text("ADSL.DURDIS; ADSL.DURDSGR1.")
    for dataset in "ADAE", "ADVS", "ADLBC", "ADTTE":
        expect(downstream.filter(has_text="From ADSL.AGEGR1")).to_contain_text(f"{dataset}.AGEGR1N")
    for method in "AGE under 65, from 65 to 80", "over 30.4375":
        expect(find_section("stale-methods")).to_contain_text(method)
    expect(find_section("outdated-reviews")).to_contain_text("ADSL: the approval of A (2027-01-01) is now outdated.")
    expect(find_section("input/sc.csv")).to_contain_text("Fields added: SCMETHOD.")
    event_count = read_records(original_study / "input/ae.csv").filter(USUBJID=SUBJECT).height
    expect(find_section("input/ae.csv")).to_contain_text(f"Records removed: {event_count}")
    expect(find_section("ADAE")).to_contain_text(f"Rows removed (data): {event_count}")

    adsl = read_expected_adsl()
    regrouped_subjects = adsl.filter(pl.col("AGE").is_between(65, 74))["USUBJID"]
    assert get_changed_cells("ADSL.AGEGR1") == {each: ["65-80", "<65", "rule"] for each in regrouped_subjects}
    old_education = str(adsl.filter(USUBJID=SUBJECT)["EDUCLVL"].item())
    assert get_changed_cells("ADSL.EDUCLVL") == {SUBJECT: [old_education, "30", "data"]}
    causes = {subject: cells[-1] for subject, cells in get_changed_cells("ADSL.DURDIS").items()}
    assert causes == dict.fromkeys(adsl["USUBJID"], "rule") | {SUBJECT: "both"}

    page.keyboard.press("/")
    page.keyboard.type(f"{SUBJECT} sctest")
    expect(page.locator("main td.new:visible")).to_have_text([MARKUP])
    expect(page.locator("img")).to_have_count(0)
    page.get_by_role("searchbox").clear()
    assert_no_overflow_on_a_phone(page)


def test_a_project_comparison_shows_every_difference_and_passes_when_they_are_accepted(
    page, open_report, original_study, tmp_path
):
    files = [*PILOT_DIRECTORY.glob("expected/*.parquet"), *PILOT_DIRECTORY.glob("expected/*.csv.gz")]
    qc_directory, accepted_file = copy_files(files, tmp_path / "qc"), tmp_path / "accepted.yaml"
    adsl = read_expected_adsl()
    race = pl.when(USUBJID=SUBJECT).then(pl.lit(MARKUP)).otherwise("RACE")
    age = pl.col("AGE") + (pl.int_range(pl.len()) < 11)
    adsl.with_columns(RACE=race, AGE=age).reverse().write_parquet(qc_directory / "adsl.parquet")
    race_entry = f"- {{dataset: ADSL, column: RACE, keys: {{USUBJID: {SUBJECT}}}, reason: A typing error in QC.}}\n"
    arguments = "compare", original_study, qc_directory, "--accepted", accepted_file

    accepted_file.write_text(race_entry + "- {dataset: ADTTE, column: CNSR, reason: Corrected since.}\n")
    assert open_report(*arguments) == 1
    page.get_by_role("link", name="ADSL").click()
    last_subject = page.get_by_role("cell", name=adsl["USUBJID"][10])
    expect(last_subject).to_be_hidden()
    page.get_by_text("Show 1 more").press("Enter")
    expect(last_subject).to_be_visible()
    expect(page.locator("body")).to_contain_text(re.compile(r"accepted\.yaml:2"))
    assert_no_overflow_on_a_phone(page)

    accepted_file.write_text(race_entry + "- {dataset: ADSL, column: AGE, count: 11, reason: QC rounds the age up.}\n")
    assert open_report(*arguments) == 0
    for text in "A typing error in QC.", "QC rounds the age up.", MARKUP:
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.locator("img")).to_have_count(0)


def test_a_mapping_page_is_short_has_search_and_anchors_and_marks_indirect_changes(page, open_report, revised_study):
    assert open_report("mapping", revised_study, "--since", "HEAD") == 0
    assert page.evaluate("document.documentElement.scrollHeight") < 3000
    page.keyboard.press("/")
    page.keyboard.type("durdis changed through")
    row = page.locator("tr[id='ADSL.DURDIS'].changed")
    expect(row).to_contain_text("Changed through DISMONTH")
    expect(row).to_be_visible()
    expect(page.locator("tr[id='ADSL.SEX']:not(.changed)")).to_have_attribute("hidden", "")
    page.goto(f"{page.url}#ADTTE.CNSR")
    expect(page.locator("tr:target")).to_be_in_viewport()
    expect(page.locator("tr:target")).to_contain_text("Censor")
    assert_no_overflow_on_a_phone(page)
