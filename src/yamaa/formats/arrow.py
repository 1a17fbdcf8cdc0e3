"""Convert Arrow and pandas columns to Polars, where the conversion of Polars would fail or change a value."""

from datetime import UTC, date, datetime
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from yamaa.kernels.dtypes import FIXED_OFFSET_ZONE

_CONVERSION_ERRORS = (pa.ArrowException, pl.exceptions.PolarsError, TypeError, ValueError, OverflowError)


def convert_arrow_column(column: Any, use_clock_time: bool) -> pl.Series:
    """A column that cannot be converted has dtype Object.

    Polars lacks zones such as +05:30. A timestamp in one gets `FIXED_OFFSET_ZONE`, and keeps its clock time if
    `use_clock_time` is true, or else its instant.
    """
    try:
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_date64(column.type):
            column = column.cast(pa.date32())
        elif pa.types.is_timestamp(column.type) and not _is_supported_zone(column.type.tz):
            column = pc.local_timestamp(column) if use_clock_time else column
            column = column.cast(pa.timestamp(column.type.unit, FIXED_OFFSET_ZONE))
        elif pa.types.is_decimal(column.type) and column.type.precision > 38:  # the limit of Polars
            column = column.cast(pa.string())
        elif isinstance(column.type, pa.BaseExtensionType) or _is_composite(column.type):
            return _make_unsupported_column(len(column))
        return pl.Series(column)
    except _CONVERSION_ERRORS:
        return _make_unsupported_column(len(column))


def convert_pandas_column(column: Any, use_clock_time: bool) -> pl.Series:
    column = column.copy()  # Arrow and Polars share the memory of NumPy, which the caller may modify later.
    if column.dtype == object:
        values = column.where(column.notna(), None).tolist()
        classes = {*map(type, values)}
        if any(issubclass(each, datetime) for each in classes):
            if date in classes:  # Arrow would truncate the datetimes
                return _make_unsupported_column(len(column))
            # Arrow would convert each value to the zone of the first.
            if use_clock_time and any(getattr(value, "tzinfo", None) for value in values):
                column = [value.replace(tzinfo=UTC) if isinstance(value, datetime) else value for value in values]
    try:
        return convert_arrow_column(pa.array(column, from_pandas=True), use_clock_time)
    except _CONVERSION_ERRORS:
        return _make_unsupported_column(len(column))


def _is_composite(arrow_type: Any) -> bool:
    return bool(pa.types.is_nested(arrow_type) or pa.types.is_interval(arrow_type))


def _is_supported_zone(zone: str | None) -> bool:
    try:
        pl.Series(dtype=pl.Datetime()).dt.replace_time_zone(zone)
    except pl.exceptions.ComputeError:
        return False
    return True


def _make_unsupported_column(length: int) -> pl.Series:
    return pl.Series([None] * length, dtype=pl.Object)
