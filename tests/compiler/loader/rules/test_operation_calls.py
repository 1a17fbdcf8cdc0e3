"""Operations called as formula functions, and intervals added to dates."""

# ruff: noqa: E501

import json
import random
from datetime import date, datetime, timedelta

import pytest
from kit import derive_column, get_conditions, run_derivation

from yamaa.compiler.loader.rules.operation_calls import get_positional_fields
from yamaa.compiler.model.ops import OPERATIONS

COLUMNS = {
    "S": ["2024-03-01", "2024-02", None],
    "T": ["WEEK 2", "it's", None],
    "X": [18.0, 65.0, None],
    "D": [date(2024, 1, 31), date(2024, 3, 2), None],
    "DT": [datetime(2024, 1, 31, 23, 30), datetime(2024, 3, 2), None],
}


@pytest.mark.parametrize(
    ("call", "long_form"),
    [
        ("study_day(to_date(S), D)", "{study_day: {source: {to_date: {source: S}}, reference: D}}"),
        ("STUDY_DAY(reference = D, source = TO_DATE(DT))", "{study_day: {source: {to_date: {source: DT}}, reference: D}}"),
        ("diff(D, to_date(S), day, closed = both)", "{diff: {type: date, start: D, end: {to_date: {source: S}}, unit: day, closed: both}}"),
        ("impute(S, month = 1, day = 'last')", "{impute: {type: date, source: S, month: 1, day: last}}"),
        ("impute(S, day = 15, time = first, type = datetime)", "{impute: {type: datetime, source: S, day: 15, time: first}}"),
        ("cut(X, [18.5, 65], ['<18', '1, 2', '65'], missing = 'none')", "{cut: {source: X, breaks: [18.5, 65], labels: ['<18', '1, 2', '65'], missing: none}}"),
        ("mapping(T, {'WEEK 2': 2, 'it''s': '03'}, missing = NULL)", "{mapping: {source: T, dict: {WEEK 2: 2, \"it's\": '03'}, missing: null}}"),
        ("mapping(X, {18: 'a'}, unmapped = 'b')", "{mapping: {source: X, dict: {18: a}, unmapped: b}}"),
        ("flag(X = 18, false_value = 'N', missing = 'U')", "{flag: {condition: X = 18, false_value: N, missing: U}}"),
        ("flag(str_contains(T, '[)(]|W'))", "{flag: \"str_contains(T, '[)(]|W')\"}"),
        ("case(X > 20, 'old', X > 1, T, 'none')", "{case: [{when: X > 20, then: \"'old'\"}, {when: X > 1, then: T}, {otherwise: \"'none'\"}]}"),
        ("case(X > 20, 1)", "{case: [{when: X > 20, then: 1}]}"),
        (r"str_extract(T, 'K (\d+)', 1, no_match = NULL)", r"{str_extract: {source: T, pattern: 'K (\d+)', group: 1, no_match: null}}"),
        ("str_template('{T}: {S}', missing = NULL)", "{str_template: {template: '{T}: {S}', missing: null}}"),
        ("str_template(T, ': ', S, missing = NULL)", "{str_template: {template: '{T}: {S}', missing: null}}"),
        ("first_available(T, S, missing = 'none')", "{first_available: {sources: [T, S], missing: none}}"),
        ("row_number(order_by = [X DESC], filter = X > 0)", "{row_number: {window: {order_by: [{variable: X, direction: desc}], filter: X > 0}}}"),
        ("rank(order_by = [X NULLS LAST, T DESC nulls first])", "{rank: {window: {order_by: [{variable: X, nulls: last}, {variable: T, direction: desc, nulls: first}]}}}"),
        ("row_value(T, -1, order_by = N)", "{row_value: {source: T, offset: -1, window: {order_by: [N]}}}"),
        ("aggregate(to_epoch_day(MAX(D)), group_by = [N])", "{to_epoch_day: {source: {aggregate: {expr: MAX(D), group_by: [N]}}}}"),
    ],
)  # fmt: skip
def test_a_call_equals_its_long_form(call, long_form):
    values = derive_column(json.dumps(call), **COLUMNS)
    assert values == derive_column(long_form, **COLUMNS)
    assert any(values)


