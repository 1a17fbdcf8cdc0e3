"""A released rule never changes, and a specification gets only the release that it pins."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest
from click.testing import CliRunner
from kit import derive_column, get_conditions, run_derivation

import yamaa
from yamaa.api.rule_library import format_library_page
from yamaa.commands.main import main
from yamaa.compiler.loader.rules import catalog
from yamaa.compiler.syntax.document import parse_document


def hash_releases():
    return {
        f"{release}/{name}": sha256(json.dumps(rule.to_plain()).encode()).hexdigest()[:16]
        for release in range(1, catalog.LATEST_RELEASE + 1)
        for name, rule in catalog.load_library(release).items()
    }


def test_no_released_rule_has_changed():
    """Add the hash of a new rule to the file. To change a rule, put it into a new release."""
    assert hash_releases() == json.loads(Path(__file__).with_name("released.json").read_text())


def test_a_later_release_does_not_affect_a_pinned_specification(tmp_path, monkeypatch):
    shutil.copytree(catalog.LIBRARY_DIRECTORY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "2").mkdir()
    (tmp_path / "2" / "bmi.yaml").write_text('{yamaa: "1.0", type: spec, rules: {bmi: {params: [a, b], value: 0}}}')
    monkeypatch.setattr(catalog, "LIBRARY_DIRECTORY", tmp_path)
    monkeypatch.setattr(catalog, "LATEST_RELEASE", 2)
    formula = "bmi(100, 200) + bsa_mosteller(36, 100)"
    assert [derive_column(formula, "float", f"library: {release}") for release in (1, 2)] == [[26], [1]]


def test_the_library_requires_a_pin():
    (error,) = run_derivation("bmi(1, 1)").errors
    assert (error.condition, "Add `library: 1`" in error.hint) == ("prohibited_function", True)
    assert get_conditions(run_derivation("1", extra="library: 99")) == ["value_not_permitted"]


def test_a_study_can_replace_a_rule():
    assert derive_column("bmi()", "int", "library: 1\nrules: {bmi: {value: 7}}") == [7]


def test_each_definition_is_shown_whole():
    library = catalog.load_library(catalog.LATEST_RELEASE)
    for rule in yamaa.rules().to_pylist():
        assert parse_document(rule["definition"], Path()).to_plain() == {rule["name"]: library[rule["name"]].to_plain()}


def test_the_page_is_current():
    assert (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8") == format_library_page()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "text"),
    [
        ("rules", 0, "Body mass index"),
        ("rules bmi", 0, "params: [weight, height]"),
        ("--format json rules bmi", 0, '"call":"bmi(weight, height)"'),
        ("rules bni", 1, "has no rule bni"),
        ("rules --library 0", 1, "no release 0"),
    ],
)
def test_the_command(arguments, exit_code, text):
    result = CliRunner().invoke(main, arguments.split())
    assert (result.exit_code, text in result.output) == (exit_code, True)
