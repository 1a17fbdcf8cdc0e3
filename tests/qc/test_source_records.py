"""The source records of a cell are those that its value was computed from."""

import random
from datetime import date

import polars as pl
import pytest
from kit import run_derivation, write_files

import yamaa
from yamaa.qc.explain import Explainer

WINDOW = "window: {group_by: [G], order_by: [DAY, N]}"
LOOKUP = "intermediates: [{id: L, dataset: EX, key: [G], order_by: [EX.DAY], keep: last}]"
DERIVATIONS = {
    "sum": "{aggregate: {key: [G], expr: SUM(EX.X)}}",
    "filtered maximum": "{aggregate: {key: [G], expr: MAX(EX.X), filter: EX.DAY < DATE '2024-01-05'}}",
    "count": "{aggregate: {key: [G], expr: COUNT(EX.*)}}",
    "sum of rows": "{aggregate: {group_by: [G], expr: SUM(X)}}",
    "running sum": "{aggregate: {key: [G], expr: SUM(EX.X), between: {value: DAY, lower: DAY}}}",
    "lookup": "L.X",
    "previous": f"{{row_value: {{source: X, offset: -1, {WINDOW}}}}}",
    "locf": f"{{locf: {{source: X, {WINDOW}}}}}",
    "earlier locf": f"{{locf: {{source: X, include_current: false, {WINDOW}}}}}",
    "row number": f"{{row_number: {{{WINDOW}}}}}",
    "rank": "{rank: {window: {group_by: [G], order_by: [DAY]}}}",
    "baseline": f"{{baseline_flag: {{source: X, date: DAY, reference: START, {WINDOW}}}}}",
}


def run_case(name, values):
    """Run a derivation on the inputs D and EX. They differ only in X, which `values` holds by input name."""
    fields = {"G": list("aaaaaab"), "DAY": [date(2024, 1, day) for day in (1, 2, 3, 3, 4, 6, 1)]}
    tables = {"EX": pl.DataFrame(fields | {"X": pl.Series(values["EX"], dtype=pl.Int64)})}
    columns = fields | {"X": pl.Series(values["D"], dtype=pl.Int64), "START": [date(2024, 1, 4)] * 7}
    run = run_derivation(DERIVATIONS[name], "str", LOOKUP * (name == "lookup"), tables, **columns)
    assert not run.errors
    return run


def get_sources(cell):
    return {(record.input, record.number) for record in cell.sources}


@pytest.mark.parametrize(
    ("name", "row", "own_records", "other_records"),
    [
        ("sum", 1, [1], [1, 2, 3, 4, 5, 6]),
        ("filtered maximum", 1, [1], [1, 2, 3, 4, 5]),
        ("count", 1, [1], [1, 2, 3, 4, 5, 6]),
        ("sum of rows", 2, [1, 2, 3, 4, 5, 6], []),
        ("running sum", 3, [3], [1, 2, 3, 4]),
        ("lookup", 1, [1], [6]),
        ("previous", 3, [2, 3], []),
        ("previous", 1, [1], []),
        ("locf", 3, [1, 2, 3], []),
        ("locf", 4, [4], []),
        ("earlier locf", 6, [4, 5, 6], []),
        ("row number", 4, [1, 2, 3, 4], []),
        ("rank", 4, [1, 2, 4], []),
        ("baseline", 1, [1, 4, 5], []),
        ("baseline", 2, [2], []),
    ],
)
def test_source_records_are_exact_however_few_are_listed(name, row, own_records, other_records):
    values = [1, None, None, 4, None, 6, 7]
    (cell,) = Explainer(run_case(name, {"D": values, "EX": values}), listed=2).cells("V", [row - 1])
    assert get_sources(cell) == {("D", n) for n in own_records} | {("EX", n) for n in other_records}


@pytest.mark.parametrize("name", DERIVATIONS)
def test_changing_any_other_record_leaves_a_cell_unchanged(name):
    rng = random.Random(name)
    values = {input: [rng.choice([None, rng.randrange(50)]) for _ in range(7)] for input in ("D", "EX")}
    for row, cell in enumerate(Explainer(run_case(name, values), listed=2).cells("V", range(7))):
        sources = get_sources(cell)
        changed = {
            input: [
                value if (input, number) in sources else 99 if value is None else rng.choice([None, value + 50])
                for number, value in enumerate(column, 1)
            ]
            for input, column in values.items()
        }
        assert run_case(name, changed).frame["V"][row] == cell.value


@pytest.mark.parametrize(
    ("derivation", "records"),
    [
        ("A.X", [1, 2, 3, 4]),
        ("{source: {variable: A.X, order_by: [A.DAY], keep: last}}", [3, 4]),
    ],
)
def test_a_merged_row_depends_on_the_records_that_it_examined(tmp_path, derivation, records):
    spec = f"""
        domain: X
        keys: [G]
        input: {{A: a.csv}}
        output: {{path: x.csv, columns: [G, V]}}
        columns: [{{name: G, type: str, derivation: A.G}}, {{name: V, type: str, derivation: {derivation}}}]
    """
    path = write_files(tmp_path, {"x.yaml": spec, "a.csv": "G,DAY,X\na,1,x\na,2,\na,3,x\na,4,\nb,1,y\n"})
    sources = {record.number for record in yamaa.explain(path, "V", {"G": "a"}, listed=1).sources}
    assert sources == set(records)
