"""An unknown key or an invalid value is reported, and hides no other error."""

import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.compiler.loader.spec_loader import SpecLoader, UnknownKeyError

SPEC = """
    domain: X
    keys: [ID]
    input: {D: d.csv}
    output: {path: x.csv, columns: [ID, V, W]}
    columns:
    - {name: ID, type: str, label: Subject, derivation: D.ID}
    - {name: V, type: str, derivation: {str_case: {source: ID, to: upper}}, verifications: [{not_missing: {}}]}
    - {name: W, type: str, derivation: D.ID}
"""
MISSPELLINGS = [
    ("keys:", "kyes:", "unknown_field"),
    ("columns:\n", "colums:\n", "unknown_field"),
    ("label:", "lable:", "unknown_field"),
    ("name: V", "nam: V", "unknown_field"),
    ("derivation: {", "derivaton: {", "unknown_field"),
    ("source:", "sorce:", "unknown_field"),
    ("str_case:", "strcase:", "unknown_operation"),
    ("not_missing:", "notmissing:", "unknown_operation"),
]


def write_spec(directory, text):
    return write_files(directory, {"spec.yaml": text, "d.csv": "ID\na\n"})


@pytest.mark.parametrize(("key", "misspelling", "expected"), MISSPELLINGS)
def test_a_misspelt_key_is_one_error_and_is_corrected_for_binding(tmp_path, key, misspelling, expected):
    original = SpecLoader().load_spec(write_spec(tmp_path, SPEC))
    path = write_spec(tmp_path, SPEC.replace(key, misspelling))
    with pytest.raises(UnknownKeyError) as raised:
        SpecLoader().load_spec(path)
    assert raised.value.recovered_spec.document.to_plain() == original.document.to_plain()
    run = yamaa.spec(path).update()
    assert (get_conditions(run), (tmp_path / "x.csv").exists()) == ([expected], False)


@pytest.mark.parametrize(
    ("key", "replacement", "expected"),
    [
        ("label: Subject", "derivations: D.ID", ["unknown_field"]),  # the similar key is already there
        ("label: Subject", "verification: 1", ["unknown_field"]),  # the value does not fit the similar key
        ("keys:", "identifiers:", ["unknown_field", "missing_required_field"]),
        ("str_case:", "uppercase:", ["unknown_operation"]),
        ("not_missing:", "required:", ["unknown_operation"]),
    ],
)
def test_a_key_that_cannot_be_corrected_causes_no_false_error(tmp_path, key, replacement, expected):
    assert get_conditions(yamaa.spec(write_spec(tmp_path, SPEC.replace(key, replacement))).check()) == expected


@pytest.mark.parametrize("entry", ["spec.yaml", "project.yaml"])
@pytest.mark.parametrize(
    ("key", "replacement", "expected"),
    [
        *MISSPELLINGS[::2],
        ("str_case:", "upper:", "unknown_operation"),
        ("to: upper", "to: [upper]", "invalid_field_type"),
        ("to: upper", "to: capitals", "value_not_permitted"),
        ("label: Subject", "label: [Subject]", "invalid_field_type"),
        ("not_missing: {}", "not_missing: {max_fraction: half}", "invalid_field_type"),
    ],
)
def test_binding_errors_are_reported_after_an_invalid_field(tmp_path, entry, key, replacement, expected):
    write_spec(
        tmp_path,
        SPEC.replace(key, replacement).replace("W, type: str, derivation: D.ID", "W, type: str, derivation: ID + 1"),
    )
    write_files(tmp_path, {"project.yaml": 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [spec.yaml]}\n'})
    assert get_conditions(yamaa.load(tmp_path / entry).check()) == [expected, "incompatible_input_type"]
