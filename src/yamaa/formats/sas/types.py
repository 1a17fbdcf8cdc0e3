"""The type mapping of SAS, which stores only text and floating-point numbers."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import polars as pl

from yamaa.formats.epoch import (
    DAY_SECONDS,
    convert_day_seconds,
    convert_epoch_days,
    convert_epoch_seconds,
    to_day_seconds,
)
from yamaa.kernels.casts import cast_floats_to_ints
from yamaa.types import Type, make_type_mapping

SAS_EPOCH_DAYS = 3653
"""The number of days from the SAS epoch, 1960-01-01, to the Polars epoch, 1970-01-01."""
_SAS_EPOCH_SECONDS = SAS_EPOCH_DAYS * DAY_SECONDS


class NumericEncoding(NamedTuple):
    encode: Callable[[pl.Series], pl.Series]
    """Converts values of the column type to SAS numbers."""
    decode: Callable[[pl.Series], pl.Series]
    """Converts SAS numbers to the column type. A number that has no exact value becomes missing."""
    is_out_of_range: Callable[[pl.Series], pl.Series]
    """Returns the mask of the values that XPT cannot store exactly."""


class SasType(NamedTuple):
    numeric_encoding: NumericEncoding | None
    """None for a type that is stored as text."""
    display_format: str = ""
    """The SAS format in a file outside a submission."""


def _convert_to_integers(numbers: pl.Series) -> pl.Series:
    return cast_floats_to_ints(numbers)[0]


def _exceeds_ibm_range(values: pl.Series) -> pl.Series:
    magnitude = values.abs()
    return (magnitude >= 16.0**63) | ((magnitude < 16.0**-65) & (magnitude > 0))


def _precedes_sas_calendar(values: pl.Series) -> pl.Series:
    return values.cast(pl.Date) < date(1582, 1, 1)


_INT_ENCODING = NumericEncoding(
    encode=lambda values: values,
    decode=_convert_to_integers,
    is_out_of_range=lambda values: (values > 2**53) | (values < -(2**53)),
)
_FLOAT_ENCODING = NumericEncoding(
    encode=lambda values: values,
    decode=lambda numbers: numbers,
    is_out_of_range=_exceeds_ibm_range,
)
_DATE_ENCODING = NumericEncoding(
    encode=lambda values: values.to_physical() + SAS_EPOCH_DAYS,
    decode=lambda numbers: convert_epoch_days(_convert_to_integers(numbers) - SAS_EPOCH_DAYS),
    is_out_of_range=_precedes_sas_calendar,
)
_DATETIME_ENCODING = NumericEncoding(
    encode=lambda values: values.dt.epoch("s") + _SAS_EPOCH_SECONDS,
    decode=lambda numbers: convert_epoch_seconds(_convert_to_integers(numbers) - _SAS_EPOCH_SECONDS),
    is_out_of_range=_precedes_sas_calendar,
)
_TIME_ENCODING = NumericEncoding(
    encode=to_day_seconds,
    decode=lambda numbers: convert_day_seconds(_convert_to_integers(numbers)),
    is_out_of_range=lambda values: values.is_null() & False,
)

SAS_TYPES = make_type_mapping(
    {
        Type.STR: SasType(None),
        Type.INT: SasType(_INT_ENCODING),
        Type.FLOAT: SasType(_FLOAT_ENCODING),
        Type.DATE: SasType(_DATE_ENCODING, "DATE9."),
        Type.DATETIME: SasType(_DATETIME_ENCODING, "DATETIME20."),
        Type.TIME: SasType(_TIME_ENCODING, "TIME8."),
    }
)
