"""Range endpoints, keyless lookups, reads of the current row, aggregate derivations and `absent` on own records."""

from operator import le, lt
from random import Random

import pytest
from kit import get_conditions
from row_kit import describe_rule, draw_records, make_record_spec, run_rows, write_spec

ENDPOINT_TESTS = {"both": (le, le), "left": (le, lt), "right": (lt, le), "neither": (lt, lt)}


def find_last_number(records):
    return max((record["N"] for record in records), default=None)


@pytest.mark.parametrize("closed", ENDPOINT_TESTS)
def test_between_includes_the_endpoints_that_closed_names(tmp_path, closed):
    random = Random(closed)
    a, b = draw_records(random, 25), draw_records(random, 40)
    both, upper = (f"between: {{value: X, {ends}, closed: {closed}}}" for ends in ("lower: X, upper: Y", "upper: Y"))
    last = "order_by: [B.N], keep: last"
    columns = {
        "NAMED": "L.N",
        "JOINED": f"{{source: {{variable: B.N, {upper}, {last}}}}}",
        "COUNTED": f"{{aggregate: {{expr: COUNT(B.*), {both}}}}}",
    }
    text = make_record_spec(columns, f"intermediates: [{{id: L, dataset: B, key: none, {both}, {last}}}]")
    above, below = ENDPOINT_TESTS[closed]
    expected = []
    for row in a:
        under = [each for each in b if None not in (row["X"], each["Y"]) and below(row["X"], each["Y"])]
        inside = [each for each in under if each["X"] is not None and above(each["X"], row["X"])]
        own_under, own_inside = ([r for r in each if r["USUBJID"] == row["USUBJID"]] for each in (under, inside))
        expected.append((find_last_number(inside), find_last_number(own_under), len(own_inside) or None))
    assert [row[2:] for row in run_rows(write_spec(tmp_path, text, a, b))] == expected


@pytest.mark.parametrize(
    "rows", ["", "rows: [{id: all, dataset: A, derivations: {N: A.N}, filter: V IS NULL OR V >= 0}]"]
)
def test_a_lookup_reads_the_columns_of_the_current_row(tmp_path, rows):
    random = Random(rows)
    a, b = draw_records(random, 25), draw_records(random, 30)
    lookup = (
        "{id: L, dataset: B, key: [USUBJID], derivations: {GAP: ABS(X - OUT.TARGET)},"
        " filter: B.GAP IS NOT NULL AND B.Y <= OUT.Y, order_by: [B.GAP, B.N], keep: first}"
    )
    text = make_record_spec({"V": "L.N", "TARGET": "4 - X"}, f"intermediates: [{lookup}]\n{rows}")
    expected = []
    for row in a:
        candidates = [
            (abs(each["X"] - (4 - row["X"])), each["N"])
            for each in b
            if each["USUBJID"] == row["USUBJID"] and None not in (each["X"], each["Y"], row["X"], row["Y"])
            if each["Y"] <= row["Y"]
        ]
        expected.append(min(candidates)[1] if candidates else None)
    assert [row[2] for row in run_rows(write_spec(tmp_path, text, a, b))] == expected


@pytest.mark.parametrize("seed", range(2))
def test_an_aggregate_narrows_on_its_derivations(tmp_path, seed):
    random = Random(seed)
    a, b = draw_records(random, 25), draw_records(random, 40)
    derived = "derivations: {X: {type: int, derivation: B.X * 2}}"
    columns = {
        "FILTERED": f"{{aggregate: {{expr: SUM(X), {derived}, filter: X > B.Y}}}}",
        "BOUNDED": f"{{aggregate: {{expr: COUNT(B.*), {derived}, between: {{value: Y, lower: X}}}}}}",
    }
    expected = []
    for row in a:
        own = [(each["X"] * 2, each["Y"]) for each in b if each["USUBJID"] == row["USUBJID"] and each["X"] is not None]
        bounded = [x for x, _ in own if row["Y"] and x <= row["Y"]]
        expected.append((sum(x for x, y in own if y and x > y) or None, len(bounded) or None))
    assert [row[2:] for row in run_rows(write_spec(tmp_path, make_record_spec(columns), a, b))] == expected


@pytest.mark.parametrize(
    ("subject", "predicate", "expected"),
    [("a", "B.N = 1", []), ("a", "B.N = 1 AND V > 0", ["conversion_failed"]), ("z", "B.N = 1 AND V > 0", [])],
)
def test_derivations_run_before_a_filter_that_reads_them_on_matched_records(tmp_path, subject, predicate, expected):
    aggregate = (
        f"{{aggregate: {{expr: SUM(V), derivations: {{V: {{type: int, derivation: B.S}}}}, filter: {predicate}}}}}"
    )
    b = [{"USUBJID": "a", "N": 1, "S": "5"}, {"USUBJID": subject, "N": 2, "S": "five"}]
    spec = write_spec(tmp_path, make_record_spec({"T": aggregate}), [{"USUBJID": "a", "N": 1}], b)
    assert get_conditions(spec.run()) == expected


