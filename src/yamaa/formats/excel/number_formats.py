"""Convert a stored number to text by its number format. A format never rounds a value or hides a part of it."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from yamaa.formats.epoch import DAY_SECONDS
from yamaa.types import Type

BUILT_IN_FORMATS = {
    **dict.fromkeys([9, 10, 67, 68], "0%"),
    # 34, 35, 52, 53, 55 and 56 are times in some East Asian locales. A value below 1 is a time under any date format.
    **dict.fromkeys([14, 15, 16, *range(27, 32), *range(34, 37), *range(50, 59), 71, 72, 73, 81], "yyyy-mm-dd"),
    **dict.fromkeys([17, 74], "mmm-yy"),
    **dict.fromkeys([22, 77], "yyyy-mm-dd hh:mm"),
    **dict.fromkeys([*range(18, 22), 32, 33, 45, 47, 75, 76, 78, 80], "hh:mm"),
    **dict.fromkeys([46, 79], "[h]:mm:ss"),
}
"""A format code of the same kind as each built-in `numFmtId`, in any locale."""
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|.', re.IGNORECASE | re.DOTALL)
_ELAPSED_TOKEN = re.compile(r"\[(h+|m+|s+|ช+)\]")
_THAI_LETTERS = str.maketrans("วดปชนท", "dmyhms")
_EPOCHS = {False: datetime(1899, 12, 30), True: datetime(1904, 1, 1)}
_LEAP_DAY_SERIAL = 60
"""Excel's 1900 date system counts a 29 February 1900, which did not exist."""


class FormatKind(Enum):
    NUMBER = auto()
    PERCENT = auto()
    IDENTIFIER = auto()
    YEAR = auto()
    MONTH = auto()
    DATE = auto()
    DATETIME = auto()
    TIME = auto()
    ELAPSED = auto()


_NUMERIC_KINDS = (FormatKind.NUMBER, FormatKind.PERCENT, FormatKind.IDENTIFIER)
_CALENDAR_KINDS = (FormatKind.YEAR, FormatKind.MONTH, FormatKind.DATE)


class NumberFormat(NamedTuple):
    kind: FormatKind = FormatKind.NUMBER
    tokens: tuple[str, ...] = ()
    """For an identifier: its digit placeholders and literals."""


@cache
def parse_number_format(code: str) -> NumberFormat:
    """Classify the first section of the format `code`, which applies to positive numbers."""
    tokens = _TOKEN.findall(code)
    tokens = tokens[: [*tokens, ";"].index(";")]
    symbols = "".join(token for token in tokens if len(token) == 1).lower().translate(_THAI_LETTERS)
    if any(_ELAPSED_TOKEN.fullmatch(token.lower()) for token in tokens):
        return NumberFormat(FormatKind.ELAPSED)
    if re.search("[0#?]", re.sub(r"s[.,]0+", "s", symbols)):
        if "%" in symbols:
            return NumberFormat(FormatKind.PERCENT)
        is_padded_or_prefixed = "00" in symbols or re.match(r'["\\]?[^\W\d_]', code) or re.search("[0#]-[0#]", symbols)
        if is_padded_or_prefixed and not re.search(r"[.,?]|e[+-]", symbols):
            return NumberFormat(FormatKind.IDENTIFIER, tuple(token for token in tokens if token[0] not in "[_*"))
        return NumberFormat()
    has_year, has_day = re.search("[yeb]", symbols), "d" in symbols
    if re.search("[hs]", symbols):
        return NumberFormat(FormatKind.DATETIME if has_year or has_day else FormatKind.TIME)
    if has_year and not has_day:
        return NumberFormat(FormatKind.MONTH if "m" in symbols else FormatKind.YEAR)
    return NumberFormat(FormatKind.DATE if has_day or "m" in symbols else FormatKind.NUMBER)


