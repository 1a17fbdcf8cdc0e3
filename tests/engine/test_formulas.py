from datetime import date

import pytest
from kit import derive_column, get_conditions, run_derivation

from yamaa.kernels.config import ExecutionConfig, use_config

BIG = 2**53


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("1 + 2 * 3 - -4", "11"),
        ("X / 10", "0.3"),
        ("MOD(-7, X)", "-1"),
        ("MOD(-7.5, 2)", "-1.5"),
        ("CEIL(-0.5)", "0"),
        ("-0.0 + 0 * X", "0"),
        ("FLOOR(LOG10(1000))", "3"),
        ("NULL / 0", None),
        ("1e308 * 10 / 100", None),
        ("NULLIF(X, 3.0)", None),
        ("-9223372036854775808 + X", "-9223372036854775805"),
        ("ROUND(2.5)", "3"),
        ("ROUND(1250, -2)", "1300"),
        ("SIGNIF(0.00123456, 3)", "0.00123"),
        ("SIGNIF(999.9999999999999, 15)", "1000"),
        ("SIGNIF(0, 2)", "0"),
        ("COALESCE(NULL, X, 1 / 0)", "3"),
        ("GREATEST(1, X, 2.5, NULL)", "3"),
        ("LEAST('b', 'a')", "a"),
        ("D.X * 2", "6"),
    ],
)
def test_formula(formula, text):
    assert derive_column(f'"{formula}"', X=[3, 3]) == [text, text]


@pytest.mark.parametrize(
    ("predicate", "truth"),
    [
        ("M > 1 AND X > 5", "N"),
        ("M > 1 OR X < 5", "Y"),
        ("NOT M > 1", "U"),
        ("X IN (1, M)", "U"),
        ("X NOT IN (1, 2, 4, 5)", "Y"),
        ("X != 3", "N"),
        ("X BETWEEN 3 AND 3.0", "Y"),
        (f"{BIG + 1} + X - X > {BIG}.0", "Y"),
        ("'a.c' LIKE 'a_c' AND 'abc' NOT LIKE 'a.c'", "Y"),
        ("'5%' LIKE '5!%' ESCAPE '!'", "Y"),
        ("str_contains('٣', '[0-9]|\\\\d')", "N"),
        ("DATE '2024-01-02' < DATE '2024-01-10'", "Y"),
    ],
)
def test_three_valued_logic(predicate, truth):
    flag = f'{{flag: {{condition: "{predicate}", false_value: N, missing: U}}}}'
    assert derive_column(flag, X=[3, 3], M=[None, 1])[0] == truth


@pytest.mark.parametrize(
    ("formula", "condition"),
    [
        ("1 / X", "division_by_zero"),
        ("MOD(1.5, X)", "division_by_zero"),
        ("9223372036854775807 + (X + 1) - 5", "integer_overflow"),
        ("SQRT(X - 1)", "sqrt_of_negative"),
        ("LN(X)", "ln_of_nonpositive"),
        ("POWER(X, -1)", "invalid_power"),
        ("NORM_INV(X)", "invalid_probability"),
    ],
)
def test_a_row_outside_a_domain_stops_the_run_unless_a_case_guards_it(formula, condition):
    assert get_conditions(run_derivation(f'"{formula}"', X=[0])) == [condition]
    assert derive_column(f'{{case: [{{when: X > 0, then: "{formula}"}}, {{otherwise: 7}}]}}', X=[0]) == ["7"]


def test_each_branch_converts_from_its_own_type():
    case = "{case: [{when: N = 1, then: X}, {when: N = 2, then: 7 / 1}, {when: N = 3, then: DT}, {otherwise: \"'x'\"}]}"
    actual = derive_column(case, X=[BIG + 1] * 4, DT=[date(2024, 1, 2)] * 4)
    assert actual == [str(BIG + 1), "7", "2024-01-02", "x"]


def test_operations_nest():
    nested = "{str_pad: {source: {str_case: {source: {first_available: {sources: [A, B]}}, to: upper}}, width: 3}}"
    assert derive_column(nested, A=["é", None], B=["x", "ab"]) == ["  é", " AB"]


def test_mapping_takes_numbers():
    assert derive_column("{mapping: {source: X, dict: {0: Event, 1: Censored}}}", X=[1, 0, None]) == [
        "Censored",
        "Event",
        None,
    ]


def test_the_selected_date_keeps_its_precision():
    imputed = "{impute: {type: date, source: T, month: 1, day: 1}}"
    flag = f"{{imputation_flag: {{part: date, source: {{greatest: {{sources: [{imputed}, DT]}}}}}}}}"
    assert derive_column(flag, T=["2024", "2024-03", "2023"], DT=[date(2024, 1, 1)] * 3) == ["M", "D", None]


@pytest.mark.parametrize("formula", ["A / 10", "A / B", "(A + 1) / 49"])
def test_division_is_exact_on_long_columns(formula):
    dividends = [float(number) for number in range(140_000)]
    expected = [(a + 1) / 49 if "49" in formula else a / 10 for a in dividends]
    assert derive_column(formula, "float", A=dividends, B=[10.0] * len(dividends)) == expected


@pytest.mark.parametrize("largest", [2**31 - 1, 2**31, 3_037_000_499, 3_037_000_500])
def test_an_integer_product_on_long_columns_is_exact_or_fails(largest):
    with use_config(ExecutionConfig(min_parallel_rows=2)):
        run = run_derivation("A * -A", "int", A=[1, None, -largest, largest])
    if largest**2 <= 2**63:
        assert run.frame["V"].to_list() == [-1, None, -(largest**2), -(largest**2)]
    else:
        assert get_conditions(run) == ["integer_overflow"]


def test_a_large_int_compares_exactly_with_a_float_on_dictionaries():
    extremes = "{mapping: {source: S, dict: {a: 9223372036854775807, b: -9223372036854775807, c: 5}}}"
    extra = f"- {{name: A, type: int, derivation: {extremes}}}"
    with use_config(ExecutionConfig(min_dictionary_rows=16)):
        flags = derive_column("{flag: A < F}", extra=extra, S=[*"abc"] * 100, F=[2.0**63] * 2 + [5.0] * 298)
    assert flags == ["Y", "Y", None] + [None, "Y", None] * 99
