"""The language's conversions between text, numbers and dates.

Polars' own casts are looser (`inf`, `2020-1-2`) and stricter (`1.0` as an int) than the language, so
each is guarded by the language's grammar.
"""

from collections.abc import Callable
from functools import partial

import polars as pl

from yamaa.kernels.distinct import apply_to_distinct
from yamaa.kernels.dtypes import DTYPES
from yamaa.kernels.series import clear_zero_signs, find_new_nulls, replace_where, set_null_where
from yamaa.types import MINUTE_PRECISION, NON_FINITE_SPELLINGS, NUMBER_PATTERN, Type, make_type_mapping

_NUMBER = rf"\A{NUMBER_PATTERN}\z"
_DIGITS = r"\A[+-]?[0-9]+\z"
_DATE_PATTERN = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME_PATTERN = r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?"
_DATETIME_PATTERN = f"{_DATE_PATTERN}T{_TIME_PATTERN}"
_TIME_FORMAT = "%H:%M:%S"
_DATETIME_FORMAT = f"%Y-%m-%dT{_TIME_FORMAT}"


def parse_text(text: pl.Series, dtype: Type) -> tuple[pl.Series, pl.Series]:
    """Parse `text` as `dtype`. Return the values, null where parsing failed, and a mask of the failures."""
    return _PARSERS[dtype](text.cast(pl.String))


def get_text_precision(text: pl.Series) -> pl.Series:
    """Return `MINUTE_PRECISION` where the datetime `text` has no seconds, and null, the full precision, elsewhere."""
    lacks_seconds = ~text.cast(pl.String).str.contains("[T :][0-9]{1,2}:[0-9]{2}:[0-9]{2}")
    return set_null_where(lacks_seconds, ~lacks_seconds).cast(pl.Int64) * MINUTE_PRECISION


def cast_floats_to_ints(floats: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return `floats` as Int64, and a mask of the values that have a fraction or do not fit in 64 bits."""
    values = floats.cast(pl.Int64, strict=False)
    failed = values.cast(pl.Float64).ne_missing(floats)
    return set_null_where(values, failed), failed


def to_text(values: pl.Series) -> pl.Series:
    """Format `values` of any column type as the language converts them to `str`."""
    return _FORMATTERS_BY_POLARS_CLASS.get(values.dtype.base_type(), _cast_to_string)(values)


def _cast_to_string(values: pl.Series) -> pl.Series:
    return values.cast(pl.String)


def _parse_temporals(text: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> tuple[pl.Series, pl.Series]:
    values = apply_to_distinct(text, parse)
    return values, find_new_nulls(values, text)


def _parse_floats(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    values = text.cast(pl.Float64, strict=False)
    is_irregular = (~text.str.contains(_NUMBER) | values.is_infinite()).fill_null(False)
    failed = replace_where(is_irregular, is_irregular, text, lambda rest: ~rest.is_in(NON_FINITE_SPELLINGS))
    return set_null_where(clear_zero_signs(values), is_irregular), failed


def _parse_ints(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    values = text.cast(pl.Int64, strict=False)
    is_irregular = find_new_nulls(values, text)
    if not is_irregular.any():
        return values, is_irregular
    row_indices = is_irregular.arg_true()
    rest = text.gather(row_indices)
    floats, malformed = _parse_floats(rest)
    too_long = rest.str.contains(_DIGITS)
    narrowed, fractional = cast_floats_to_ints(set_null_where(floats, too_long))
    return values.scatter(row_indices, narrowed), is_irregular.scatter(row_indices, malformed | too_long | fractional)


def _keep_matching(text: pl.Series, pattern: str) -> pl.Series:
    return set_null_where(text, ~text.str.contains(rf"\A{pattern}\z") | text.str.starts_with("0000"))


def _parse_dates(text: pl.Series) -> pl.Series:
    return _keep_matching(text, _DATE_PATTERN).str.to_date("%Y-%m-%d", strict=False, cache=False)


def _parse_datetimes(text: pl.Series) -> pl.Series:
    with_seconds = (_keep_matching(text, _DATETIME_PATTERN) + ":00").str.head(19)
    return with_seconds.str.to_datetime(_DATETIME_FORMAT, time_unit="us", strict=False, cache=False).cast(
        DTYPES[Type.DATETIME]
    )


def _parse_times(text: pl.Series) -> pl.Series:
    return (
        (_keep_matching(text, _TIME_PATTERN) + ":00").str.head(8).str.to_time(_TIME_FORMAT, strict=False, cache=False)
    )


def _format_floats(values: pl.Series) -> pl.Series:
    """Polars appends `.0` to a whole number, and uses an exponent for a very large or very small one."""
    text, is_whole = values.cast(pl.String), values == values.floor()
    if is_whole.sum() * 8 > len(values):
        text = _strip_zero_fraction(text)
    else:
        text = replace_where(text, is_whole, text, _strip_zero_fraction)
    has_exponent = (values >= 1e16) | (values <= -1e16) | ((values < 1e-5) & (values > -1e-5) & ~is_whole)
    return replace_where(text, has_exponent, text, _expand_exponent)


def _strip_zero_fraction(text: pl.Series) -> pl.Series:
    return text.str.strip_suffix(".0")


def _expand_exponent(text: pl.Series) -> pl.Series:
    """Rewrite `1.5e-7` or `1e+16` in positional notation. All its digits must be on one side of the point."""
    number = pl.first()
    sign = number.str.extract("^(-?)")
    digits = number.str.extract("([0-9.]+)").str.replace(".", "", literal=True)
    power = number.str.extract("e(.*)").cast(pl.Int64)
    small = pl.lit("0.") + digits.str.pad_start(digits.str.len_bytes() + power.abs() - 1, "0")
    large = digits.str.pad_end(power.abs() + 1, "0")
    return text.to_frame().select(sign + pl.when(power < 0).then(small).otherwise(large)).to_series()


_PARSERS: dict[Type, Callable[[pl.Series], tuple[pl.Series, pl.Series]]] = make_type_mapping(
    {
        Type.STR: lambda text: (text, text.is_null() & False),
        Type.INT: _parse_ints,
        Type.FLOAT: _parse_floats,
        Type.DATE: partial(_parse_temporals, parse=_parse_dates),
        Type.DATETIME: partial(_parse_temporals, parse=_parse_datetimes),
        Type.TIME: partial(_parse_temporals, parse=_parse_times),
    }
)
_FORMATTERS: dict[Type, Callable[[pl.Series], pl.Series]] = make_type_mapping(
    {
        Type.STR: _cast_to_string,
        Type.INT: _cast_to_string,
        Type.FLOAT: _format_floats,
        Type.DATE: partial(apply_to_distinct, function=_cast_to_string),
        Type.DATETIME: lambda values: values.dt.to_string(_DATETIME_FORMAT),
        Type.TIME: lambda values: values.dt.to_string(_TIME_FORMAT),
    }
)
_FORMATTERS_BY_POLARS_CLASS = {DTYPES[dtype].base_type(): formatter for dtype, formatter in _FORMATTERS.items()}
