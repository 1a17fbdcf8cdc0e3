"""A whole study under `yamaa review --serve`, in headless Chromium.

The study is the example, or the pilot study if YAMAA_REVIEW_STUDY is set.
"""

import re

import polars as pl
import pytest
from playwright.sync_api import expect
from study_kit import find_cells


@pytest.fixture(scope="module")
def dataset(study_server):
    tables = study_server.state.site.catalog.outputs.values()
    return next(table for table in tables if {"USUBJID", "PARAMCD", "AVAL", "ADT", "ADY"} <= {*table.frame.columns})


@pytest.fixture(scope="module")
def subject(dataset):
    return dataset.frame.filter(pl.col("ADY").is_not_null())["USUBJID"][-1]


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_subject_is_found_with_all_records_and_a_timeline(page, visit, dataset, subject):
    visit()
    page.fill("#search", subject.lower())
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text(subject)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Subject {subject}")
    page.wait_for_load_state()
    rows = dataset.frame.filter(USUBJID=subject)
    caption = page.locator(f"figure:has([data-table={dataset.name}]) figcaption")
    assert f"{rows.height} rows" in caption.inner_text()
    expect(page.locator("#inputs table").nth(2)).to_be_attached()
    marks = page.locator(f".timeline > a:text-is('{dataset.name}') + .lane a")
    assert [each.get_attribute("title")[:10] for each in marks.all()] == [
        *map(str, rows["ADT"].drop_nulls().unique().sort())
    ]
    marks.last.click()
    expect(find_cells(page, "ADT")).to_have_text([str(rows["ADT"].max())] * (rows["ADT"] == rows["ADT"].max()).sum())


def test_a_table_is_filtered_sorted_and_explained_by_keyboard_and_its_address_holds_the_view(
    page, visit, dataset, subject
):
    visit("table", name=dataset.name)

    def move_to_heading(name):
        press_keys(
            page, "PageUp", "Home", *["ArrowRight"] * find_cells(page, name).first.evaluate("cell => cell.cellIndex")
        )

    while not page.locator("table :focus").count():
        press_keys(page, "Tab")
    move_to_heading("USUBJID")
    press_keys(page, "ArrowDown")
    page.keyboard.type(f"={subject}\n")
    expect(page.locator(":focus")).to_have_value(f"={subject}")
    page.wait_for_url("**/*filter.USUBJID*")
    expect(page.locator("input:focus")).to_be_visible()
    move_to_heading("ADY")
    press_keys(page, "Enter")
    expect(page.locator("#explanation:focus .values span").first).to_be_visible()
    press_keys(page, "Tab", "Tab", "Tab", "Enter")
    expect(page.locator("th:focus")).to_have_attribute("aria-sort", "descending")
    days = dataset.frame.filter(USUBJID=subject)["ADY"].drop_nulls().sort(descending=True).head(100)
    assert find_cells(page, "ADY").all_inner_texts()[: len(days)] == [*map(str, days)]
    press_keys(page, "ArrowDown", "ArrowDown", "Enter")
    expect(page.locator("#explanation:focus h2")).to_have_text(f"ADY = {days[0]}")
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("#explanation-title")).to_have_text(f"ADY = {days[0]}")
    expect(page.locator(".sources").first).to_be_in_viewport()
    page.locator(".sources:has(b:text-is('ADSL')) a.record").dispatch_event("click")
    expect(page.locator("h1")).to_contain_text("ADSL")
    expect(page.locator("#explanation .tree").first).to_be_visible()
    assert find_cells(page, "USUBJID").all_inner_texts() == [subject]


def test_the_index_finds_variables_and_inputs_and_counts_open_their_rows(page, visit, study_server, dataset):
    visit()
    tables = study_server.state.site.catalog.tables.values()
    page.fill("#search", next(each.file.name for each in tables if not each.run))
    expect(page.locator("#results .badge").first).to_have_text("Input")
    page.fill("#search", f"{dataset.name}.AVAL")
    page.click(f"#results a:text-is('{dataset.name}.AVAL')")
    expect(page.locator("#explanation .histogram span")).to_have_count(20)
    visit()
    page.locator("a", has_text="not reached").first.click()
    expect(page.locator("#unreached")).to_be_in_viewport()
    link = page.locator("[aria-label='Rows per branch'] a.count").last
    count = link.inner_text()
    link.click()
    expect(page.locator("h1 small")).to_have_text(re.compile(f"^{count}"))


def test_on_a_phone_nothing_overflows_and_the_subject_column_stays_in_view(page, visit, dataset, subject):
    page.set_viewport_size({"width": 360, "height": 740})
    for route, parameters in (
        ("", {}),
        (dataset.page, {}),
        ("subject", {"id": subject}),
        ("table", {"name": dataset.name}),
    ):
        visit(route, **parameters)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, route
    page.locator(".scroll").evaluate("scroller => scroller.scrollLeft = 1e6")
    expect(find_cells(page, "USUBJID").first).to_be_in_viewport(ratio=0.99)
