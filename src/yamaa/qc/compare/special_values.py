"""Values that no column type holds, and that a run would read as missing or refuse.

These are infinities, SAS special missing values, fractions of a second and Booleans. Each is compared as canonical
text, in a series beside its column that is null in the other rows. In the column itself it is missing.
"""

import polars as pl

from yamaa.kernels.distinct import apply_to_distinct

_SPECIAL_TEXT = r"\A(?:-?inf|true|false|\.[A-Z_]|(?:[0-9-]{10}T)?[0-9:]{8}\.[0-9]*[1-9])\z"
_WORDS = {"inf": "inf", "+inf": "inf", "infinity": "inf", "-inf": "-inf", "-infinity": "-inf"}
_WORDS |= {"true": "true", "false": "false"}


def find_special_values(values: pl.Series) -> pl.Series | None:
    """Return the canonical text of the special values among the stored `values`, or None if there is none."""
    if values.dtype == pl.Boolean:
        return values.cast(pl.String)
    if values.dtype.is_float():
        is_special = values.is_infinite()
    elif values.dtype in (pl.Datetime, pl.Time):
        is_special = values.dt.nanosecond() != 0
    else:
        return None
    if not is_special.any():
        return None
    special = values.clone().scatter((~is_special).arg_true(), None)
    if values.dtype.is_float():
        return special.cast(pl.String)
    return special.dt.to_string("%T%.9f" if values.dtype == pl.Time else "%FT%T%.9f").str.strip_chars_end("0")


def parse_special_values(text: pl.Series) -> pl.Series:
    """Return the canonical text of each special value that `text` spells as R, pandas or SAS write it."""

    def parse_distinct(distinct: pl.Series) -> pl.Series:
        timestamp = pl.first().str.replace(r"([0-9]) ([0-9])", "${1}T${2}").str.replace(r"(\.[0-9]*?)0*Z?\z", "${1}")
        canonical = pl.first().str.to_lowercase().replace_strict(_WORDS, default=timestamp, return_dtype=pl.String)
        return distinct.to_frame().select(pl.when(canonical.str.contains(_SPECIAL_TEXT)).then(canonical)).to_series()

    return apply_to_distinct(text, parse_distinct)
