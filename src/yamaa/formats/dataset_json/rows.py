"""Decode the objects, rows and columns of Dataset-JSON with msgspec."""

__lazy_modules__ = ["polars"]

from collections.abc import Sequence
from itertools import chain

import msgspec
import polars as pl

from yamaa.diagnostics import format_count
from yamaa.formats.dataset_json.types import UNQUOTED_DATA_TYPES


class JsonError(Exception):
    """Valid JSON that is not valid Dataset-JSON. `cause` is the diagnostic's context value."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause, self.message = cause, message


class _MemberName:
    """A key that is compared by identity, so that a repeated member is not overwritten."""

    def __init__(self, _type: type, text: str) -> None:
        self.text = text


_OBJECT_DECODER = msgspec.json.Decoder(dict[_MemberName, msgspec.Raw], dec_hook=_MemberName)
_ARRAY_DECODER = msgspec.json.Decoder(tuple[msgspec.Raw, ...])
_STRINGS_DECODER = msgspec.json.Decoder(list[str | None])


def decode_object(text: msgspec.Raw | str) -> dict[str, msgspec.Raw]:
    """Return the JSON text of each member."""
    members = {}
    for name, value in _OBJECT_DECODER.decode(text).items():
        if name.text in members:
            raise JsonError("member", f"has the member {name.text} twice")
        members[name.text] = value
    return members


def split_array(rows: msgspec.Raw) -> tuple[msgspec.Raw, ...]:
    try:
        return _ARRAY_DECODER.decode(rows)
    except msgspec.ValidationError:
        raise JsonError("member", "is not Dataset-JSON 1.1: rows is not an array") from None


def decode_rows(rows: Sequence[msgspec.Raw | str], width: int, record_offset: int) -> list[msgspec.Raw]:
    """Return the JSON text of the values of `rows` in row-major order."""
    decoded: list[tuple[msgspec.Raw, ...]] = []
    try:
        decoded.extend(map(_ARRAY_DECODER.decode, rows))
    except msgspec.DecodeError as error:
        cause = "row_width" if isinstance(error, msgspec.ValidationError) else "malformed"
        raise JsonError(cause, f"record {record_offset + len(decoded) + 1} is not a JSON array: {error}") from None
    if {*map(len, decoded)} - {width}:
        number, row = next(each for each in enumerate(decoded, record_offset + 1) if len(each[1]) != width)
        counts = f"{format_count(len(row), 'value')} for {format_count(width, 'column')}"
        raise JsonError("row_width", f"record {number} has {counts}")
    return [*chain.from_iterable(decoded)]


def decode_column(cells: Sequence[msgspec.Raw], name: str, data_type: str, record_offset: int) -> pl.Series:
    """Return the text of each string or number in `cells`. An empty string is allowed for every `data_type`."""
    is_unquoted = data_type in UNQUOTED_DATA_TYPES
    if not is_unquoted:
        try:
            return pl.Series(_STRINGS_DECODER.decode(b"[%b]" % b",".join(cells)), dtype=pl.String)
        except msgspec.ValidationError:
            pass
    # JSON text has no NUL character.
    text = pl.Series([b"\0".join(cells)]).cast(pl.String).str.split("\0").explode().head(len(cells))
    is_valid = text.str.contains(r'\A(?:[-0-9n]|""\z)' if is_unquoted else r'\A["n]')
    if len(invalid_indices := (~is_valid).arg_true()):
        index = invalid_indices[0]
        message = f"record {record_offset + index + 1}: {name} is {text[index][:60]}, but its dataType is {data_type}"
        raise JsonError("cell", message)
    return text.replace(["null", '""'], None)
