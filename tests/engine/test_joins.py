"""Lookups, windows and aggregates on seeded tables, compared with row-by-row reference implementations."""

import random
from datetime import date, timedelta
from functools import reduce
from operator import add

import polars as pl
import pytest
from kit import derive_column, get_conditions, run_derivation

from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.kernels.config import ExecutionConfig, use_config

LOW_THRESHOLDS = ExecutionConfig(
    min_dictionary_rows=16,
    encoding_sample_rows=16,
    min_factorize_rows=2,
    min_parallel_rows=2,
    slice_rows=8,
    join_batch_pairs=50,
    min_sorted_search_rows=2,
    min_vectorized_sum_groups=1,
)


@pytest.fixture(params=[ExecutionConfig(), LOW_THRESHOLDS], ids=["small", "large"], autouse=True)
def config(request):
    """Low thresholds make small tables take the code paths of large ones."""
    with use_config(request.param):
        yield


def make_table(seed, height):
    rng = random.Random(seed)

    def make_column(values):
        return [None if rng.random() < 0.1 else rng.choice(values) for _ in range(height)]

    days = [date(2024, 1, 1) + timedelta(day) for day in range(60)]
    columns = {"K": make_column("abcd"), "A": make_column(range(9)), "B": make_column(range(9)), "T": make_column(days)}
    return columns | {"X": make_column([0.1, 0.2, 0.7, 1e16, -1e16, 3.3])}


def to_records(columns):
    return [dict(zip(columns, row, strict=True), ID=i) for i, row in enumerate(zip(*columns.values(), strict=True))]


ROWS, RIGHT_ROWS = make_table(1, 70), make_table(2, 60)
TABLES = {"E": pl.DataFrame(to_records(RIGHT_ROWS))}


def are_present(*values):
    return None not in values


def find_matches(row, predicate):
    return [
        right
        for right in to_records(RIGHT_ROWS)
        if are_present(row["K"]) and right["K"] == row["K"] and predicate(row, right)
    ]


MATCHES = {
    "filter: E.A > 3": lambda left, right: are_present(right["A"]) and right["A"] > 3,
    "between: {value: A, lower: A}": lambda left, right: are_present(left["A"], right["A"]) and right["A"] <= left["A"],
    "between: {value: A, upper: B}": lambda left, right: are_present(left["A"], right["B"]) and left["A"] <= right["B"],
    "between: {value: A, lower: A, upper: B}": lambda left, right: (
        are_present(left["A"], right["A"], right["B"]) and right["A"] <= left["A"] <= right["B"]
    ),
}
CORRELATED = {
    "filter: E.A < D.A": lambda left, right: are_present(left["A"], right["A"]) and right["A"] < left["A"],
    "filter: D.A < E.A AND E.B < D.B": lambda left, right: (
        are_present(left["A"], right["A"], left["B"], right["B"]) and left["A"] < right["A"] and right["B"] < left["B"]
    ),
    "filter: E.A + E.B = D.A": lambda left, right: (
        are_present(left["A"], right["A"], right["B"]) and right["A"] + right["B"] == left["A"]
    ),
}


@pytest.mark.parametrize("keep", ["first", "last"])
@pytest.mark.parametrize("clause", MATCHES | CORRELATED)
def test_keep_selects_the_first_or_last_record_of_a_stable_sort(clause, keep):
    lookup = f"intermediates: [{{id: L, dataset: E, key: [K], {clause}, order_by: [E.B], keep: {keep}, absent: -1}}]"
    expected = []
    for row in to_records(ROWS):
        ordered = sorted(
            find_matches(row, (MATCHES | CORRELATED)[clause]),
            key=lambda right: -1 if right["B"] is None else right["B"],
        )
        expected.append(ordered[0 if keep == "first" else -1]["ID"] if ordered else -1)
    assert derive_column("L.ID", "int", lookup, TABLES, **ROWS) == expected


@pytest.mark.parametrize("clause", MATCHES)
def test_sums_add_in_stored_order(clause):
    values = [
        [right["X"] for right in find_matches(row, MATCHES[clause]) if are_present(right["X"])]
        for row in to_records(ROWS)
    ]
    actual = derive_column(f"{{aggregate: {{expr: SUM(E.X), key: [K], {clause}}}}}", "float", "", TABLES, **ROWS)
    assert actual == [reduce(add, terms) if terms else None for terms in values]


