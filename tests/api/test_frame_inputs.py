"""The tables that `run(inputs=)` refuses."""

import json
from datetime import UTC, date, datetime, time

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kit import get_conditions, write_files

import yamaa

SPEC = """
    domain: X
    keys: [N]
    input: {A: {path: a.csv, types: {%s}}}
    output: {path: x.csv, columns: [N, V]}
    columns: [{name: N, type: int, derivation: A.N}, {name: V, type: str, derivation: A.V}]
"""


def run_column(tmp_path, values, types="", make_table=pa.table):
    path = write_files(tmp_path, {"x.yaml": SPEC % types})
    return yamaa.spec(path).run(inputs={"A": make_table({"N": [1, 2], "V": values})})


@pytest.mark.parametrize(
    ("values", "reason", "record"),
    [
        ([datetime(2024, 1, 1), datetime(2024, 1, 1, microsecond=1)], "fraction", 2),
        ([time(microsecond=1), None], "fraction", 1),
        (pa.array([0, 86_400], pa.time32("s")), "day", 2),
        (pa.array([0, 3_000_000], pa.date32()), "calendar", 2),
        (pa.array([0, 10**12], pa.timestamp("s")), "calendar", 2),
        (pa.array([b"a", b"\xff"]).view(pa.string()), "encoding", 2),
        ([datetime(2024, 1, 1, tzinfo=UTC), None], "type", None),
        ([[1], [2]], "type", None),
    ],
)
def test_a_value_that_the_language_lacks_raises(tmp_path, values, reason, record):
    with pytest.raises(yamaa.Error, match=r"^cannot read A: ") as raised:
        run_column(tmp_path, values)
    context = json.loads(raised.value.issues.to_pylist()[0]["context"])
    assert (context["field"], context["reason"], context.get("record")) == ("V", reason, record)


def test_pandas_objects_of_several_types_fail_the_run(tmp_path):
    run = run_column(tmp_path, pd.Series([date(2024, 1, 1), datetime(2024, 1, 1, 8)]), make_table=pd.DataFrame)
    assert get_conditions(run) == ["source_field_type_unsupported"]


@pytest.mark.parametrize("make_table", [pa.table, pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(
    ("values", "declared", "actual"),
    [([1.0, None], "int", "float"), (["1", "2"], "int", "str"), ([1, 2], "int", None), ([None, None], "date", None)],
)
def test_a_column_must_have_its_declared_type_unless_it_has_no_value(tmp_path, make_table, values, declared, actual):
    issues = run_column(tmp_path, values, f"V: {declared}", make_table).issues.to_pylist()
    contexts = [(issue["condition"], json.loads(issue["context"])) for issue in issues]
    assert [(condition, context["expected"], context["actual"]) for condition, context in contexts] == (
        [("incompatible_input_type", declared, actual)] if actual else []
    )


def test_yamaa_domain_converts_a_column_and_raises_nothing(tmp_path):
    path = write_files(tmp_path, {"x.yaml": SPEC % "V: int"})
    assert yamaa.yamaa_domain(path, inputs={"A": pl.DataFrame({"N": [1], "V": [2.0]})}).output.rows() == [(1, "2")]
    run = yamaa.yamaa_domain(path, inputs={"A": pl.DataFrame({"N": [1], "V": [[2]]})})
    assert run.issues["condition"].to_list() == ["source_field_type_unsupported"]
