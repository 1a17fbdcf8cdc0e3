"""Calculated history: columns that read their own values on earlier rows."""

from random import Random

import pytest
from kit import get_conditions
from row_kit import draw_records, make_record_spec, run_rows, write_spec

from yamaa.qc.explain import Explainer

WINDOW = "group_by: [USUBJID], order_by: [N]"


def read_earlier(source, offset=-1, window=WINDOW):
    return f"{{row_value: {{source: {source}, offset: {offset}, window: {{{window}}}}}}}"


@pytest.mark.parametrize(("record_count", "offset"), [(0, 1), (1, 1), (20, 1), (20, 2), (20, 30)])
def test_each_row_reads_the_completed_values_of_earlier_rows(tmp_path, record_count, offset):
    random = Random(offset)
    a, b = draw_records(random, record_count), [{"USUBJID": subject, "X": 100} for subject in "ab"]
    window = "group_by: [USUBJID], order_by: [{variable: Y, direction: desc}]"
    columns = {
        "AFTER": "TOTAL * 2",
        "TOTAL": "'COALESCE(LAST, B.X, 0) + X - COALESCE(HALF, 0)'",
        "LAST": read_earlier("TOTAL", -offset, window),
        "HALF": f"{{value: {read_earlier('TOTAL / 2', -1, window)}, unconvertible: 7}}",
    }
    expected, totals = {}, {}
    for row in sorted(a, key=lambda row: -(row["Y"] or 0)):
        earlier = totals.setdefault(row["USUBJID"], [None] * offset)
        last, half = earlier[-offset], earlier[-1] and (7 if earlier[-1] % 2 else earlier[-1] // 2)
        start = 100 * (row["USUBJID"] in "ab") if last is None else last
        earlier.append(total := None if row["X"] is None else start + row["X"] - (half or 0))
        expected[row["N"]] = (total and total * 2, total, last, half)
    rows = run_rows(write_spec(tmp_path, make_record_spec(columns), a, b))
    assert [row[2:] for row in rows] == [expected[row["N"]] for row in a]


def test_one_history_can_read_another(tmp_path):
    columns = {
        name: f"{{case: [{{when: N = 0, then: {term}}}, {{otherwise: {term} + LAST{name}}}]}}"
        for name, term in (("V", "W"), ("W", "N"))
    }
    columns |= {"LASTV": read_earlier("V"), "LASTW": read_earlier("W")}
    a = [{"USUBJID": "a", "N": number} for number in range(4)]
    rows = run_rows(write_spec(tmp_path, make_record_spec(columns), a))
    assert [row[2:4] for row in rows] == [(0, 0), (1, 1), (4, 3), (10, 6)]


def test_only_the_first_failure_of_a_partition_is_reported(tmp_path):
    columns = {"V": "'6 / COALESCE(LAST + X, N)'", "LAST": read_earlier("V")}
    a = [{"USUBJID": "a", "N": n, "X": x} for n, x in [(1, 0), (2, -6), (4, 0)]] + [{"USUBJID": "b", "N": 1}]
    spec = write_spec(tmp_path, make_record_spec(columns), a)
    for run in (spec.run(), spec.run(parts=2)):
        assert [(error.condition, error.context["keys"]) for error in run.errors] == [
            ("division_by_zero", [{"USUBJID": "a", "N": 2}])
        ]


def test_an_error_in_a_lookup_of_the_cycle_is_reported(tmp_path):
    lookup = "intermediates: [{id: L, dataset: B, key: [USUBJID], derivations: {Z: 1 / X}}]"
    text = make_record_spec({"V": "'COALESCE(LAST, L.Z)'", "LAST": read_earlier("V")}, lookup)
    records = [{"USUBJID": "a", "N": 1, "X": 0}]
    assert get_conditions(write_spec(tmp_path, text, records, records).run()) == ["division_by_zero"]


@pytest.mark.parametrize(
    ("columns", "rest"),
    [
        ({"V": read_earlier("V", 1)}, ""),
        ({"V": read_earlier("V", window=f"{WINDOW}, filter: X > 0")}, ""),
        ({"V": read_earlier("V", window="order_by: [V]")}, ""),
        ({"V": read_earlier("W"), "W": read_earlier("V", window="order_by: [N]")}, ""),
        ({"V": "W + LAST", "W": "V", "LAST": read_earlier("V")}, ""),
        ({"V": f"{{locf: {{source: W, window: {{{WINDOW}}}}}}}", "W": read_earlier("V")}, ""),
        ({"V": "{aggregate: {expr: SUM(W), group_by: [USUBJID]}}", "W": read_earlier("V")}, ""),
        ({"V": "L.X", "W": read_earlier("V")}, "intermediates: [{id: L, dataset: B, key: {N: W}}]"),
        ({"V": "X"}, f"rows: [{{id: all, dataset: A, derivations: {{V: {read_earlier('V')}}}}}]"),
    ],
)
def test_any_other_cycle_is_refused(tmp_path, columns, rest):
    assert set(get_conditions(write_spec(tmp_path, make_record_spec(columns, rest)).check())) == {"dependency_cycle"}


def test_a_value_is_traced_to_every_earlier_record_that_it_depends_on(tmp_path):
    text = make_record_spec({"V": "'COALESCE(LAST, 0) + X'", "LAST": read_earlier("V")})
    run = write_spec(tmp_path, text, [{"USUBJID": "a", "N": number, "X": 1} for number in range(5)]).run()
    (cell,) = Explainer(run).cells("V", [3])
    assert (cell.value, sorted(record.number for record in cell.sources)) == (4, [1, 2, 3, 4])