def format_number(stored: str, number_format: NumberFormat, field_type: Type, uses_1904_epoch: bool) -> str:
    """Return the text of a numeric cell, to be parsed as `field_type`."""
    number, kind = float(stored), number_format.kind
    if kind not in _NUMERIC_KINDS:
        with suppress(OverflowError, ValueError):  # Excel shows ##### for a number that is no date
            return _format_serial(number, kind, field_type, uses_1904_epoch)
    # Excel shows 15 significant digits. An integer keeps all of them, as it may be an identifier from another program.
    is_exact = field_type is Type.FLOAT or number.is_integer()
    text = stored if stored.isdecimal() else repr(number).removesuffix(".0") if is_exact else f"{number:.15g}"
    text = f"{Decimal(text):f}" if "e" in text else text
    if kind is FormatKind.PERCENT and field_type is Type.STR:
        return f"{Decimal(text).scaleb(2):f}%"
    if kind is FormatKind.IDENTIFIER and field_type not in Type.NUMBER and text.isdecimal():
        return _format_identifier(text, number_format.tokens)
    return text


def format_iso_cell(stored: str, number_format: NumberFormat, field_type: Type) -> str:
    """Return the text of a cell of the type `d`, as for the serial number of the same date and time."""
    with suppress(OverflowError, ValueError):
        if re.match(r"T?\d\d:", stored):
            timestamp = datetime.combine(_EPOCHS[False], time.fromisoformat(stored))
        else:
            timestamp = datetime.fromisoformat(stored)
        days = (timestamp.replace(tzinfo=None) - _EPOCHS[False]) / timedelta(1)
        kind, seconds = number_format.kind, round(days * DAY_SECONDS)
        if kind is FormatKind.ELAPSED or 0 <= days < 1:
            return _format_duration(seconds)
        return _format_timestamp(_EPOCHS[False] + timedelta(seconds=seconds), kind, field_type)
    return stored


def _format_serial(serial: float, kind: FormatKind, field_type: Type, uses_1904_epoch: bool) -> str:
    seconds = round(serial * DAY_SECONDS)
    is_duration = abs(serial) <= _LEAP_DAY_SERIAL if kind is FormatKind.TIME else 0 <= serial < (not uses_1904_epoch)
    if kind is FormatKind.ELAPSED or is_duration:
        return _format_duration(seconds)
    if not uses_1904_epoch and serial < _LEAP_DAY_SERIAL + 1:
        if not 0 <= serial < _LEAP_DAY_SERIAL:
            raise ValueError(f"{serial} is not a date")
        seconds += DAY_SECONDS
    return _format_timestamp(_EPOCHS[uses_1904_epoch] + timedelta(seconds=seconds), kind, field_type)


def _format_duration(seconds: int) -> str:
    minutes, second = divmod(abs(seconds), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def _format_timestamp(timestamp: datetime, kind: FormatKind, field_type: Type) -> str:
    """Omit what the format does not show, if `field_type` has no such part or Excel filled it in."""
    text = timestamp.isoformat()
    if field_type is Type.DATE and kind in _CALENDAR_KINDS:
        return text[:10]
    if field_type is Type.TIME and kind is FormatKind.TIME:
        return text[11:]
    if field_type is Type.DATETIME or kind in (FormatKind.DATETIME, FormatKind.TIME):
        return text
    # Excel stores the entry "Jan 2024" as 1 January, with a format that shows no day.
    defaults = {FormatKind.YEAR: "-01-01T00:00:00", FormatKind.MONTH: "-01T00:00:00"}.get(kind, "")
    return text.removesuffix(defaults).removesuffix("T00:00:00")


def _format_identifier(digits: str, tokens: tuple[str, ...]) -> str:
    """Fill the placeholders from the right. The leftmost one takes all remaining digits."""
    pieces, placeholder_count = [], tokens.count("0") + tokens.count("#")
    for token in reversed(tokens):
        if token in ("0", "#"):
            placeholder_count -= 1
            taken, digits = (digits[-1:], digits[:-1]) if placeholder_count else (digits, "")
            pieces.append(taken or token.strip("#"))
        else:
            pieces.append(token[1:] if token[0] == "\\" else token.strip('"'))
    return "".join(reversed(pieces)).strip()
