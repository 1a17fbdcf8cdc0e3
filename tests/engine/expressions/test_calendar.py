"""Calendar arithmetic and ISO 8601 text, against edge cases and row-by-row oracles."""

from calendar import monthrange
from datetime import date, datetime, timedelta
from itertools import count, product
from random import Random

import pytest

from tests.kit import derive_column, get_conditions, run_derivation


def add_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def format_calendar_duration(start, end):
    if end < start:
        return "-" + format_calendar_duration(end, start)
    months = next(n for n in count() if add_months(start, n + 1) > end)
    amounts = {"Y": months // 12, "M": months % 12, "D": (end - add_months(start, months)).days}
    return "P" + ("".join(f"{amount}{unit}" for unit, amount in amounts.items() if amount) or "0D")


def draw_dates(seed):
    """Dates around the ends of months."""
    random = Random(seed)
    return [date(random.randint(2023, 2025), random.randint(1, 12), 1) - timedelta(n % 5) for n in range(300)]


def test_calendar_duration_agrees_with_the_oracle():
    starts, ends = draw_dates(1), draw_dates(2)
    actual = derive_column(
        "{calendar_duration: {start: A, end: B}}", A=[*starts, None, date.min], B=[*ends, date.max, None]
    )
    assert actual == [*map(format_calendar_duration, starts, ends, strict=True), None, None]


@pytest.mark.parametrize(("unit", "months"), [("month", 1), ("year", 12)])
def test_a_calendar_shift_agrees_with_the_oracle(unit, months):
    dates, amounts = draw_dates(3), range(-150, 150)
    derivation = f"{{shift: {{type: date, source: A, amount: K, unit: {unit}}}}}"
    actual = derive_column(derivation, "date", A=[*dates, None, date.min], K=[*amounts, 1, None])
    assert actual == [*(add_months(day, n * months) for day, n in zip(dates, amounts, strict=True)), None, None]


@pytest.mark.parametrize(
    ("fields", "condition"),
    [
        ("type: date, source: A, amount: 1, unit: month", "conversion_failed"),
        ("type: date, source: A, amount: -9223372036854775807, unit: year", "conversion_failed"),
        ("type: date, source: A, amount: 1, unit: day", "value_not_permitted"),
        ("type: date, source: A, amount: 1.5, unit: year", "incompatible_input_type"),
        ("type: date, source: A, amount: 1", "missing_required_field"),
        ("type: date, source: A, days: 1, unit: month", "unknown_field"),
        ("type: datetime, source: M, amount: 1, unit: month", "value_not_permitted"),
    ],
)
def test_an_invalid_shift_fails(fields, condition):
    run = run_derivation(f"{{shift: {{{fields}}}}}", A=[date.max], M=[datetime.min])
    assert get_conditions(run) == [condition]


def test_placeholders_agree_with_the_oracle():
    def join_parts(parts):
        last = max((index for index, part in enumerate(parts) if part), default=-1)
        return "".join(a + (b or "-") for a, b in zip(["", *"--T::"], parts[: last + 1], strict=False)) or None

    rows = list(product(*([part, None] for part in ["2024", "02", "29", "08", "30", "00"])))
    derivation = "{dtc: {year: A, month: B, day: C, hour: E, minute: F, second: G, placeholders: true}}"
    columns = dict(zip("ABCEFG", map(list, zip(*rows, strict=True)), strict=True))
    assert derive_column(derivation, **columns) == list(map(join_parts, rows))


def test_only_placeholders_read_a_part_after_a_missing_one():
    derivation = "{dtc: {year: 2025, month: M, day: 'MOD(32, K)', invalid: bad, placeholders: %s}}"
    assert derive_column(derivation % "false", M=[None, None], K=[0, 33]) == ["2025", "2025"]
    assert derive_column(derivation % "true", M=[None], K=[33]) == ["bad"]


def test_to_date_gives_the_date_as_written_before_a_fraction_or_zone():
    times = ["10:30:15.250", "23:30-05:00", "10Z", "10:30:15,5+01:00", "-:30Z"]
    actual = derive_column("{to_date: {source: S}}", "date", S=[f"2025-03-16T{time}" for time in times])
    assert actual == [date(2025, 3, 16)] * len(times)


@pytest.mark.parametrize("suffix", ["Z", "+01:00", "TZ", "T10:30.5", "T10:30:15.", "T10:30+1", "T10:30+25:00", "T10ZZ"])
def test_a_misplaced_fraction_or_zone_is_invalid(suffix):
    run = run_derivation("{to_date: {source: S}}", "date", S=[f"2025-03-16{suffix}"])
    assert get_conditions(run) == ["invalid_date_text"]


def test_a_datetime_imputed_from_a_date_keeps_its_precision():
    partial = "{impute: {type: date, source: S, day: last}}"
    imputed = f"{{impute: {{type: datetime, source: {partial}, time: last, not_after: M}}}}"
    columns = {"S": ["2025-03", "2025-03-04", None], "M": [datetime(2025, 3, 4, 9)] * 3}
    assert derive_column(imputed, **columns) == ["2025-03-31T23:59:59", "2025-03-04T09:00:00", None]
    assert derive_column(f"{{precision: {{type: datetime, source: {imputed}}}}}", **columns) == ["month", "day", None]


@pytest.mark.parametrize(
    ("fields", "cases"),
    [
        ("unit: hour", {1.1: "PT1H6M", 1 / 3: "PT20M", -0.25: "-PT15M", -1e-12: "PT0S", 26.0: "P1DT2H", None: None}),
        ("unit: hour, decimals: 13", {1.1: "PT1H6M0.0000000000005S"}),
        ("unit: second, decimals: 0", {90.5: "PT1M31S", 59.5: "PT1M", 10.0: "PT10S"}),
        ("unit: second, decimals: 999999999", {10.5: "PT10.5S"}),
    ],
)
def test_duration_text_rounds_the_seconds_before_it_splits_them(fields, cases):
    assert derive_column(f"{{duration_text: {{source: X, {fields}}}}}", X=list(cases)) == list(cases.values())


@pytest.mark.parametrize(
    ("derivation", "hint"),
    [
        ("{study_day: {source: S, reference: A}}", "{to_date: {source: S}}"),
        ("{diff: {type: datetime, start: A, end: M, unit: day}}", "{impute: {type: datetime, source: A, time: first}}"),
        ("{calendar_duration: {start: A, end: M}}", "{to_date: {source: M}}"),
    ],
)
def test_a_type_error_names_the_conversion(derivation, hint):
    (error,) = run_derivation(derivation, S=["2025"], A=[date.min], M=[datetime.min]).errors
    assert hint in error.hint
