"""Division and rounding that give the language's results to the last bit."""

__lazy_modules__ = ["decimal"]

import sys
from decimal import Decimal
from functools import partial

import polars as pl

from yamaa.kernels.distinct import map_in_python
from yamaa.kernels.series import clear_zero_signs, evaluate_on_series, fill_null, replace_where

_TOLERANCE_BITS = 26
_MAX_TIE_DIGITS = 15  # decimals of up to 15 significant digits parse to distinct floats
EXACT_POWERS = 22  # 10^22 is the last power of ten that a float holds
ALL_DIGITS = 1100  # rounding further from the point than this changes nothing more


def divide_exactly(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """True float division."""
    # Polars multiplies by the reciprocal of a constant divisor, so 3 / 10 is not 0.3.
    # Adding a column of zeros forces true division.
    return a.cast(pl.Float64) / (b.cast(pl.Float64) + a.is_null().cast(pl.Float64))


def normalize_floats(x: pl.Expr) -> pl.Expr:
    """Return `x` with null for infinities and NaN, and 0 for -0. The language has none of these."""
    return pl.when(x == 0).then(0.0).when(x.is_finite()).then(x)


def round_half_away(values: pl.Series, digits: int) -> pl.Series:
    """Round `values` to `digits` decimals. Ties, as `_scale_exactly` defines them, round away from zero."""
    values = values.cast(pl.Float64)
    digits = max(-ALL_DIGITS, min(digits, ALL_DIGITS))
    if abs(digits) > EXACT_POWERS:
        return _round_exactly(values, digits)
    units, power = pl.first(), pl.lit(float(10 ** abs(digits)))
    rounded = pl.when(units == 0).then(0.0).otherwise(divide_exactly(units, power) if digits > 0 else units * power)
    approximation, is_inexact = _evaluate_with_sharing(values, _scale_approximately(pl.first(), digits))
    (result,) = evaluate_on_series(approximation, rounded)
    return replace_where(result.alias(values.name), is_inexact, values, lambda rest: _round_exactly(rest, digits))


def round_significant(values: pl.Series, digits: int) -> pl.Series:
    """Round `values` to `digits` significant digits, as `round_half_away` rounds."""
    values = values.cast(pl.Float64)
    powers = pl.Series([float(f"1e{power}") for power in range(-325, 310)])
    x = pl.first()
    estimate = (x.abs().log10().floor() + 325).cast(pl.UInt32, strict=False).fill_null(325)
    # The logarithm can be off by one near a power of ten, so correct it by comparing with the exact powers.
    is_above, is_below = x.abs() >= pl.lit(powers).gather(estimate + 1), x.abs() < pl.lit(powers).gather(estimate)
    (decimals,) = _evaluate_with_sharing(values, [digits + 324 - (estimate.cast(pl.Int64) + is_above - is_below)])
    clipped = decimals.clip(0, EXACT_POWERS)
    scales = powers[(clipped + 325).cast(pl.UInt32)]
    units, is_inexact = _evaluate_with_sharing(values, _round_scaled(x, x.abs() * pl.lit(scales)))
    (result,) = evaluate_on_series(units, divide_exactly(x, pl.lit(scales)))
    is_special = fill_null(is_inexact | (decimals != clipped), False)
    for each in decimals.filter(is_special).unique():
        result = replace_where(
            result, fill_null(is_special & (decimals == each), False), values, partial(round_half_away, digits=each)
        )
    return clear_zero_signs(result)


def format_decimals(values: pl.Series, decimals: int) -> pl.Series:
    """Format `values` with exactly `decimals` decimals, rounded as `round_half_away` rounds."""

    def format_exactly(rest: pl.Series) -> pl.Series:
        return map_in_python(
            rest, lambda value: _format_fixed_point(_scale_exactly(value, decimals), decimals), pl.String()
        )

    if decimals > EXACT_POWERS:
        return format_exactly(values.cast(pl.Float64))
    units, is_inexact = _evaluate_with_sharing(values, scale_to_integers(pl.first(), decimals))
    return replace_where(format_scaled_integers(units, decimals), is_inexact, values.cast(pl.Float64), format_exactly)


def scale_to_integers(x: pl.Expr, decimals: int) -> list[pl.Expr]:
    """Return `x * 10^decimals` rounded to Int64, and a mask of the rows that need exact arithmetic."""
    units, is_inexact = _scale_approximately(x.cast(pl.Float64), decimals)
    return [units.cast(pl.Int64, strict=False), is_inexact]


def format_scaled_integers(units: pl.Series, decimals: int) -> pl.Series:
    unit = pl.lit(_format_fixed_point(1, decimals)).cast(pl.Decimal(38, decimals))
    return units.to_frame().select((pl.first().cast(pl.Decimal(38, 0)) * unit).cast(pl.String)).to_series()


def _evaluate_with_sharing(values: pl.Series, expressions: list[pl.Expr]) -> list[pl.Series]:
    """Like `evaluate_on_series`, but computes each common subexpression once."""
    query = values.to_frame("x").lazy().select(each.alias(f"r{i}") for i, each in enumerate(expressions))
    return query.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none(comm_subexpr_elim=True)).get_columns()


def _scale_approximately(x: pl.Expr, digits: int) -> list[pl.Expr]:
    """Compute `_scale_exactly` in floats, and mark the rows where rounding error could change the result."""
    power = pl.lit(float(10 ** abs(digits)))
    return _round_scaled(x, x.abs() * power if digits >= 0 else divide_exactly(x.abs(), power))


def _round_scaled(x: pl.Expr, scaled: pl.Expr) -> list[pl.Expr]:
    floor = scaled.floor()
    past_tie = scaled - floor - (0.5 - 2.0**-_TOLERANCE_BITS)
    units = (floor + (past_tie >= 0).cast(pl.Float64)) * x.sign()
    return [units, (past_tie.abs() <= scaled * 2.0**-52) | scaled.is_infinite()]


def _scale_exactly(value: float, digits: int) -> int:
    """`floor(|value| * 10^digits + 1/2 + 2^-26)` in exact arithmetic, signed as `value`.

    The normal float that a decimal tie of at most 15 significant digits parses to also rounds away from zero.
    """
    numerator, denominator = abs(value).as_integer_ratio()
    numerator, denominator = numerator * 10 ** max(digits, 0), denominator * 10 ** max(-digits, 0)
    one = 1 << _TOLERANCE_BITS
    units: int = (numerator * one + denominator * (one // 2 + 1)) // (denominator * one)
    next_tie = units * 10 + 5
    if next_tie < 10**_MAX_TIE_DIGITS and float(f"{next_tie}e{-digits - 1}") == abs(value) >= sys.float_info.min:
        units += 1
    return -units if value < 0 else units


def _round_exactly(values: pl.Series, digits: int) -> pl.Series:
    def round_value(value: float) -> float | None:
        try:
            return float(_scale_exactly(value, digits) * 10 ** max(-digits, 0) / 10 ** max(digits, 0))
        except OverflowError:
            return None

    return map_in_python(values, round_value, pl.Float64())


def _format_fixed_point(units: int, decimals: int) -> str:
    return format(Decimal((units < 0, Decimal(units).as_tuple().digits, -decimals)), "f")
