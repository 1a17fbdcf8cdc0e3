import math
import random
from fractions import Fraction

import polars as pl
import pytest

from yamaa.kernels.numbers import divide_exactly, format_decimals, normalize_floats, round_half_away, round_significant


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("divisor", [pl.lit(10), pl.lit(10.0), pl.col("ten"), pl.col("ten").max()])
def test_division_by_a_constant_is_exact(engine, divisor):
    frame = pl.LazyFrame({"x": range(1000)}).with_columns(ten=10.0, three=3.0)
    result = frame.select(divide_exactly(pl.col("x"), divisor), divide_exactly(pl.col("three"), divisor)).collect(
        engine=engine
    )
    assert result.rows() == [(x / 10, 0.3) for x in range(1000)]


def test_infinity_and_nan_become_missing():
    frame = pl.DataFrame({"x": [1.0, math.inf, -math.inf, math.nan, None]})
    assert frame.select(normalize_floats(pl.col("x"))).to_series().to_list() == [1.0, None, None, None, None]


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [
        (2.675, 2, "2.68"),
        (-66.835, 2, "-66.84"),
        (1.0049999999, 2, "1.01"),
        (1.004999999, 2, "1.00"),
        (8753033.315, 2, "8753033.32"),
        (8753033.3149999, 2, "8753033.31"),
        (-16777216.005, 2, "-16777216.01"),
        (1e23, 2, "99999999999999991611392.00"),
        (-0.001, 2, "0.00"),
        (-2.5, 0, "-3"),
        (7, 1, "7.0"),
        (2**53 + 1, 0, "9007199254740992"),
        (1e-17, 18, "0.000000000000000010"),
        (0.5, 30, "0.5" + "0" * 29),
        (None, 2, None),
    ],
)
def test_decimal_text_rounds_half_away_from_zero(value, decimals, text):
    assert format_decimals(pl.Series([value, value]), decimals).to_list() == [text, text]


@pytest.mark.parametrize(
    ("value", "digits", "rounded"),
    [
        (-0.4, 0, 0.0),
        (1250, -2, 1300.0),
        (50000000000001504.0, -3, 50000000000002000.0),
        (50000000000001496.0, -3, 50000000000001000.0),
        (1.7e308, -308, None),
        (1.7e308, 5, 1.7e308),
        (0.1, 10**18, 0.1),
        (9.0, -(10**18), 0.0),
    ],
)
def test_rounding_at_its_extremes(value, digits, rounded):
    assert repr(round_half_away(pl.Series([value]), digits).item()) == repr(rounded)


@pytest.mark.parametrize("digits", [-25, -3, 0, 1, 2, 6, 15, 22, 25])
def test_the_float_approximation_agrees_with_exact_arithmetic(digits):
    rng, scale = random.Random(digits), Fraction(10) ** digits
    edge = Fraction(1, 2) - Fraction(1, 2**26)
    near = [float((rng.randrange(10 ** rng.randint(0, 16)) + part) / scale) for part in (edge, Fraction(1, 2)) * 200]
    values = [rng.choice([1, -1]) * x for x in near + [rng.random() * 10 ** rng.randint(-9, 20) for _ in range(400)]]
    shortest = [Fraction(repr(x)) for x in values]
    written = [
        w if (w * scale).denominator == 2 and abs(w) * scale < 10**14 else Fraction(x)
        for x, w in zip(values, shortest, strict=True)
    ]
    exact = [math.floor(abs(x) * scale + 1 - edge) * (1 if x > 0 else -1) / scale for x in written]
    assert round_half_away(pl.Series(values), digits).to_list() == [float(x) for x in exact]
    if digits >= 0:
        texts = format_decimals(pl.Series(values), digits)
        assert [Fraction(text) for text in texts] == exact
        assert {len(text.partition(".")[2]) for text in texts} == {digits}


@pytest.mark.parametrize(
    ("digits", "values", "expected"),
    [
        (1, [0.3], [0.3]),
        (1, [None], [None]),
        (3, [2.675, -999.5, 0.0, 1.234e30, 1.235e-30, 0.09999999999999999], [2.68, -1000, 0, 1.23e30, 1.24e-30, 0.1]),
        (2, [1250, None, 5e-324], [1300, None, 5e-324]),
    ],
)
def test_each_magnitude_is_rounded_to_its_own_significant_digits(digits, values, expected):
    assert round_significant(pl.Series(values, dtype=pl.Float64), digits).to_list() == expected