def test_the_positional_order_starts_with_the_required_fields():
    assert get_positional_fields(OPERATIONS["diff"])[:3] == ["start", "end", "unit"]
    assert get_positional_fields(OPERATIONS["row_value"]) == ["source", "offset", "window"]


@pytest.mark.parametrize(
    ("formula", "condition", "marked"),
    [
        ("study_day(D)", "invalid_call", "study_day(D)"),
        ("study_day(D, D, D)", "invalid_call", "D"),
        ("study_day(D, source = D)", "invalid_call", "source"),
        ("study_day(reference = D, D)", "invalid_call", "D"),
        ("flag(X > 1, flase_value = 'N')", "invalid_call", "flase_value"),
        ("flag(X > 1, true_value = T)", "invalid_call", "T"),
        ("mapping(T, 'codes.yaml')", "invalid_call", "'codes.yaml'"),
        ("row_number(window = W, order_by = N)", "invalid_call", "row_number(window = W, order_by = N)"),
        ("study_day(S, D)", "incompatible_input_type", "S"),
        ("study_day(to_date(NOPE), D)", "unknown_field", "NOPE"),
        ("diff(D, D, fortnight)", "value_not_permitted", "fortnight"),
        ("study_dya(D, D)", "prohibited_function", "study_dya(D, D)"),
        ("row_number() OVER (N)", "prohibited_function", "row_number"),
        ("to_date(MAX(S))", "prohibited_function", "MAX"),
        ("to_date(S,)", "invalid_expression", ")"),
        ("to_date([S)", "invalid_expression", ")"),
        ("to_date(S", "invalid_expression", "("),
        ("mapping(T, {A: 1, A: 2})", "invalid_expression", "A"),
        ("mapping(T, {A B: 1})", "invalid_expression", "A"),
        ("flag(to_date(S))", "invalid_expression", "to_date(S)"),
        ("D + 30", "incompatible_input_type", "D"),
        ("X + 30 DAYS", "incompatible_input_type", "X"),
        ("D + 2 HOURS", "value_not_permitted", "D + 2 HOURS"),
        ("D + X DAYS", "incompatible_input_type", "X"),
    ],
)
def test_an_error_marks_its_part_of_the_formula(formula, condition, marked):
    (error,) = run_derivation(json.dumps(formula), **COLUMNS).errors
    location = error.location
    assert (error.condition, location.line_text[location.column - 1 : location.end_column - 1]) == (condition, marked)


def test_deep_nesting_is_refused():
    assert get_conditions(run_derivation("str_length(" * 60 + "T" + ")" * 60, **COLUMNS)) == ["invalid_size"]


def test_a_bare_number_of_days_gets_a_hint():
    assert "+ 30 DAYS" in run_derivation("{flag: D <= D + 30}", **COLUMNS).errors[0].hint


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("D + 30 DAYS", "2024-03-01"),
        ("D - 1 day", "2024-01-30"),
        ("D + 2 WEEKS - (N + 1) * 2 DAYS", "2024-02-10"),
        ("D + 1 MONTH", "2024-02-29"),
        ("D - N YEARS", "2023-01-31"),
        ("D - -1 DAYS", "2024-02-01"),
        ("DT + 0.5 HOURS", "2024-02-01T00:00:00"),
        ("DT - 1 WEEK", "2024-01-24T23:30:00"),
        ("flag(to_date(S) <= D + 30 DAYS)", "Y"),
        ("flag(to_date(S) BETWEEN D - 1 DAY AND D + 29 DAYS)", None),
    ],
)
def test_an_interval_moves_a_date(formula, expected):
    values = derive_column(formula, **COLUMNS)
    assert (values[0], values[2]) == (expected, None)


def test_intervals_agree_with_the_standard_library():
    generator = random.Random(1)
    dates = [date(2000, 1, 1) + timedelta(generator.randrange(20_000)) for _ in range(200)]
    days = [generator.randrange(-800, 800) for _ in dates]
    expected = [each - timedelta(count) + timedelta(weeks=count) for each, count in zip(dates, days, strict=True)]
    assert derive_column("A - K DAYS + K WEEKS", "date", A=dates, K=days) == expected
