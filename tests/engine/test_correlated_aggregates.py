"""An aggregate's filter reads the current row as `DOMAIN.COLUMN`, and a running aggregate takes one scan."""

import operator
from functools import reduce
from random import Random

import pytest
from kit import get_conditions
from row_kit import describe_rule, draw_records, make_record_spec, run_rows, write_spec

from yamaa.engine.joins.matching import RangeJoin


def add_in_order(values):
    return reduce(operator.add, values) if values else None


REDUCERS = {
    "COUNT": len,
    "SUM": add_in_order,
    "MIN": lambda values: min(values, default=None),
    "MAX": lambda values: max(values, default=None),
    "MEAN": lambda values: (
        (add_in_order(values) / len(values) if len({*values}) > 1 else values[0]) if values else None
    ),
}
FILTERS = {
    "#Y <= OUT.Y": lambda other, row: other["Y"] and row["Y"] and other["Y"] <= row["Y"],
    "OUT.N < #N AND #S = 'P'": lambda other, row: row["N"] < other["N"] and other["S"] == "P",
    "#N > OUT.N AND #N < OUT.N + 9": lambda other, row: row["N"] < other["N"] < row["N"] + 9,
    "#N BETWEEN OUT.N - 12 AND OUT.N": lambda other, row: row["N"] - 12 <= other["N"] <= row["N"],
    "#Y >= OUT.Y - 1 AND #Y < OUT.Y + 1": lambda other, row: other["Y"] and row["Y"] and 0 <= row["Y"] - other["Y"] < 2,
    "OUT.N BETWEEN #N - #Y AND #N + 6": lambda other, row: other["Y"] and -other["Y"] <= row["N"] - other["N"] <= 6,
    "#N < OUT.N OR #S = OUT.S": lambda other, row: other["N"] < row["N"] or (row["S"] and other["S"] == row["S"]),
}


@pytest.mark.parametrize(
    ("predicate", "qualifier", "divisor"),
    [*zip(FILTERS, ["", "B.", "B.", "", "B.", "", ""], [4, 7, 4, 7, 4, 4, 7], strict=True)],
)
def test_a_correlated_aggregate_matches_a_row_by_row_oracle(tmp_path, predicate, qualifier, divisor):
    random = Random(predicate)
    a, b = draw_records(random, 24), draw_records(random, 24)
    options = f'filter: "{predicate.replace("#", qualifier)}", {"key" if qualifier else "group_by"}: [USUBJID]'
    arguments = {f"{name}{index}": (name, index) for name in REDUCERS for index in (0, 1)}
    columns = {
        column: f"{{aggregate: {{expr: {name}({qualifier}X{f' / {divisor}' * is_float}), {options}}}}}"
        for column, (name, is_float) in arguments.items()
    }

    def aggregate(row, name, is_float):
        others = [each for each in (b if qualifier else a) if each["USUBJID"] == row["USUBJID"]]
        matches = [each["X"] for each in others if FILTERS[predicate](each, row)]
        values = [value / divisor if is_float else value for value in matches if value is not None]
        return REDUCERS[name](values) if matches else None

    text = make_record_spec(columns).replace("type: int, derivation: {agg", "type: float, derivation: {agg")
    expected = [tuple(aggregate(row, *each) for each in arguments.values()) for row in a]
    assert [row[2:] for row in run_rows(write_spec(tmp_path, text, a, b))] == expected


@pytest.mark.parametrize("expression", ["COUNT(N)", "SUM(X)", "SUM(X / 7)", "MEAN(X / 7)", "MIN(S)", "MAX(X)"])
def test_a_running_aggregate_builds_no_pairs(tmp_path, monkeypatch, expression):
    monkeypatch.delattr(RangeJoin, "iter_batches")
    a = sorted(draw_records(Random(0), 20), key=lambda record: record["N"])
    text = make_record_spec({"V": f"{{aggregate: {{expr: {expression}, group_by: [USUBJID], filter: N <= OUT.N}}}}"})
    assert write_spec(tmp_path, text.replace("V, type: int", "V, type: str"), a).run().status == "succeeded"


