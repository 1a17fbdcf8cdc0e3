"""`output.filter` keeps completed rows."""

from random import Random

import pytest
from kit import get_conditions
from row_kit import draw_records, make_record_spec, run_rows, write_spec

import yamaa
from yamaa.describe.descriptions import describe_output_filter
from yamaa.describe.lines import format_lines

SEQUENCE = "{row_number: {window: {group_by: [USUBJID], order_by: [N]}}}"
RECORDS = [{"USUBJID": "a", "N": number, "X": x} for number, x in enumerate([None, 5, 0, 7])]


@pytest.mark.parametrize(("limit", "order"), [(1, ""), (1, "order_by: [Y]"), (9, "order_by: [Y]"), (-1, "")])
def test_windows_read_all_rows_and_the_report_counts_the_kept_ones(tmp_path, limit, order):
    a = draw_records(Random(limit), 30)
    columns = {"SEQ": SEQUENCE, "V": "X, verifications: [not_missing]"}
    spec = write_spec(tmp_path, make_record_spec(columns, output=f"filter: X > {limit}, {order}"), a)
    kept = [row for row in a if row["X"] is not None and row["X"] > limit]
    kept.sort(key=lambda row: (row["Y"] or 0) * bool(order))
    expected = [sum(each["USUBJID"] == row["USUBJID"] and each["N"] <= row["N"] for each in a) for row in kept]
    assert [row[2] for row in run_rows(spec)] == expected
    for run in (spec.run(), spec.run(parts=2)):
        report = {row["KIND"]: row for row in run.report.to_pylist()}
        assert report["run"]["COUNT"] == report["column"]["TOTAL"] == report["check"]["TOTAL"] == len(kept)
        assert report["rows"]["COUNT"] == len(a)


def test_a_column_reads_all_rows_of_self_and_a_verification_the_kept_ones(tmp_path):
    rest = """
rows: [{id: all, dataset: A}]
intermediates: [{id: FIRST, dataset: SELF, key: [USUBJID], order_by: [N], keep: first}]
verifications: [{assert: {require: FIRST.N = 1}}]"""
    spec = write_spec(tmp_path, make_record_spec({"V": "FIRST.N"}, rest, "filter: X > 0"), RECORDS)
    assert run_rows(spec) == [("a", 1, 0), ("a", 3, 0)]


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        ("N IS NOT NULL", []),
        ("X IS NULL", ["missing_key"]),
        ("A.X > 0", ["undeclared_column"]),
        ("Z > 0", ["undeclared_column"]),
        ("S > 0", ["incompatible_input_type"]),
        ("1 / X > 0", ["division_by_zero"]),
    ],
)
def test_the_filter_reads_only_columns_and_precedes_the_key_check(tmp_path, predicate, expected):
    text = make_record_spec({"V": "X"}, output=f"filter: {predicate}")
    assert get_conditions(write_spec(tmp_path, text, [*RECORDS, {"USUBJID": "a"}]).run()) == expected


def test_explain_finds_the_kept_row_that_fails_a_check(tmp_path):
    text = make_record_spec({"V": "X, verifications: [{range: {max: 6}}]"}, output="filter: X > 0")
    write_spec(tmp_path, text, RECORDS)
    explanations = [repr(yamaa.explain(tmp_path / "spec.yaml", "V", {"N": number})) for number in (1, 3)]
    assert ["fails a check" in each for each in explanations] == [False, True]


def test_the_wording_says_when_the_filter_applies(tmp_path):
    plan = write_spec(tmp_path, make_record_spec({"V": "X"}, output="filter: X > 0")).plan()
    assert "all of these rows. Keep the rows where X is greater than 0." in format_lines(describe_output_filter(plan))
