"""Convert counts since 1970-01-01, the epoch of Polars, to dates and datetimes, and seconds to times."""

import polars as pl

from yamaa.kernels.dtypes import DTYPES, FIRST_DAY, LAST_DAY
from yamaa.kernels.series import set_null_where
from yamaa.types import Type

DAY_SECONDS = 86_400
_SECOND_NANOSECONDS = 10**9


def convert_epoch_days(days: pl.Series) -> pl.Series:
    """Return dates. A value outside the years 1 to 9999 becomes missing."""
    return _keep_supported_years(days, 1).cast(DTYPES[Type.DATE])


def convert_epoch_seconds(seconds: pl.Series) -> pl.Series:
    """Return datetimes. A value outside the years 1 to 9999 becomes missing."""
    return (_keep_supported_years(seconds, DAY_SECONDS) * 1_000_000).cast(DTYPES[Type.DATETIME])


def convert_day_seconds(seconds: pl.Series) -> pl.Series:
    """Return the times that are `seconds` after midnight. A value outside 0 to 86399 becomes missing."""
    seconds = seconds.cast(pl.Int64)
    return (set_null_where(seconds, (seconds < 0) | (seconds >= DAY_SECONDS)) * _SECOND_NANOSECONDS).cast(
        DTYPES[Type.TIME]
    )


def to_day_seconds(times: pl.Series) -> pl.Series:
    """Return the whole seconds after midnight of `times`."""
    return times.to_physical() // _SECOND_NANOSECONDS


def _keep_supported_years(counts: pl.Series, units_per_day: int) -> pl.Series:
    counts = counts if counts.dtype == pl.Int32 and units_per_day == 1 else counts.cast(pl.Int64)
    return set_null_where(counts, (counts < FIRST_DAY * units_per_day) | (counts >= (LAST_DAY + 1) * units_per_day))