@pytest.mark.parametrize(("unit", "days"), [("day", 1), ("week", 7)])
def test_nearest_breaks_ties_by_the_earlier_date(unit, days):
    lookup = f"intermediates: [{{id: L, dataset: E, key: [K], nearest: {{source: T, to: T, unit: {unit}}}}}]"
    expected = []
    for row in to_records(ROWS):
        ranked = [
            (abs(right["T"] - row["T"]).days // days, right["T"], right["ID"])
            for right in find_matches(row, lambda left, right: are_present(left["T"], right["T"]))
        ]
        expected.append(min(ranked)[2] if ranked else None)
    assert derive_column("L.ID", "int", lookup, TABLES, **ROWS) == expected


WINDOW = "window: {group_by: [K], order_by: [{variable: A, direction: desc}], filter: B > 1}"
WINDOWS = {
    f"row_number: {{{WINDOW}}}": lambda group, i: i + 1,
    f"rank: {{{WINDOW}}}": lambda group, i: [row["A"] for row in group].index(group[i]["A"]) + 1,
    f"rank: {{method: dense, {WINDOW}}}": lambda group, i: len({row["A"] for row in group[: i + 1]}),
    f"row_value: {{source: B, offset: -2, {WINDOW}}}": lambda group, i: group[i - 2]["B"] if i > 1 else None,
    f"locf: {{source: A, include_current: false, {WINDOW}}}": lambda group, i: next(
        (row["A"] for row in reversed(group[:i]) if are_present(row["A"])), None
    ),
}


@pytest.mark.parametrize("operation", WINDOWS, ids=lambda operation: operation.partition(", window")[0][:25])
def test_windows_process_each_group_in_order(operation):
    passing = [row for row in to_records(ROWS) if are_present(row["B"]) and row["B"] > 1]
    expected = [None] * len(ROWS["K"])
    for key in {row["K"] for row in passing}:
        group = sorted(
            (row for row in passing if row["K"] == key), key=lambda row: 1 if row["A"] is None else -row["A"]
        )
        for i, row in enumerate(group):
            expected[row["ID"]] = WINDOWS[operation](group, i)
    assert derive_column(f"{{{operation}}}", "int", **ROWS) == expected


def test_ints_and_floats_match_by_exact_value():
    tables = {"E": pl.DataFrame({"K": [2.0**53, -0.0], "ID": [1, 2]})}
    lookup = "intermediates: [{id: L, dataset: E, key: [K]}]"
    assert derive_column("L.ID", "int", lookup, tables, K=[2**53, 2**53 + 1, 0]) == [1, None, 2]


def test_a_right_record_fails_only_if_a_selected_row_matches_it():
    tables = {"E": pl.DataFrame({"K": ["a", "b"], "X": [1, 0]})}
    lookup = "intermediates: [{id: L, dataset: E, key: [K], filter: 1 / E.X > 0}]"
    guarded = "{case: [{when: K = 'a', then: L.X}]}"
    assert derive_column(guarded, "int", lookup, tables, K=["a", "b"]) == [1, None]
    both = f"{{first_available: {{sources: [{guarded}, L.X]}}}}"
    assert get_conditions(run_derivation(both, "int", lookup, tables, K=["a", "b"])) == ["division_by_zero"]


def test_polars_keeps_the_last_write_to_a_repeated_index():
    numbers = pl.int_range(300_000, dtype=pl.UInt32, eager=True).shuffle(seed=1) % 1000
    assert GroupIds(numbers, 1000).arg_first().sort().equals(numbers.arg_unique().sort(), check_names=False)


@pytest.mark.parametrize("span", [50, 2**62])
def test_arg_sort_is_stable_for_any_id_range(span):
    rng = random.Random(span)
    numbers = rng.choices(rng.sample(range(span), 20), k=5000)
    order = GroupIds(pl.Series(numbers, dtype=pl.UInt64), span).arg_sort()
    assert order.to_list() == sorted(range(len(numbers)), key=numbers.__getitem__)


def test_an_absent_int_stays_an_int_in_arithmetic():
    tables = {"E": pl.DataFrame({"K": ["a"], "X": [0.0]})}
    lookup = "intermediates: [{id: L, dataset: E, key: [K], absent: 0}]"
    assert derive_column("-(L.X + 0) * 3", "str", lookup, tables, K=["a", "b"]) == ["0", "0"]


@pytest.mark.parametrize("guarded", ["{row_number: {window: {order_by: [N]}}}", "1 / (R.N - 1)"])
def test_an_unselected_branch_does_not_count_the_handlers_of_an_intermediate_twice(guarded):
    intermediates = f"""
        intermediates:
        - id: L
          dataset: R
          key: [N]
          verifications: [{{unique: [N]}}]
          derivations:
            A: {{first_available: {{sources: [R.X], missing: 0}}}}
            B: {{case: [{{when: R.N > 9, then: {guarded}}}]}}
    """
    run = run_derivation("L.A", "int", intermediates, {"R": pl.DataFrame({"N": [1, 2], "X": [None, 1]})}, Z=[1, 2])
    assert [row["COUNT"] for row in run.report.to_pylist() if row["NAME"] == "missing"] == [1]
