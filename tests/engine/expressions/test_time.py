from datetime import date, datetime, time

import polars as pl
import pytest

import yamaa
from tests.kit import derive_column, get_conditions, run_derivation, write_files

TIMES = [time(8, 30), None, time(0, 0), time(23, 59, 59)]


@pytest.mark.parametrize(
    ("derivation", "dtype", "expected"),
    [
        ("T", "str", ["08:30:00", None, "00:00:00", "23:59:59"]),
        ("{flag: \"T >= TIME '08:30'\"}", "str", ["Y", None, None, "Y"]),
        ("{flag: \"T IN (TIME '00:00', TIME '08:30:01')\"}", "str", [None, None, "Y", None]),
        ("{least: [T, \"TIME '08:00'\"]}", "time", [time(8), time(8), time(0), time(8)]),
        ("{first_available: {sources: [T], missing: '12:00'}}", "time", [TIMES[0], time(12), *TIMES[2:]]),
        ("{row_number: {window: {order_by: [T]}}}", "int", [3, 1, 2, 4]),
        ('{aggregate: {expr: "MAX(T)", group_by: [G]}}', "time", [TIMES[3]] * 4),
    ],
)
def test_a_time_compares_orders_and_converts(derivation, dtype, expected):
    assert derive_column(derivation, dtype, T=TIMES, G=[1] * 4) == expected


def test_to_time_drops_the_date():
    timestamps = [datetime(1969, 12, 31, 23, 59, 59), datetime.min, None]
    assert derive_column("{to_time: {source: M}}", "time", M=timestamps) == [time(23, 59, 59), time(0), None]


@pytest.mark.parametrize(
    ("derivation", "dtype", "condition"),
    [
        ("T", "int", "conversion_failed"),
        ("T", "datetime", "conversion_failed"),
        ("M", "time", "conversion_failed"),
        ("{flag: \"T = '08:30'\"}", "str", "incompatible_input_type"),
        ("{flag: T < M}", "str", "incompatible_input_type"),
        ("{flag: \"T = TIME '24:00'\"}", "str", "invalid_expression"),
        ("{to_time: {source: E}}", "time", "incompatible_input_type"),
    ],
)
def test_a_time_mixes_with_no_other_type(derivation, dtype, condition):
    run = run_derivation(derivation, dtype, T=[time(8)], M=[datetime.min], E=[date.min])
    assert get_conditions(run) == [condition]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json", "xpt", "xlsx"])
def test_a_time_survives_each_format(tmp_path, suffix):
    def build(source, target, **options):
        text = f"""
            domain: X
            keys: [N]
            input: {{A: {{path: {source}, types: {{N: int, T: time}}}}}}
            output: {{path: {target}, columns: [N, T]}}
            columns:
            - {{name: N, type: int, derivation: A.N}}
            - {{name: T, type: time, derivation: A.T}}
        """
        run = yamaa.spec(write_files(tmp_path, {"spec.yaml": text})).run(**options)
        run.save()
        return run.frame["T"].to_list()

    assert build("a.parquet", f"b.{suffix}", inputs={"A": pl.DataFrame({"N": range(4), "T": TIMES})}) == TIMES
    assert build(f"b.{suffix}", "c.csv") == TIMES