@pytest.mark.parametrize(
    "predicate",
    [
        "N >= OUT.N - 7",
        "N BETWEEN OUT.N - 7 AND OUT.N",
        "N + 7 > OUT.N AND N < OUT.N",
        "D >= OUT.D - 7 DAYS AND X / 2 > 0",
    ],
)
def test_a_moving_window_builds_no_pairs(tmp_path, monkeypatch, predicate):
    monkeypatch.delattr(RangeJoin, "iter_batches")
    options = f"group_by: [USUBJID], filter: {predicate}"
    columns = {name: f"{{aggregate: {{expr: {name}(X), {options}}}}}" for name in ("COUNT", "SUM", "MAX")}
    text = make_record_spec({f"V{name}": rule for name, rule in columns.items()})
    text += "- {name: D, type: date, derivation: DATE '2024-01-01' + N DAYS}"
    assert write_spec(tmp_path, text, draw_records(Random(0), 20)).run().status == "succeeded"


@pytest.mark.parametrize(
    ("predicate", "offsets"), [("N >= OUT.N - 3", (-3, 99)), ("N BETWEEN OUT.N - 9 AND OUT.N", (-9, 0))]
)
def test_floats_that_are_stored_in_order_are_added_in_order_without_pairs(tmp_path, monkeypatch, predicate, offsets):
    monkeypatch.delattr(RangeJoin, "iter_batches")
    a = sorted(draw_records(Random(1), 40), key=lambda record: record["N"])
    text = make_record_spec({"V": f"{{aggregate: {{expr: SUM(X / 7), group_by: [USUBJID], filter: {predicate}}}}}"})

    def add_window(row):
        others = [each for each in a if each["USUBJID"] == row["USUBJID"] and each["X"] is not None]
        return add_in_order([each["X"] / 7 for each in others if offsets[0] <= each["N"] - row["N"] <= offsets[1]])

    run = write_spec(tmp_path, text.replace("V, type: int", "V, type: float"), a).run()
    assert run.frame["V"].to_list() == [*map(add_window, a)]


@pytest.mark.parametrize(
    ("predicate", "subject", "expected"),
    [
        ("B.N >= 4 / OUT.X", "a", ["division_by_zero"]),
        ("B.N >= 4 / OUT.X", "b", [2, None]),
        ("4 / B.X >= OUT.N AND B.N < 9", "a", ["division_by_zero"]),
        ("4 / B.X >= OUT.N AND B.N < 9", "b", [2, None]),
    ],
)
def test_arithmetic_in_a_bound_fails_only_on_the_pairs_of_a_key(tmp_path, predicate, subject, expected):
    a = [{"USUBJID": "a", "N": 1, "X": 2}, {"USUBJID": subject, "N": 2, "X": 0}]
    b = [{"USUBJID": "a", "N": 2, "X": 1}, {"USUBJID": subject.replace("b", "c"), "N": 9, "X": 0}]
    text = make_record_spec({"V": f"{{aggregate: {{expr: MAX(B.N), filter: {predicate}}}}}"})
    run = write_spec(tmp_path, text, a, b).run()
    assert (get_conditions(run) or run.frame["V"].to_list()) == expected


@pytest.mark.parametrize("predicate", ["B.N <= OUT.N", "B.N BETWEEN OUT.N - 1 AND OUT.N"])
@pytest.mark.parametrize(("limit", "expected"), [(2, []), (3, ["division_by_zero"])])
def test_a_running_aggregate_fails_only_on_the_records_that_a_row_reads(tmp_path, predicate, limit, expected):
    b = [{"USUBJID": "a", "N": number, "X": value} for number, value in ((3, 0), (1, 1), (2, 2))]
    text = make_record_spec({"V": f"{{aggregate: {{expr: MAX(2 / B.X), filter: {predicate}}}}}"})
    assert get_conditions(write_spec(tmp_path, text, [{"USUBJID": "a", "N": limit}], b).run()) == expected


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [("A.N < OUT.N", "invalid_aggregate_context"), ("N < OUT.Z", "unknown_field"), ("N < OUT.V", "dependency_cycle")],
)
def test_an_invalid_read_of_the_current_row_is_refused(tmp_path, predicate, expected):
    text = make_record_spec({"V": f"{{aggregate: {{expr: SUM(X), group_by: [USUBJID], filter: {predicate}}}}}"})
    assert get_conditions(write_spec(tmp_path, text).check()) == [expected]


def test_a_correlated_aggregate_is_described(tmp_path):
    text = make_record_spec({"V": "{aggregate: {expr: SUM(X), group_by: [USUBJID], filter: N < OUT.N}}"})
    expected = "over the rows of this dataset with the same USUBJID, where N is less than this row's N"
    assert expected in describe_rule(write_spec(tmp_path, text), "V")
