"""Finds numbers whose text exceeds a declared width. Only the numbers that arithmetic cannot clear are formatted."""

from collections.abc import Callable

import polars as pl

from yamaa.kernels.casts import to_text
from yamaa.kernels.numbers import divide_exactly, format_decimals
from yamaa.kernels.series import evaluate_on_series, fill_null, replace_where

_EXACT_DIGITS = 15
"""A decimal number of this many digits, and each power of ten up to it, converts to a float and back unchanged."""
_NUMBER = pl.first().cast(pl.Float64)


def exceeds_length(numbers: pl.Series, length: int) -> pl.Series:
    """Return whether the canonical text of each number has more than `length` characters besides the point."""

    def measure(rest: pl.Series) -> pl.Series:
        text = to_text(rest)
        return text.str.len_bytes() - text.str.contains(".", literal=True).cast(pl.UInt32)

    safe_length = min(length, _EXACT_DIGITS)
    fits = _has_integer_width(safe_length)
    if numbers.dtype.is_float():
        integer_width = (_NUMBER.abs() + 0.5).log10().floor().clip(0) + 1 + (_NUMBER < 0)
        decimals = (safe_length - integer_width).clip(0).cast(pl.UInt32)
        fits &= _is_exact_at(pl.lit(pl.Series([10.0**n for n in range(safe_length + 1)])).gather(decimals))
    return _compare_widths(numbers, fits, measure, length)


def exceeds_decimals(numbers: pl.Series, decimals: int) -> pl.Series:
    """Return whether the canonical text of each number has more than `decimals` digits after the point."""

    def measure(rest: pl.Series) -> pl.Series:
        text = to_text(rest)
        return (text.str.len_bytes() - text.str.find(".", literal=True) - 1).fill_null(0)

    return _compare_widths(numbers, _is_exact_at(pl.lit(10.0 ** min(decimals, _EXACT_DIGITS))), measure, decimals)


def exceeds_format(numbers: pl.Series, width: int, decimals: int) -> pl.Series:
    """Return whether each number, written with `decimals` decimals, has more than `width` characters."""
    fits = _has_integer_width(min(width - (decimals + 1 if decimals else 0), _EXACT_DIGITS))
    return _compare_widths(numbers, fits, lambda rest: format_decimals(rest, decimals).str.len_bytes(), width)


def _has_integer_width(width: int) -> pl.Expr:
    """Select numbers whose sign and integer digits fit in `width` characters even if they are rounded up."""
    return _NUMBER.is_between(1 - 10.0 ** (width - 1), 10.0**width - 1, closed="none") & (width > 0)


def _is_exact_at(scale: pl.Expr) -> pl.Expr:
    """Select numbers that are a whole multiple of 1 / `scale`, a power of ten."""
    return divide_exactly((_NUMBER * scale).round(), scale) == _NUMBER


def _compare_widths(
    numbers: pl.Series, fits: pl.Expr, measure: Callable[[pl.Series], pl.Series], limit: int
) -> pl.Series:
    (is_uncertain,) = evaluate_on_series(numbers, ~fits)
    return replace_where(is_uncertain, fill_null(is_uncertain, False), numbers, lambda rest: measure(rest) > limit)
