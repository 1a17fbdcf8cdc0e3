"""The page of a diff and that of a mapping specification, in headless Chromium."""

import pytest

import yamaa

MARKUP = "</script><img src=x onerror=alert(1)>"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def list_visible_rows(page):
    return [" ".join(text.split()) for text in page.locator("main tbody tr:visible").all_inner_texts()]


@pytest.mark.parametrize("width", [1366, 360])
def test_a_diff_shows_markup_as_text_and_works_by_keyboard(width, page, write_study, tmp_path):
    edits = ("raw/dm.csv", "40,a", f"40,{MARKUP}"), ("adsl.yaml", "label: Note", f'label: "{MARKUP}"')
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(
        yamaa.diff(write_study("old"), write_study("new", *edits, ("raw/dm.csv", "80", "81")))
        .save(tmp_path / "diff.html")
        .as_uri()
    )
    assert page.locator("img").count() == 0
    assert MARKUP in page.inner_text("#rules-that-changed")
    assert page.evaluate(OVERFLOW) == 0
    page.keyboard.press("/")
    page.keyboard.type("adsl s1")
    assert list_visible_rows(page) == [f"S1 a {MARKUP} data"]
    assert page.inner_text("output") == "1 match"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert list_visible_rows(page) == []
    page.locator("nav a").press("Enter")
    assert len(list_visible_rows(page)) == 1


@pytest.mark.parametrize("width", [1366, 360])
def test_a_long_mapping_specification_folds_and_has_search_and_anchors(width, page, write_study, tmp_path):
    codelist = f"codelists: [{{codelists: [{{id: C, name: '{MARKUP}', items: {[f'V{n}' for n in range(90)]}}}]}}]"
    study = write_study("study", ("project.yaml", "adam:", f"{codelist}\nadam:"))
    address = yamaa.mapping(study).save(tmp_path / "mapping.html").as_uri()
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(address)
    assert list_visible_rows(page) == []
    page.keyboard.press("/")
    page.keyboard.type("v89")
    (row,) = list_visible_rows(page)
    assert MARKUP in row
    page.goto(f"{address}#ADSL.ELDERLY")
    page.wait_for_selector("tr:target", state="visible")
    assert 0 < page.locator("tr:target").bounding_box()["y"] < 700
    assert page.input_value("input") == ""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == page.evaluate(OVERFLOW) == 0
