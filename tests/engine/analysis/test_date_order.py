"""The run report's implied warnings, and its column summaries."""

import json
import random
from datetime import date

import polars as pl
import pytest
from kit import run_derivation, write_files

import yamaa

TEXTS = ["2024", "2024-03", "2024-03-11", "2024-03-11T08:00", "2024-03-11T08:00:00", "2024-03-12", "2025", "2024---15"]
SPEC = """
    domain: X
    keys: [USUBJID]
    base: DM
    input: {DM: dm.csv, EX: ex.csv}
    output: {path: x.csv, columns: [USUBJID, V]}
    intermediates: [{id: L, dataset: EX, key: [USUBJID], %s}]
    columns:
    - {name: USUBJID, type: str, derivation: DM.USUBJID}
    - {name: V, type: str, derivation: L.DTC}
"""


def get_details(run, name):
    return [json.loads(row["DETAILS"]) for row in run.report.to_pylist() if row["NAME"] == name]


def get_least_pair(pairs):
    """The row-by-row oracle."""
    prefixed = [(a, b) for a, b in map(sorted, pairs) if a != b and b.startswith(a) and b[len(a) + 1].isdigit()]
    return [dict(zip(("shorter", "longer"), min(prefixed), strict=True))] if prefixed else []


@pytest.mark.parametrize(
    ("predicate", "left", "right", "is_reported"),
    [
        ("A < B", "2024-03-11", "2024-03-11T08:00", True),
        ("B >= A", "2024", "2024-03", True),
        ("A BETWEEN B AND B", "2024-03", "2024-03-11", True),
        ("A = B", "2024-03-11", "2024-03-11T08:00", False),
        ("A < B", "2024-03-10", "2024-03-11T08:00", False),
        ("A < B", "2024", "2024---15", False),
        ("A < B", "1001", "1001-23", False),
        ("A < B", None, "2024-03", False),
    ],
)
def test_a_comparison_of_a_date_with_its_prefix_is_reported(predicate, left, right, is_reported):
    run = run_derivation(f"{{flag: {predicate}}}", A=[left], B=[right])
    assert get_details(run, "text_date_order") == [{"shorter": left, "longer": right}] * is_reported
    assert run.summary.endswith("0 issues, 1 warning") == is_reported


@pytest.mark.parametrize("seed", range(8))
def test_lookups_agree_with_the_oracle(tmp_path, seed):
    generator = random.Random(seed)
    starts = {subject: generator.choice(TEXTS) for subject in "ABC"}
    records = {subject: generator.choices(TEXTS, k=generator.randint(0, 3)) for subject in "ABCD"}
    inputs = {
        "DM": pl.DataFrame({"USUBJID": [*starts], "DTC": [*starts.values()]}),
        "EX": pl.DataFrame([(s, t) for s in records for t in records[s]], ["USUBJID", "DTC"], orient="row"),
    }
    compared = [(text, starts[subject]) for subject in starts for text in records[subject]]
    selected = [(t, max(records[s][:i])) for s in starts for i, t in enumerate(records[s]) if i]
    for fields, pairs in [
        ("filter: EX.DTC <= DM.DTC, order_by: [EX.USUBJID], keep: first", compared),
        ("order_by: [EX.DTC], keep: last", selected),
        ("""filter: "EX.DTC > '2024-03'", order_by: [EX.USUBJID], keep: last""", [(t, "2024-03") for t, _ in compared]),
    ]:
        run = yamaa.spec(write_files(tmp_path, {"x.yaml": SPEC % fields})).run(inputs=inputs, parts=1 + seed % 2)
        assert get_details(run, "text_date_order") == get_least_pair(pairs)


@pytest.mark.parametrize(("numbers", "expected"), [([1, 2], [{"identifier": "D.A"}]), ([1, 1], [])])
def test_a_keep_that_never_chooses_is_reported(numbers, expected):
    table = pl.DataFrame({"N": numbers, "A": ["a", "b"]})
    run = run_derivation("{source: {variable: D.A, order_by: [D.A], keep: last}}", tables={"D": table})
    assert get_details(run, "unchosen_selection") == expected
    assert ("unchosen_selection" in run.warnings.to_polars()["condition"]) == bool(expected)


@pytest.mark.parametrize(
    ("type", "values", "expected"),
    [
        ("str", ["a", "b\u00e9", "a", None], {"distinct": 2, "max_length": 2}),
        ("float", [2.0, -0.5, None], {"distinct": 2, "min": -0.5, "max": 2}),
        ("date", [date(2024, 1, 2)] * 2, {"distinct": 1, "min": "2024-01-02", "max": "2024-01-02"}),
        ("int", [None], {"distinct": 0, "min": None, "max": None}),
    ],
)
def test_a_column_row_summarizes_the_present_values(type, values, expected):
    assert get_details(run_derivation("A", type, A=values), "V") == [expected]
