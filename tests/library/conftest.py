import json

import polars as pl
import pytest
from kit import TYPE_NAMES, write_files

import yamaa


@pytest.fixture
def run_rules(tmp_path):
    """Run `entries` of `columns` on the given columns, and output `names`. `tables` are further inputs."""

    def run_rules(entries, names, tables=None, **columns):
        frame = (
            pl.DataFrame(columns, strict=False).cast({pl.Null: pl.Float64}).with_row_index("N").cast({"N": pl.Int64})
        )
        tables = {"D": frame, **(tables or {})}
        declared = [
            {"name": name, "type": TYPE_NAMES[dtype.base_type()], "derivation": f"D.{name}"}
            for name, dtype in frame.schema.items()
        ]
        spec = {"yamaa": "1.0", "type": "spec", "library": 1, "domain": "X", "keys": ["N"], "base": "D"}
        spec |= {"input": {name: f"{name}.parquet" for name in tables}, "columns": declared + entries}
        spec["output"] = {"path": "x.csv", "columns": ["N", *names.split()]}
        return yamaa.spec(write_files(tmp_path, {"spec.yml": json.dumps(spec, indent=1)})).run(inputs=tables)

    return run_rules


@pytest.fixture
def derive_rows(run_rules):
    """The rows that the calls `uses` give for the columns `names`."""

    def derive_rows(uses, names, tables=None, **columns):
        run = run_rules([{"use": use} for use in uses], names, tables, **columns)
        assert run.status == "succeeded", run
        return run.frame.drop("N").rows()

    return derive_rows


@pytest.fixture
def derive_values(run_rules):
    def derive_values(formula, type="str", **columns):
        run = run_rules([{"name": "V", "type": type, "derivation": formula}], "V", **columns)
        assert run.status == "succeeded", run
        return run.frame["V"].to_list()

    return derive_values
