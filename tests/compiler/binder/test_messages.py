"""Each error has a location and, where one applies, a hint."""

from datetime import date

import pytest
from kit import get_conditions, run_derivation, write_files

import yamaa

COLUMNS = {"AGE": [1], "TEXT": ["a"], "DT": [date(2024, 1, 1)]}


def get_marked_text(location):
    return location.line_text[location.column - 1 : location.end_column - 1]


@pytest.mark.parametrize(
    ("derivation", "condition", "marked", "hint"),
    [
        ("D.AGEE", "unknown_field", "D.AGEE", "Did you mean D.AGE?"),
        ("HIGH", "unknown_field", "HIGH", "\"'HIGH'\""),
        ("1 + (DT - DT)", "incompatible_input_type", "DT", "Use diff"),
        ("D.TEXT * 2", "incompatible_input_type", "D.TEXT", "types: {TEXT: float}"),
        ("2025-01-02", "invalid_expression", "2025-01-02", "DATE '2025-01-02'"),
        ("{flag: AGE == 1}", "invalid_expression", "==", "single ="),
        ("{flag: DT > '2024-01-01'}", "incompatible_input_type", "'2024-01-01'", "DATE '2024-01-01'"),
        ("{flag: 'NULL IN (DT, D.TEXT)'}", "incompatible_input_type", "D.TEXT", "types: {TEXT: date}"),
        ("AGE > 1", "prohibited_construct", "AGE > 1", "flag or case"),
        ("MEAN(AGE)", "prohibited_function", "MEAN", "aggregate"),
        ("{todate: {source: TEXT}}", "unknown_operation", "todate", "Did you mean to_date?"),
        ("{str_pad: {source: TEXT, widht: 3}}", "unknown_field", "widht", "Did you mean width?"),
        ("{str_case: {source: TEXT, to: uper}}", "value_not_permitted", "uper", "Did you mean upper?"),
        ("{aggregate: SUM(D.AGE)}", "no_applicable_keys", "SUM(D.AGE)", "Give the aggregate a `key`"),
        (
            "{aggregate: {expr: SUM(AGE), group_by: [N], key: [N]}}",
            "invalid_aggregate_context",
            "[N]",
            "`key` is not allowed",
        ),
    ],
)
def test_error_has_its_condition_location_and_hint(derivation, condition, marked, hint):
    error = run_derivation(derivation, **COLUMNS).errors[0]
    assert (error.condition, get_marked_text(error.location)) == (condition, marked)
    assert hint in f"{error.message}. {error.hint}"


SPEC = """
    domain: X
    keys: [ID]
    input: {DM: dm.csv}
    output: {path: x.csv, columns: [ID, A, B, C]}
    columns:
      - {name: ID, type: str, derivation: DM.ID}
      - {name: A, type: str, derivation: DM.AGEE}
      - {name: B, type: int, derivation: 1 +}
      - {name: C, type: int, derivation: C + B}
      - {name: UNUSED, derivation: NOTHING +}
"""


def test_check_reports_all_independent_errors_with_their_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = yamaa.spec(write_files(tmp_path, {"spec.yaml": SPEC, "dm.csv": "ID,AGE\n"})).check()
    assert get_conditions(result) == ["unknown_field", "invalid_expression", "dependency_cycle"]
    assert str(result.errors[0]).splitlines() == [
        "spec.yaml:9:38: DM has no variable AGEE [unknown_field]",
        "    9 |   - {name: A, type: str, derivation: DM.AGEE}",
        "      |                                      ^^^^^^^",
        "   Did you mean DM.AGE?",
    ]


def test_check_without_the_data_warns_of_the_absent_file(tmp_path):
    valid = SPEC[: SPEC.index("      - {name: UNUSED")].replace("1 +}", "1}").replace("C + B", "B")
    result = yamaa.spec(write_files(tmp_path, {"spec.yaml": valid})).check()
    assert (result.status, [error.condition for error in result.warning_diagnostics]) == (
        "succeeded",
        ["resource_path_missing"],
    )


def test_a_data_error_counts_its_rows_and_names_every_unmapped_value():
    (error,) = run_derivation("{mapping: {source: T, dict: {a: 1}}}", T=list("abcbdbbe")).errors
    assert error.message == "dict has no entry on 7 rows: 'b', 'c', 'd', 'e'"
    assert error.examples[0] == "N=2 (D record 2): T is 'b'"
    assert error.examples[-1] == "and 2 more"


def check_spec(directory, text):
    header = "domain: X\nkeys: [ID]\ninput: {DM: dm.csv}\noutput: {path: x.csv, columns: [ID, V]}\n"
    result = yamaa.spec(write_files(directory, {"spec.yaml": header + text, "dm.csv": "ID,AGE\n"})).check()
    return [(error.condition, get_marked_text(error.location)) for error in result.errors]


COLUMNS_TEXT = "columns: [{name: ID, type: str, derivation: DM.ID}, {name: V, type: str, derivation: %s}]\n"


@pytest.mark.parametrize(
    ("derivation", "extra", "expected"),
    [
        pytest.param(
            "L.AGE",
            "intermediates: [{id: L, dataset: DM, key: [IDD], filter: DM.A = 1, order_by: [DM.B], keep: last}]",
            [("unknown_field", "IDD"), ("unknown_field", "DM.A"), ("unknown_field", "DM.B")],
            id="the clauses of a lookup",
        ),
        pytest.param(
            "{aggregate: {expr: MAX(DM.B), key: [ID], filter: DM.A = 1}}",
            "",
            [("unknown_field", "DM.A"), ("unknown_field", "DM.B")],
            id="the clauses of an aggregate",
        ),
        pytest.param(
            "DM.AGEE",
            "base: DMM",
            [("driver_unavailable", "DMM"), ("unknown_field", "DM.AGEE")],
            id="an unknown driver",
        ),
        pytest.param(
            "DM.AGEE",
            "rows: [{id: a, dataset: DMM}, {id: b, dataset: DM}]",
            [("driver_unavailable", "DMM"), ("unknown_field", "DM.AGEE")],
            id="one of two templates",
        ),
        pytest.param(
            "DM.AGEE",
            "filtr: DM.AGE IS NULL",
            [("unknown_field", "filtr"), ("unknown_field", "DM.AGEE")],
            id="a misspelt key",
        ),
    ],
)
def test_an_error_hides_no_independent_error(tmp_path, derivation, extra, expected):
    assert check_spec(tmp_path, COLUMNS_TEXT % derivation + extra) == expected


def test_a_misspelt_key_hides_no_error_in_a_project(tmp_path):
    yamaa.init(tmp_path)
    path = tmp_path / "adam" / "adlb.yaml"
    text = path.read_text(encoding="utf-8").replace("label:", "lable:", 1).replace("LB.LBSTRESN", "LB.LBSTRESM")
    path.write_text(text, encoding="utf-8")
    errors = yamaa.load(tmp_path).check().errors
    assert [get_marked_text(error.location) for error in errors] == ["lable", "LB.LBSTRESM"]
