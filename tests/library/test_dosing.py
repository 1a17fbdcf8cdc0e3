"""Dose expansion and the last dose, on their boundaries."""

from datetime import datetime

import polars as pl
import pytest

EX_FIELDS = ["USUBJID", "EXSTDTC", "EXENDTC", "EXDOSFRQ"]


@pytest.fixture
def run_dosing(run_rules):
    """For each of `times`, derive the subject's last dose LDOSEDTM and its number DOSEN within its period."""

    def run_dosing(periods, times, dose_arguments="", last_arguments=""):
        entries = [
            {"use": f"single_doses(DOSES{dose_arguments})"},
            {"use": f"last_dose(LAST, ADTM, DOSES{last_arguments})"},
            {"name": "LDOSEDTM", "type": "str", "derivation": "LAST.DOSEDTM"},
            {"name": "DOSEN", "type": "int", "derivation": "LAST.DOSEN"},
        ]
        ex = pl.DataFrame(periods, dict.fromkeys(EX_FIELDS, pl.String), orient="row")
        times = [time and datetime.fromisoformat(time) for time in times]
        return run_rules(entries, "LDOSEDTM DOSEN", {"EX": ex}, USUBJID=["A"] * len(times), ADTM=times)

    return run_dosing


@pytest.mark.parametrize(
    ("start", "end", "frequency", "expected_time", "expected_count"),
    [
        ("2024-02-28", "2024-02-28", "QD", "2024-02-28T00:00:00", 1),
        ("2024-02-28", "2024-03-01", "QD", "2024-03-01T00:00:00", 3),
        ("2024-02-28T08:00", "2024-03-01", "QD", "2024-03-01T08:00:00", 3),
        ("2024-02-28T08:00", "2024-03-01T07:59", "QD", "2024-02-29T08:00:00", 2),
        ("2024-02-28", "2024-02-29", "BID", "2024-02-29T12:00:00", 4),
        ("2024-01-01", "2024-01-14", "Q2W", "2024-01-01T00:00:00", 1),
        ("2024-01-01", "2024-01-15", "Q2W", "2024-01-15T00:00:00", 2),
        ("2024-01-01T09:30", "2024-01-01", "ONCE", "2024-01-01T09:30:00", 1),
    ],
)
def test_the_last_dose_of_a_period(run_dosing, start, end, frequency, expected_time, expected_count):
    run = run_dosing([("A", start, end, frequency)], ["2025-01-01"])
    assert run.frame.drop("N").rows() == [(expected_time, expected_count)]


@pytest.mark.parametrize(
    ("arguments", "expected"), [("", [None, 1, 1, 2, None]), (", closed = neither", [None, None, 1, 1, None])]
)
def test_a_dose_at_the_same_time(run_dosing, arguments, expected):
    periods = [("A", "2024-01-01T08:00", "2024-01-02", "QD"), ("B", "2023-01-01", "2024-01-02", "QD")]
    times = ["2024-01-01T07:59:59", "2024-01-01T08:00", "2024-01-02T07:59:59", "2024-01-02T08:00", None]
    assert run_dosing(periods, times, last_arguments=arguments).frame["DOSEN"].to_list() == expected


@pytest.mark.parametrize(
    ("start", "end", "frequency"),
    [
        ("2024-01-01", None, "QD"),
        ("2024-01", "2024-01-05", "QD"),
        ("2024-01-05", "2024-01-01", "QD"),
        ("2024-01-01", "2024-01-05", "PRN"),
    ],
)
def test_a_period_with_unknown_doses_stops_the_run_unless_it_is_excluded(run_dosing, start, end, frequency):
    periods = [("A", "2023-01-01", "2023-01-02", "QD"), ("A", start, end, frequency)]
    assert run_dosing(periods, ["2025-01-01"]).status == "failed"
    assert run_dosing(periods, ["2025-01-01"], ", where = EX.EXSTDTC LIKE '2023%'").frame["DOSEN"].to_list() == [2]
