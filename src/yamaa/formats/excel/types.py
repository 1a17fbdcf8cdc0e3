"""The type mapping of Excel output. The reader returns text, which `TEXT_TYPES` maps."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from yamaa.formats.epoch import DAY_SECONDS, to_day_seconds
from yamaa.kernels.series import set_null_where
from yamaa.types import Type, make_type_mapping

_EXCEL_EPOCH_DAYS = 25_569
"""The serial number of 1970-01-01."""
_FIRST_UNAMBIGUOUS_SERIAL = 61
"""1900-03-01. Excel counts a nonexistent 1900-02-29, so programs disagree about earlier serial numbers."""
_MAX_EXACT_INTEGER = 10**15 - 1


class ExcelType(NamedTuple):
    to_number: Callable[[pl.Series], pl.Series]
    """Returns the numeric value of each cell. Where the result is missing, the value is written as text."""
    number_format: str = ""


def _keep_exact_integers(values: pl.Series) -> pl.Series:
    return set_null_where(values, ~values.is_between(-_MAX_EXACT_INTEGER, _MAX_EXACT_INTEGER))


def _convert_to_serials(values: pl.Series) -> pl.Series:
    serials = values.dt.epoch("s") / DAY_SECONDS + _EXCEL_EPOCH_DAYS
    return set_null_where(serials, serials < _FIRST_UNAMBIGUOUS_SERIAL)


EXCEL_TYPES = make_type_mapping(
    {
        Type.STR: ExcelType(lambda values: pl.Series(dtype=pl.Int64).clear(len(values))),
        Type.INT: ExcelType(_keep_exact_integers),
        Type.FLOAT: ExcelType(lambda values: values),
        Type.DATE: ExcelType(_convert_to_serials, "yyyy-mm-dd"),
        Type.DATETIME: ExcelType(_convert_to_serials, "yyyy-mm-dd hh:mm:ss"),
        Type.TIME: ExcelType(lambda values: to_day_seconds(values) / DAY_SECONDS, "hh:mm:ss"),
    }
)