@pytest.mark.parametrize("keys", [["USUBJID", "S"], ["USUBJID", "S", "N"]])
def test_absent_answers_a_filter_that_keeps_none_of_the_own_records(tmp_path, keys):
    a = [record | {"S": record["S"] or "T"} for record in draw_records(Random(0), 40)]
    read = "{variable: A.X, filter: A.Y = 1, order_by: [A.N], keep: last, absent: -1}"
    text = f"keys: {keys}\noutput: {{path: out.csv, columns: {[*keys, 'V']}}}\ncolumns:\n"
    text += "".join(f"- {{name: {key}, type: str, derivation: A.{key}}}\n" for key in keys)
    text += f"- {{name: V, type: int, derivation: {{first_available: {{sources: [{read}], missing: -2}}}}}}"
    groups = {}
    for record in a:
        groups.setdefault(tuple(record[key] for key in keys), []).extend([record] * (record["Y"] == 1))
    expected = [
        max(((each["N"], each["X"]) for each in kept if each["X"] is not None), default=(0, -2))[1] if kept else -1
        for kept in groups.values()
    ]
    assert [row[-1] for row in run_rows(write_spec(tmp_path, text, a))] == expected


LOOKUP = "intermediates: [{id: L, dataset: B, key: [USUBJID], %s}]"
TEMPLATE = "rows: [{id: all, dataset: A}]"


@pytest.mark.parametrize(
    ("derivation", "rest", "expected"),
    [
        ("{source: {variable: A.X, absent: 0}}", "", "prohibited_construct"),
        ("{source: {variable: A.X, absent: 0, order_by: [A.N], keep: last}}", "", "prohibited_construct"),
        ("{source: {variable: X, absent: 0}}", "", "prohibited_construct"),
        ("{source: {variable: L.X, absent: 0}}", LOOKUP % "", "prohibited_construct"),
        ("{source: {variable: A.X, order_by: [A.N], keep: last}}", TEMPLATE, "prohibited_construct"),
        ("L.X", LOOKUP % "filter: B.X = OUT.V", "dependency_cycle"),
        ("L.X", LOOKUP % "filter: B.X = OUT.W", "unknown_field"),
        ("L.X", LOOKUP % "filter: B.X = X", "unknown_field"),
        ("{source: {variable: B.X, filter: B.X = OUT.X}}", "", "unknown_field"),
        ("L.X", "intermediates: [{id: L, dataset: B, key: [none]}]", "unknown_field"),
        ("L.X", "intermediates: [{id: L, dataset: B, key: none}]", "multiple_matches"),
        (
            "L.X",
            LOOKUP % "derivations: {M: {case: [{when: X = 1, then: S}, {otherwise: X}]}}, order_by: [B.M], keep: last",
            "incompatible_input_type",
        ),
        (
            "L.X",
            "intermediates: [{id: R, dataset: B, filter: B.X = OUT.X}, {id: L, dataset: R, key: [USUBJID]}]",
            "invalid_intermediate_driver",
        ),
        (
            "L.X",
            "intermediates: [{id: R, dataset: B, key: [N]}, {id: L, dataset: R, key: [USUBJID]}]",
            "invalid_intermediate_driver",
        ),
        ("R.X", "intermediates: [{id: R, dataset: B}, {id: L, dataset: R, key: [USUBJID]}]", "no_applicable_keys"),
        (
            "{aggregate: {expr: COUNT(P.*), key: [N]}}",
            "intermediates: [{id: P, dataset: A, inner_join: B, key: none, derivations: {N: A.N}}]",
            "invalid_field_type",
        ),
    ],
)
def test_invalid_reads_are_refused(tmp_path, derivation, rest, expected):
    records = draw_records(Random(0), 2)
    run = write_spec(tmp_path, make_record_spec({"V": derivation}, rest), records, records).run()
    assert set(get_conditions(run)) == {expected}


@pytest.mark.parametrize("predicate", ["N > 0", "V IS NULL OR V < 9"])
def test_absent_and_keep_apply_to_the_rows_that_join_a_driver_of_another_template(tmp_path, predicate):
    text = """
keys: [USUBJID, N]
output: {path: out.csv, columns: [USUBJID, N, V]}
rows:
- {id: a, dataset: A, derivations: {USUBJID: A.USUBJID, N: A.N}, filter: PREDICATE}
- {id: b, dataset: B, derivations: {USUBJID: B.USUBJID, N: B.N}}
columns:
- {name: USUBJID, type: str}
- {name: N, type: int}
- {name: V, type: int, derivation: {source: {variable: A.X, order_by: [A.N], keep: last, absent: -1}}}
"""
    a = [{"USUBJID": "a", "N": 1}, {"USUBJID": "a", "N": 2, "X": 7}]
    b = [{"USUBJID": "a", "N": 3}, {"USUBJID": "b", "N": 4}]
    assert [row[2] for row in run_rows(write_spec(tmp_path, text.replace("PREDICATE", predicate), a, b))] == [
        None,
        7,
        7,
        -1,
    ]


def test_the_wording_names_the_open_endpoint_and_the_current_column(tmp_path):
    lookup = LOOKUP % "between: {value: X, lower: X, upper: Y, closed: left}, filter: B.S = OUT.S"
    rule = describe_rule(write_spec(tmp_path, make_record_spec({"V": "L.N"}, lookup)), "V")
    assert "whose X is at most this row's X and whose Y is greater than this row's X, where B.S is this row's S" in rule


@pytest.mark.parametrize(("direction", "expected"), [("asc", []), ("desc", ["duplicate_order_term"])])
def test_the_output_cannot_be_sorted_by_one_column_in_two_ways(tmp_path, direction, expected):
    text = make_record_spec({"V": "X"}, output=f"order_by: [N, {{variable: N, direction: {direction}}}]")
    assert get_conditions(write_spec(tmp_path, text).check()) == expected
