"""Reviews of the pilot study, and of benchmarks that are made from its data, in headless Chromium."""

import shutil

import polars as pl
import pytest
from kit import write_files
from playwright.sync_api import expect
from study_kit import (
    PILOT_DIRECTORY,
    SUBJECT,
    copy_files,
    copy_pilot,
    fill_review,
    find_cells,
    read_expected_adsl,
    read_records,
    replace_text,
    requires_pilot,
)

import yamaa

pytestmark = requires_pilot

EDUCATION_SPEC = """
    domain: ADSL
    keys: [USUBJID]
    filter: SC.SCTEST IS NOT NULL
    input: {SC: {path: input/sc.csv, types: {SCSTRESN: int}}}
    output: {path: adsl.csv, columns: [USUBJID, EDUCLVL]}
    columns:
      - {name: USUBJID, type: str, derivation: SC.USUBJID}
      - {name: EDUCLVL, type: int, derivation: SC.SCSTRESN}
"""
LONG_TEXT = " ".join(["Copy the years of education."] * 40)


@pytest.fixture
def benchmark(tmp_path):
    """A benchmark that derives ADSL.EDUCLVL from the pilot's SC."""
    directory = tmp_path / "benchmarks" / "adsl-education"
    copy_files([PILOT_DIRECTORY / "input/sc.csv.gz"], directory / "input")
    files = {
        "spec.yaml": EDUCATION_SPEC,
        "README.md": "# Education\n\n**Goal:** pH is not needed:\n\n- first\n- second\n",
        "expected/adsl.csv": read_expected_adsl().select("USUBJID", "EDUCLVL").write_csv(),
        "prompts/full.md": LONG_TEXT,
        "solutions/result.py": "EDUCLVL = 'SCSTRESN'\n",
    }
    write_files(directory, files)
    entries = "entries: {python: [{specification: spec.yaml, environment: null}]}"
    (directory / "benchmark.yaml").write_text(f"lifecycle: draft\nstandard: ADaM\ndomain: ADSL\n{entries}\n")
    return directory


@pytest.fixture
def open_site(page, tmp_path):
    """Build the site of `path` and open its only page."""

    def open_only_page(path, **options):
        site = yamaa.review(path, tmp_path / "site", **options)
        assert site.errors == []
        (summary,) = site.pages
        page.goto(site.index.with_name(summary.file).as_uri())
        return site

    return open_only_page


def submit_review(page, directory, reviewer, dissent=""):
    """Answer the form, with a disagreement if `dissent` is given, and save the downloaded file in `directory`."""
    fill_review(page, reviewer, "disagree" if dissent else "agree", "agree", "agree")
    page.fill("[name=task] textarea", dissent)
    with page.expect_download() as download:
        page.click("#review .submit button")
    download.value.save_as(file := directory / f"review-{len([*directory.glob('*.json')])}.json")
    return file


def find_review_state(page):
    return page.locator(".saved-reviews h3 .badge")


def test_neither_a_respelled_name_nor_a_misplaced_review_passes_a_dataset(page, open_site, tmp_path):
    study = copy_pilot(tmp_path / "study")
    open_site(study / "adsl.yaml", data=False)
    for reviewer in "J. Smith", "J.Smith":
        submit_review(page, study / "reviews", reviewer)
    misplaced_file = submit_review(page, study / "input" / "reviews", "B")
    site = open_site(study / "adsl.yaml", data=False)
    expect(find_review_state(page)).to_have_text("In review")
    expect(page.locator(".reviews b")).to_have_text(["J.Smith"])
    page.goto(site.index.as_uri())
    expect(page.locator(".notice.warn")).to_contain_text(f"These reviews are not counted: {misplaced_file.name}")
    misplaced_file.rename(study / "reviews" / "review-b.json")
    open_site(study / "adsl.yaml", data=False)
    expect(find_review_state(page)).to_have_text("Passed")


def test_a_later_approval_of_an_older_version_does_not_replace_a_dissent(page, open_site, tmp_path):
    study = copy_pilot(tmp_path / "study")
    old_site = shutil.copytree(open_site(study / "adsl.yaml", data=False).index.parent, tmp_path / "old-site")
    replace_text(study / "adsl.yaml", "breaks: [65, 81]", "breaks: [75, 81]")
    open_site(study / "adsl.yaml", data=False)
    submit_review(page, study / "reviews", "A", dissent="The limit is 65.")
    for reviewer in "B", "C":
        submit_review(page, study / "reviews", reviewer)
    page.goto((old_site / "adsl.html").as_uri())
    submit_review(page, study / "reviews", "A")
    open_site(study / "adsl.yaml", data=False)
    expect(find_review_state(page)).to_have_text("Dissent")
    expect(page.locator(".reviews .bad")).to_contain_text("A dissents")


@pytest.mark.parametrize("file", ["prompts/full.md", "solutions/result.py"])
def test_an_edit_to_a_prompt_or_a_solution_outdates_a_review(page, open_site, benchmark, tmp_path, file):
    open_site(benchmark)
    submit_review(page, tmp_path / "site" / "reviews", "A")
    open_site(benchmark)
    expect(find_review_state(page)).to_have_text("In review")
    (benchmark / file).write_text("EDUCLVL = 0\n")
    open_site(benchmark)
    expect(find_review_state(page)).to_have_text("Outdated")


def test_a_null_environment_is_accepted_and_text_keeps_its_form_and_wraps(page, open_site, benchmark):
    replace_text(
        benchmark / "input/sc.csv", "01-701-1015,1,EDLEVEL,EDUCATION LEVEL", f"01-701-1015,1,EDLEVEL,{LONG_TEXT}"
    )
    open_site(benchmark)
    expect(page.locator(".success").first).to_have_text("The engine's own result equals this in every cell.")
    expect(page.locator(".summary dd > p")).to_have_text(["pH is not needed:"], use_inner_text=True)
    expect(page.locator(".summary dd li")).to_have_text(["first", "second"])
    assert page.locator("#inputs td", has_text=LONG_TEXT).bounding_box()["width"] < 600
    page.get_by_role("tab", name="Agent prompt").click()
    prompt = page.locator("pre.text:visible")
    expect(prompt).to_contain_text(LONG_TEXT)
    assert prompt.evaluate("each => each.scrollWidth === each.clientWidth")


def test_a_negative_case_marks_all_conflicting_records_and_has_a_legend(page, open_site, benchmark):
    records = read_records(benchmark / "input/sc.csv")
    records.vstack(records.filter(USUBJID=SUBJECT).with_columns(SCSTRESN=pl.lit("0"))).write_csv(
        benchmark / "input/sc.csv"
    )
    (benchmark / "expected/adsl.csv").unlink()
    (benchmark / "expected/error.yaml").write_text(
        "condition: multiple_values_per_key\nspec_paths: [columns.EDUCLVL.derivation]\n"
    )
    open_site(benchmark)
    expect(page.locator("#output .success")).to_contain_text("The engine stops with the expected error")
    expect(find_cells(page, "USUBJID", "#inputs").and_(page.locator("tr.failing > *"))).to_have_text([SUBJECT] * 2)
    expect(page.locator("#inputs .legend")).to_have_text("a record that stops the run")
