"""Build records and saved reviews of format 1 stay readable.

yamaa 0.2.0 built `fixtures/format_1` and computed the hashes of its reviews. Never edit or regenerate those files.
"""

import shutil
from pathlib import Path

import pytest
from kit import get_conditions

import yamaa


@pytest.fixture
def study(tmp_path):
    directory = shutil.copytree(Path(__file__).parent / "fixtures/format_1", tmp_path / "study")
    (directory / "build_records").rename(directory / ".yamaa")  # git ignores that name
    return directory


def get_review_states(study):
    site = yamaa.review(study, study.parent / "site")
    return {page.name: page.review_status.state for page in site.pages}


def test_a_saved_review_counts_until_its_rule_changes(study):
    assert get_review_states(study) == {"DM": "In review", "ADSL": "In review"}
    (study / "dosing.py").write_text("def compute_dose(age):\n    return 3 * age\n")
    assert get_review_states(study) == {"DM": "In review", "ADSL": "Outdated"}


def test_a_build_record_tells_which_source_has_changed(study):
    (study / "sex.yaml").write_text("Female: M\nMale: F\n")
    changed_source, other_engine = yamaa.project(study / "project.yaml").update(dry_run=True)["DM"].stale_reasons
    assert changed_source.endswith("sex.yaml has changed") and other_engine.startswith("it was built by")


def test_a_rebuild_gives_the_same_files_and_keeps_the_records(study):
    outputs = {path: path.read_bytes() for path in study.glob("*.csv")}
    records = {path: path.read_bytes() for path in (study / ".yamaa").iterdir()}
    project = yamaa.project(study / "project.yaml")
    assert get_conditions(project.submission("sdtm")) == ["stale_artifact"]
    assert len(project.update().paths) == 2
    assert project.submission("sdtm").status == "succeeded"
    assert all(path.read_bytes() == content for path, content in outputs.items())
    assert all(path.read_bytes().startswith(content) for path, content in records.items())
