"""`match_missing`, `missing_bound`, `ties` and `letters`, and their warnings, against row-by-row oracles."""

import operator
from random import Random

import pytest
from kit import derive_column, run_derivation
from row_kit import describe_rule, draw_records, make_record_spec, run_rows, write_spec

BOUND_TESTS = {"both": (operator.le, operator.le), "left": (operator.le, operator.lt), "neither": (operator.lt,) * 2}


def count_warned_rows(spec, condition):
    counts = [
        [each.context["count"] for each in spec.run(parts=parts).warning_diagnostics if each.condition == condition]
        for parts in (1, 2)
    ]
    assert counts[0] == counts[1]
    return sum(counts[0])


def draw_inputs(seed):
    return draw_records(Random(seed), 25), draw_records(Random(seed + 100), 30)


@pytest.mark.parametrize(
    ("extra", "accepts"),
    [
        ("", lambda row, record: True),
        ("filter: B.X = A.X,", lambda row, record: row["X"] is not None and row["X"] == record["X"]),
        ("derivations: {W: {row_number: {window: {order_by: [B.N]}}}, Z: A.N},", lambda row, record: True),
    ],
)
def test_match_missing(tmp_path, extra, accepts):
    a, b = draw_inputs(len(extra))

    def write(field):
        lookup = f"{{id: L, dataset: B, key: [USUBJID, S], {extra} {field} order_by: [B.N], keep: last}}"
        return write_spec(tmp_path, make_record_spec({"V": "L.N"}, f"intermediates: [{lookup}]"), a, b)

    expected = [
        max(
            (r["N"] for r in b if (r["USUBJID"], r["S"]) == (row["USUBJID"], row["S"]) and accepts(row, r)),
            default=None,
        )
        for row in a
    ]
    assert write("match_missing: true,").run().frame["V"].to_list() == expected
    skipped_count = sum(row["S"] is None and value is not None for row, value in zip(a, expected, strict=True))
    assert count_warned_rows(write(""), "missing_key_part") == skipped_count
    assert count_warned_rows(write("match_missing: false,"), "missing_key_part") == 0


def test_match_missing_in_an_aggregate(tmp_path):
    a, b = draw_inputs(1)
    count = "{aggregate: {expr: COUNT(B.*), key: [USUBJID, S], match_missing: true}}"
    spec = write_spec(tmp_path, make_record_spec({"V": count}), a, b)
    expected = [sum((r["USUBJID"], r["S"]) == (row["USUBJID"], row["S"]) for r in b) or None for row in a]
    assert [row[2] for row in run_rows(spec)] == expected
    assert "matches another missing one" in describe_rule(spec, "V")


@pytest.mark.parametrize("closed", BOUND_TESTS)
@pytest.mark.parametrize("extra", ["", "derivations: {Z: A.N},"])
@pytest.mark.parametrize("bounds", ["lower: X, upper: Y", "upper: Y"])
def test_missing_bound(tmp_path, closed, extra, bounds):
    a, b = draw_inputs(len(closed))
    above, below = BOUND_TESTS[closed]

    def list_matches(row):
        return [
            record
            for record in b
            if record["USUBJID"] == row["USUBJID"]
            and row["X"] is not None
            and (record["X"] is None or "lower" not in bounds or above(record["X"], row["X"]))
            and (record["Y"] is None or below(row["X"], record["Y"]))
        ]

    def write(field):
        between = f"{{value: X, {bounds}, closed: {closed}, {field}}}"
        lookup = f"{{id: L, dataset: B, key: [USUBJID], {extra} between: {between}, order_by: [B.N], keep: last}}"
        return write_spec(tmp_path, make_record_spec({"V": "L.N"}, f"intermediates: [{lookup}]"), a, b)

    expected = [max((record["N"] for record in list_matches(row)), default=None) for row in a]
    assert [row[2] for row in run_rows(write("missing_bound: open"))] == expected
    skipped_count = sum(
        any(record[missing] is None and record[present] is not None for record in list_matches(row))
        for row in a
        for missing, present in ("XY", "YX")
    )
    assert count_warned_rows(write(""), "open_interval") == skipped_count * ("lower" in bounds)


@pytest.mark.parametrize(("keep", "select"), [("first", min), ("last", max)])
def test_a_tie_is_reported_where_the_tied_records_differ(tmp_path, keep, select):
    a, b = draw_inputs(3)

    def write(field):
        value = f"{{source: {{variable: B.Y, order_by: [B.X], keep: {keep}, {field}}}}}"
        return write_spec(tmp_path, make_record_spec({"V": value}), a, b)

    def is_decided_by_order(row):
        ranks = [(-1 if r["X"] is None else r["X"], r["Y"]) for r in b if r["USUBJID"] == row["USUBJID"]]
        return len({value for rank, value in ranks if rank == select(rank for rank, _ in ranks)}) > 1

    assert count_warned_rows(write(""), "order_tie") == sum(map(is_decided_by_order, a)) > 0
    assert count_warned_rows(write("ties: stored_order"), "order_tie") == 0
    assert [error.condition for error in write("ties: error").run(allow="all", parts=2).errors] == ["order_tie"]


@pytest.mark.parametrize(
    ("derivation", "rows"),
    [
        ("{row_number: {window: {order_by: [K]}}}", [1, 2, 3, 4]),
        ("{row_value: {source: X, offset: -1, window: {order_by: [K], filter: N > 1}}}", [3, 4]),
        ("{locf: {source: X, window: {order_by: [K]}}}", [3, 4]),
        ("{row_number: {window: {order_by: [K, N]}}}", []),
        ("{row_number: {window: {order_by: [K], ties: stored_order}}}", []),
        ("{rank: {window: {order_by: [K]}}}", []),
    ],
)
def test_a_tie_in_a_window(derivation, rows):
    run = run_derivation(derivation, "int", K=[1, 1, 2, 2, 3], X=[5, 5, 6, None, 7])
    warned = {each.condition: [keys["N"] for keys in each.context["keys"]] for each in run.warning_diagnostics}
    assert warned == ({"order_tie": rows} if rows else {})


@pytest.mark.parametrize(
    ("to", "expected"),
    [
        ("upper", "ÉMILE O'BRIEN-ÖST"),
        ("lower", "émile o'brien-öst"),
        ("sentence", "Émile o'brien-öst"),
        ("title", "Émile O'Brien-Öst"),
        ("proper", "Émile O'brien-Öst"),
    ],
)
def test_letters(to, expected):
    texts = ["éMILE o'brien-öst", "", None, "Ö ö"]
    assert derive_column(f"{{str_case: {{source: S, to: {to}, letters: unicode}}}}", S=texts)[::2] == [expected, None]
    for field in ("", "letters: ascii"):
        run = run_derivation(f"{{str_case: {{source: S, to: {to}, {field}}}}}", S=texts)
        assert [each.condition for each in run.warning_diagnostics] == ["non_ascii_case"] * (not field)


def test_text_whose_other_letters_need_no_change_raises_no_warning():
    assert not run_derivation("{str_case: {source: S, to: upper}}", S=["ÖL ≥ 5 °c"]).warning_diagnostics
