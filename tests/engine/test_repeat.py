"""`repeat` gives each record a counted number of times."""

from random import Random

import pytest
from kit import get_conditions
from row_kit import draw_records, make_record_spec, run_rows, write_spec

from yamaa.describe.descriptions import describe_template
from yamaa.describe.lines import format_lines
from yamaa.qc.explain import Explainer

DRIVER_SPEC = """
keys: [USUBJID, N, I]
output: {path: out.csv, columns: [USUBJID, N, I, V]}
intermediates:
- {id: COUNTED, dataset: A, filter: A.X IS NOT NULL}
- id: R
  dataset: COUNTED
  repeat: {count: COUNTED.X * 2, index: Y}
  filter: Y <> 3
  derivations: {USUBJID: COUNTED.USUBJID, N: COUNTED.N, I: Y, V: I + COUNTED.Y}
  verifications: [{unique: [N, I]}]
rows: [{id: copies, dataset: R}]
columns:
- {name: USUBJID, type: str, derivation: R.USUBJID}
- {name: N, type: int, derivation: R.N}
- {name: I, type: int, derivation: R.I}
- {name: V, type: int, derivation: R.V}
"""


def make_aggregate_spec(repeat="count: B.X, index: I", options="", derivations="USUBJID: B.USUBJID, V: I", dataset="B"):
    declared = f"{{id: R, dataset: {dataset}, repeat: {{{repeat}}}, derivations: {{{derivations}}}, {options}}}"
    return make_record_spec({"T": "{aggregate: {expr: SUM(R.V), key: [USUBJID]}}"}, f"intermediates: [{declared}]")


@pytest.mark.parametrize("record_count", [0, 1, 15])
def test_repeated_records_drive_rows_in_stored_order(tmp_path, record_count):
    a = draw_records(Random(record_count), record_count)
    expected = [
        (record["USUBJID"], record["N"], index, record["Y"] and index + record["Y"])
        for record in a
        for index in range(1, (record["X"] or 0) * 2 + 1)
        if index != 3
    ]
    assert run_rows(write_spec(tmp_path, DRIVER_SPEC, a)) == expected


def test_an_aggregate_reads_repeated_records(tmp_path):
    random = Random(0)
    a, b = draw_records(random, 10), [record for record in draw_records(random, 8) if record["X"] is not None]
    expected = [sum(sum(range(each["X"] + 1)) for each in b if each["USUBJID"] == row["USUBJID"]) or None for row in a]
    assert [row[2] for row in run_rows(write_spec(tmp_path, make_aggregate_spec(), a, b))] == expected


@pytest.mark.parametrize(
    ("count", "expected"),
    [(None, "invalid_repeat_count"), (-1, "invalid_repeat_count"), (2**63 - 1, "engine_rejected")],
)
def test_an_invalid_count_stops_the_run_although_no_row_or_filter_needs_it(tmp_path, count, expected):
    b = [{"USUBJID": "a", "X": count}] * 2
    spec = write_spec(tmp_path, make_aggregate_spec(options="filter: I < 0"), b=b)
    assert get_conditions(spec.run()) == get_conditions(spec.run(parts=2)) == [expected]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"options": "key: [USUBJID]"}, "prohibited_construct"),
        ({"options": "inner_join: A"}, "prohibited_construct"),
        ({"dataset": "SELF"}, "prohibited_construct"),
        ({"derivations": ""}, "missing_required_field"),
        ({"repeat": "count: B.X, index: V"}, "duplicate_derivation"),
        ({"repeat": "count: B.X / 2, index: I"}, "incompatible_input_type"),
        ({"repeat": "count: B.S, index: I"}, "incompatible_input_type"),
        ({"repeat": "count: {first_available: {sources: [B.X, B.S]}}, index: I"}, "incompatible_input_type"),
        ({"repeat": "count: X, index: I"}, "unknown_field"),
        ({"repeat": "count: I, index: I"}, "unknown_field"),
        ({"derivations": "USUBJID: B.USUBJID, V: X"}, "unknown_field"),
        ({"derivations": "V: I"}, "unknown_field"),
    ],
)
def test_an_invalid_repeat_is_refused(tmp_path, changes, expected):
    assert get_conditions(write_spec(tmp_path, make_aggregate_spec(**changes)).check()) == [expected]


def test_a_repeated_row_is_described_and_traced_to_its_record(tmp_path):
    a = [{"USUBJID": "a", "N": 1, "X": 0}, {"USUBJID": "a", "N": 2, "X": 1, "Y": 10}]
    spec = write_spec(tmp_path, DRIVER_SPEC, a)
    wording = " ".join(format_lines(describe_template(plan := spec.plan(), plan.templates[0])).split())
    assert "R holds each COUNTED record, once for each whole number Y from 1 to A.X * 2 where Y is not 3" in wording
    (cell,) = Explainer(spec.run()).cells("V", [1])
    assert (cell.value, [record.number for record in cell.sources]) == (12, [2])
