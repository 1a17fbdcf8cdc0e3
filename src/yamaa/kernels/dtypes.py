"""The Polars dtype of each type of the language."""

import polars as pl

from yamaa.types import Type, make_type_mapping

DTYPES: dict[Type, pl.DataType] = make_type_mapping(
    {
        Type.NULL: pl.Null(),
        Type.STR: pl.String(),
        Type.INT: pl.Int64(),
        Type.FLOAT: pl.Float64(),
        Type.DATE: pl.Date(),
        Type.DATETIME: pl.Datetime("us"),  # nanoseconds cannot hold the years 1 and 9999
        Type.TIME: pl.Time(),
        Type.BOOL: pl.Boolean(),
    }
)
FIRST_DAY, LAST_DAY = -719_162, 2_932_896
"""0001-01-01 and 9999-12-31, in days since 1970."""
FIXED_OFFSET_ZONE = "Etc/Universal"
"""An alias of UTC that marks the timestamps which had a fixed offset from it."""
PRECISION_SUFFIX = "\0precision"
"""Appended to the name of a datetime field of an input, it names the column that holds each value's precision."""


def get_language_type(dtype: pl.DataType) -> Type:
    """Return the type of the language that `dtype`, a value of `DTYPES`, stores."""
    return next(language_type for language_type, polars_dtype in DTYPES.items() if polars_dtype == dtype)
