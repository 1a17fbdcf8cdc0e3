"""`expand` gives each record once for each date of a range, each listed value, or each record of a dataset."""

from datetime import date, datetime, timedelta
from random import Random

import pytest
from kit import get_conditions
from row_kit import draw_records, run_rows, write_spec

import yamaa

HOURS = {"QD": 24, "BID": 12, "Q8H": 8, "QOD": 48, "Q3D": 72, "EVERY 2 WEEKS": 336, "ONCE": None}


def make_spec(expansion, value_type="int", options="", value="E.V"):
    return f"""
keys: [USUBJID, N, I]
output: {{path: out.csv, columns: [USUBJID, N, I, V]}}
intermediates: [{{id: E, dataset: A, expand: {{index: I, {expansion}}}, {options}}}]
rows: [{{id: expanded, dataset: E}}]
columns:
- {{name: USUBJID, type: str, derivation: E.USUBJID}}
- {{name: N, type: int, derivation: E.N}}
- {{name: I, type: int, derivation: E.I}}
- {{name: V, type: {value_type}, derivation: {value}}}
"""


def make_range(start="DATE '2024-02-27'", interval="frequency: S"):
    return f'field: V, start: "{start} + X DAYS", end: "{start} + Y DAYS", {interval}'


def list_rows(records, list_values):
    return [(each["USUBJID"], each["N"], *item) for each in records for item in enumerate(list_values(each), 1)]


@pytest.mark.parametrize("value_type", ["date", "datetime"])
@pytest.mark.parametrize("interval", ["frequency: S", "every: N + 1, unit: hour", "unit: week"])
def test_a_date_range_matches_a_row_by_row_oracle(tmp_path, value_type, interval):
    random, is_date = Random(interval), value_type == "date"
    origin = datetime(1969, 12, 27, 0 if is_date else 8)
    a = [each | {"Y": random.randint(4, 15), "S": random.choice([*HOURS])} for each in draw_records(random, 12)]

    def list_times(record):
        hours = {"f": HOURS[record["S"]], "e": record["N"] + 1, "u": 168}[interval[0]]
        time, end = origin + timedelta(record["X"]), origin + timedelta(record["Y"])
        while (time.date() <= end.date()) if is_date else (time <= end):
            yield time.date() if is_date else time
            time += timedelta(hours=hours or 10**4)

    start = "DATE '1969-12-27'" if is_date else "DATETIME '1969-12-27T08:00'"
    spec = write_spec(tmp_path, make_spec(make_range(start, interval), value_type, "filter: A.X IS NOT NULL"), a)
    assert run_rows(spec) == list_rows([each for each in a if each["X"] is not None], list_times)


def test_a_single_dose_needs_no_end(tmp_path):
    spec = write_spec(tmp_path, make_spec(make_range(), "date"), [{"USUBJID": "a", "N": 1, "X": 2, "S": "ONCE"}])
    assert run_rows(spec) == [("a", 1, 1, date(2024, 2, 29))]
    yamaa.mapping(spec, tmp_path / "mapping.md")
    assert "at the dosing frequency A.S" in (tmp_path / "mapping.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("record", "interval"),
    [
        ({"X": None}, "frequency: S"),
        ({"Y": None}, "frequency: S"),
        ({"Y": 0}, "frequency: S"),
        ({"S": None}, "frequency: S"),
        ({"S": "PRN"}, "frequency: S"),
        ({"N": 0}, "every: N"),
        ({"N": None}, "every: N"),
    ],
)
def test_an_invalid_range_stops_the_run(tmp_path, record, interval):
    a = [{"USUBJID": "a", "N": 1, "X": 1, "Y": 2, "S": "QD"} | record]
    spec = write_spec(tmp_path, make_spec(make_range(interval=interval), "date"), a)
    assert get_conditions(spec.run()) == get_conditions(spec.run(parts=2)) == ["invalid_date_range"]


@pytest.mark.parametrize(("values", "value_type"), [([4, 2, 8], "int"), ([1, 2.5], "float"), (["b", "a"], "str")])
def test_a_grid_of_listed_values(tmp_path, values, value_type):
    a = draw_records(Random(0), 6)
    spec = write_spec(tmp_path, make_spec(f"field: V, values: {values}", value_type), a)
    assert run_rows(spec) == list_rows(a, lambda record: values)


@pytest.mark.parametrize("visit_count", [0, 3])
def test_a_grid_of_two_datasets(tmp_path, visit_count):
    a, b = draw_records(Random(0), 6), draw_records(Random(1), visit_count)
    text = make_spec("dataset: VISITS, fields: [V]", options="derivations: {W: V + N}", value="E.W")
    text = text.replace("intermediates: [", "intermediates: [{id: VISITS, dataset: B, derivations: {V: 100 * N}}, ")
    expected = list_rows(a, lambda record: [100 * visit["N"] + record["N"] for visit in b])
    assert run_rows(write_spec(tmp_path, text, a, b)) == expected


@pytest.mark.parametrize(
    ("expansion", "options", "expected"),
    [
        ("field: V", "", "missing_required_field"),
        ("values: [1]", "", "missing_required_field"),
        ("dataset: B", "", "missing_required_field"),
        ("field: X, values: [1]", "", "duplicate_derivation"),
        ("field: I, values: [1]", "", "duplicate_derivation"),
        ("field: V, values: []", "", "invalid_field_type"),
        ("field: V, values: [1, a]", "", "invalid_field_type"),
        ("field: V, values: [1, null]", "", "invalid_field_type"),
        ("field: V, values: [1], every: 2", "", "prohibited_construct"),
        ("field: V, values: [1]", "key: [USUBJID]", "prohibited_construct"),
        ("field: V, dataset: B", "", "unknown_field"),
        ("field: V, start: X, end: Y", "", "incompatible_input_type"),
        ("field: V, start: DATE '2024-01-01', end: DATETIME '2024-01-02T00:00'", "", "incompatible_input_type"),
        (make_range(interval="frequency: S, unit: day"), "", "prohibited_construct"),
    ],
)
def test_an_invalid_expansion_is_refused(tmp_path, expansion, options, expected):
    assert set(get_conditions(write_spec(tmp_path, make_spec(expansion, "str", options)).check())) == {expected}
