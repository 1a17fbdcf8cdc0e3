"""The keys of the failing rows in the run report."""

import json
from datetime import date, datetime

import polars as pl
import pytest
from kit import write_files

import yamaa


@pytest.mark.parametrize(
    ("column_type", "values", "expected"),
    [
        ("str", ['a"\\', "é\n", "},{"], ['a"\\', "é\n", "},{"]),
        ("int", [3, -1, 2**62], [3, -1, 2**62]),
        ("float", [2.0, 1e-7, 1e22], [2, 1e-7, 10**22]),
        ("date", [date(2020, 1, 2), date(2020, 1, 1), date.min], ["2020-01-02", "2020-01-01", "0001-01-01"]),
        ("datetime", [datetime(2020, 1, 2, 3, 4)] * 3, ["2020-01-02T03:04:00"] * 3),
    ],
)
def test_failing_keys_are_compact_json_with_sorted_members(tmp_path, column_type, values, expected):
    spec = f"""
        domain: X
        keys: [N, K]
        input: {{D: d.csv}}
        output: {{path: x.csv, report: report.csv, columns: [N, K]}}
        columns: [{{name: N, type: int, derivation: D.N}}, {{name: K, type: {column_type}, derivation: D.K}}]
        verifications: [{{assert: {{id: large, require: N > 5, severity: warning}}}}]
    """
    table = pl.DataFrame({"N": [0, 1, 2], "K": values})
    run = yamaa.spec(write_files(tmp_path, {"x.yaml": spec})).run(inputs={"D": table})
    assert run.status == "succeeded", run
    keys = [{"K": value, "N": number} for number, value in enumerate(expected)]
    assert run.report.to_pylist()[-1]["KEYS"] == json.dumps(keys, separators=(",", ":"), ensure_ascii=False)
