import pytest
from kit import get_conditions, write_files

import yamaa

VS = "ID,TEST,X\na,SYS,120\na,DIA,80\nb,SYS,x\na,SYS,120\n"


def run_spec(tmp_path, body, columns="ID, V", keys="ID"):
    header = f"domain: X\nkeys: [{keys}]\ninput: {{VS: vs.csv}}\n"
    header += f"output: {{path: x.csv, report: r.csv, columns: [{columns}]}}\n"
    return yamaa.spec(write_files(tmp_path, {"spec.yaml": header + body, "vs.csv": VS})).run()


def make_columns(derivation, type="str", extra=""):
    key = "- {name: ID, type: str, derivation: VS.ID}"
    return f"columns:\n{key}\n- {{name: V, type: {type}, derivation: {derivation}{extra}}}\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (make_columns("{source: {variable: VS.X, filter: VS.TEST = 'SYS'}}"), [("a", "120"), ("b", "x")]),
        (make_columns("{source: {variable: VS.X, order_by: [VS.TEST], keep: first}}"), [("a", "80"), ("b", "x")]),
        (make_columns("VS.X", "int") + "filter: VS.TEST = 'DIA'", [("a", 80)]),
        (make_columns("VS.X"), ["multiple_values_per_key"]),
        (make_columns("VS.X", "int") + "rows: [{id: r, filter: VS.TEST = 'DIA'}]", [("a", 80)]),
        (
            make_columns("0", "int") + "rows: [{id: r, filter: VS.TEST = 'DIA', derivations: {V: VS.X}}]",
            ["conversion_failed"],
        ),
        (make_columns("0", "int") + "rows: [{id: r}]", ["duplicate_key"]),
        (make_columns("0", "int") + "rows: [{id: r, derivations: {W: 1}}]", ["undeclared_column"]),
        (
            make_columns("0", "int") + "rows: [{id: r, group_by: [VS.ID], derivations: {V: {aggregate: COUNT(VS.*)}}}]",
            [("a", 3), ("b", 1)],
        ),
        (make_columns("VS.X") + "rows: [{id: r, group_by: [VS.ID]}]", ["ungrouped_driver_field"]),
    ],
)
def test_row_construction(tmp_path, body, expected):
    run = run_spec(tmp_path, body)
    assert (get_conditions(run) or run.frame.rows()) == expected


def test_self_sees_the_rows_of_earlier_templates(tmp_path):
    body = make_columns("VS.TEST") + (
        "- {name: W, type: str}\n"
        "intermediates: [{id: S, dataset: SELF, key: [ID], absent: none}]\n"
        "rows:\n"
        "- {id: one, filter: VS.TEST = 'DIA', derivations: {W: VS.X}}\n"
        "- {id: two, group_by: [VS.ID], derivations: {V: \"'COPY'\", W: S.W}}\n"
    )
    rows = run_spec(tmp_path, body, "ID, V, W", "ID, V").frame.rows()
    assert rows == [("a", "DIA", "80"), ("a", "COPY", "80"), ("b", "COPY", "none")]


@pytest.mark.parametrize(
    ("column_check", "dataset_check", "count", "total", "errors"),
    [
        ("not_missing: {when: ID = 'b', %s}", "", 1, 2, ["not_missing_failed"]),
        ("allowed_values: {values: ['81'], %s}", "", 1, 2, ["allowed_values_failed"]),
        ("range: {max: 79.5, %s}", "", 1, 2, ["range_failed"]),
        ("", "assert: {require: V > 0, %s}", 1, 2, ["assert_failed"]),
        ("", "all_or_none: {columns: [ID, V], %s}", 1, 2, ["all_or_none_failed"]),
        ("", "unique: {columns: [V], %s}", 0, 2, []),
        ("", "row_count: {filter: V > 0, min_fraction: 0.75, %s}", 1, 1, ["row_count_failed"]),
    ],
)
def test_a_failed_check_warns_or_aborts_by_severity(tmp_path, column_check, dataset_check, count, total, errors):
    def run_with_severity(severity):
        checks = [f"[{{{text % severity}}}]" if text else "[]" for text in (column_check, dataset_check)]
        body = make_columns(
            "{source: {variable: VS.X, filter: VS.TEST = 'DIA'}}", "int", f", verifications: {checks[0]}"
        )
        return run_spec(tmp_path, f"{body}verifications: {checks[1]}")

    warned = run_with_severity("severity: warning")
    (row,) = (row for row in warned.report.to_pylist() if row["KIND"] == "check")
    assert (warned.status, row["COUNT"], row["TOTAL"]) == ("succeeded", count, total)
    assert get_conditions(run_with_severity("severity: error")) == errors
    assert [row["CONDITION"]] == (errors or [None])
