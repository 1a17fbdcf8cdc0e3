"""`check` warns about errors in unused declarations. They have no effect on a run."""

import pytest
from kit import write_files

import yamaa

SPEC = """
domain: X
keys: [ID]
base: DM
input: {{DM: dm.csv, EX: {{path: absent.csv, key: [ID]}}}}
output: {{path: x.csv, columns: [ID, RATIO]}}
columns:
  - {{name: ID, type: str, derivation: DM.ID}}
  - {{name: N, type: int, derivation: DM.N}}
  - {{name: RATIO, type: float, derivation: 1 / N}}
{extra}
"""


def make_spec(directory, extra):
    return yamaa.spec(write_files(directory, {"spec.yaml": SPEC.format(extra=extra), "dm.csv": "ID,N\na,2\nb,0\n"}))


def list_warnings(result):
    return [row["condition"] for row in result.warnings.to_pylist()]


FILTER = "rows: [{id: all, filter: \"DM.N <> '0'\"%s}]"


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("  - {name: U, type: str, derivation: DM.AGEE}", ["unknown_field"]),
        ("  - {name: U, type: int, derivation: 1 +}", ["invalid_expression"]),
        ("  - {name: U, type: int, derivation: ID * 2}", ["incompatible_input_type"]),
        ("  - {name: U, derivation: ID}", ["missing_required_field"]),
        ("  - {name: U, type: str}", ["missing_derivation"]),
        ("  - {name: U, type: int, derivation: V}\n  - {name: V, type: int, derivation: U}", ["dependency_cycle"]),
        ("  - {name: U, type: str, derivation: {mapping: {source: ID, dict: absent.yaml}}}", ["resource_path_missing"]),
        ("  - {name: U, type: str, derivation: EX.DOSE}", []),
        ("intermediates: [{id: L, dataset: DM, key: [ID], filter: DM.AGEE = 1}]", ["unknown_field"]),
        ("intermediates: [{id: R, dataset: NONE}]", ["unknown_field"]),
    ],
)
def test_an_error_in_an_unused_declaration_is_a_warning_of_check_only(tmp_path, extra, expected):
    spec = make_spec(tmp_path, f"{extra}\n{FILTER % ''}")
    check, run = spec.check(), spec.run()
    assert (check.status, list_warnings(check)) == ("succeeded", expected)
    assert (run.issues.num_rows, list_warnings(run)) == (0, [])
    assert run.output.to_pylist() == [{"ID": "a", "RATIO": 0.5}]


def test_an_unused_template_derivation_hoists_nothing(tmp_path):
    """Before the filter, RATIO would divide by zero."""
    run = make_spec(tmp_path, "  - {name: U, type: float}\n" + FILTER % ", derivations: {U: RATIO}").run()
    assert run.output.to_pylist() == [{"ID": "a", "RATIO": 0.5}]


def test_an_error_that_the_output_depends_on_stays_an_error(tmp_path):
    extra = """\
  - {name: U, type: str, derivation: L.ID}
  - {name: V, type: str, derivation: L.ID, verifications: [not_missing]}
intermediates: [{id: L, dataset: DM, key: [ID], filter: DM.AGEE = 1}]"""
    check = make_spec(tmp_path, extra).check()
    assert ([row["condition"] for row in check.issues.to_pylist()], list_warnings(check)) == (["unknown_field"], [])


def test_a_parent_may_leave_an_unused_column_incomplete(tmp_path):
    write_files(tmp_path, {"parent.yaml": "columns: [{name: U, label: Unused}, {name: V, type: str, derivation: NO}]"})
    assert list_warnings(make_spec(tmp_path, "parent: parent.yaml").check()) == ["unknown_field"]
