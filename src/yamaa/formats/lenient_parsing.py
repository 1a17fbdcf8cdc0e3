"""The type mapping of text cells: rewrite common notations of numbers and dates in the notation of `parse_text`."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from yamaa.kernels.series import set_null_where
from yamaa.types import Type, make_type_mapping

_MISSING_MARKERS = ["", "NA", "."]
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: f"{number:02}" for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)
}
_TIME_PATTERN = r"(?<hour>[0-9]{1,2})(?<rest>:[0-9]{2}(?::[0-9]{2})?)(?:\.0+)?(?:\s?(?<period>[AaPp])[Mm])?"
_GROUPED_NUMBER = r"\A\s*[-+\u2212]?[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}}){tail}\s*\z"
_GROUPING_SPACE = "[ \u00a0\u202f'\u2019]"
_DATE_PATTERNS = (
    r"(?<year>[0-9]{4})[-/.](?<month>[0-9]{1,2})[-/.](?<day>[0-9]{1,2})",
    r"(?<day>[0-9]{1,2})[-/ ]?(?<month>[A-Za-z]{3,9})[-/ ]?(?<year>[0-9]{4})",
    r"(?<month>[A-Za-z]{3,9}) (?<day>[0-9]{1,2}),? (?<year>[0-9]{4})",
)


def remove_digit_grouping(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Remove each thousands separator that cannot be a decimal separator, as in `1,250.5` and `1 250`."""
    tails = {_GROUPING_SPACE: "+(?:[.,][0-9]+)?", ",": r"+\.[0-9]+"} | ({r"\.": "+,[0-9]+"} if decimal_comma else {})
    for separator, tail in tails.items():
        is_grouped = text.str.contains(_GROUPED_NUMBER.format(separator=separator, tail=tail))
        text = text.str.replace_all(separator, "").zip_with(is_grouped, text)
    return text


def normalize_text(text: pl.Series, target_type: Type, decimal_comma: bool) -> pl.Series:
    """Rewrite `text` for `parse_text`. An ambiguous value is left unchanged, so that parsing it fails."""
    text = text.str.strip_chars()
    text = set_null_where(text, text.is_in(_MISSING_MARKERS))
    if decimal_comma and target_type in Type.NUMBER:
        text = text.str.replace(",", ".", literal=True)
    return TEXT_TYPES[target_type].normalize(text)


def _normalize_numbers(text: pl.Series) -> pl.Series:
    """Replace the typographic minus sign."""
    return text.str.replace("\u2212", "-", literal=True)


def _normalize_dates(text: pl.Series) -> pl.Series:
    """Accept a time component only if it is midnight."""
    return _convert_to_iso(
        text, lambda date, time: pl.when(time.is_null() | time.is_in(["00:00", "00:00:00"])).then(date)
    )


def _normalize_datetimes(text: pl.Series) -> pl.Series:
    return _convert_to_iso(text, lambda date, time: date + "T" + time)


def _normalize_times(text: pl.Series) -> pl.Series:
    parts = pl.first().str.extract_groups(rf"\A{_TIME_PATTERN}\z")
    return text.to_frame().select(pl.coalesce(_format_time(parts), pl.first())).to_series()


def _format_time(parts: pl.Expr) -> pl.Expr:
    """Return the ISO 8601 time from the groups of `_TIME_PATTERN`, or null if the hour contradicts AM or PM."""
    hour, period = parts.struct.field("hour").cast(pl.Int64), parts.struct.field("period").str.to_lowercase()
    hour = pl.when(period.is_null()).then(hour).when(hour.is_between(1, 12)).then(hour % 12 + 12 * (period == "p"))
    return hour.cast(pl.String).str.zfill(2) + parts.struct.field("rest")


def _convert_to_iso(text: pl.Series, combine: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> pl.Series:
    """Apply `combine` to the ISO 8601 date and time that the first matching pattern extracts."""
    candidates = []
    for pattern in _DATE_PATTERNS:
        parts = pl.first().str.extract_groups(rf"\A{pattern}(?:[T :] *{_TIME_PATTERN})?\z")
        get_group = parts.struct.field
        month = get_group("month").str.to_lowercase().replace(_MONTH_NUMBERS).str.zfill(2)
        date = pl.concat_str(get_group("year"), month, get_group("day").str.zfill(2), separator="-")
        candidates.append(combine(date, _format_time(parts).fill_null(get_group("rest"))))
    return text.to_frame().select(pl.coalesce(*candidates, pl.first())).to_series()


class TextType(NamedTuple):
    description: str
    """The expected notation, for error messages."""
    normalize: Callable[[pl.Series], pl.Series]


TEXT_TYPES = make_type_mapping(
    {
        Type.STR: TextType("text", lambda text: text),
        Type.INT: TextType("an integer, such as 12", _normalize_numbers),
        Type.FLOAT: TextType("a number, such as 12.5", _normalize_numbers),
        Type.DATE: TextType("a date, such as 2024-01-31", _normalize_dates),
        Type.DATETIME: TextType("a datetime in whole seconds, such as 2024-01-31T08:30:00", _normalize_datetimes),
        Type.TIME: TextType("a time in whole seconds, such as 08:30:00", _normalize_times),
    }
)
