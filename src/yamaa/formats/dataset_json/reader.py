"""Read Dataset-JSON 1.1 as JSON, NDJSON or compressed NDJSON.

msgspec validates the syntax and splits each row into raw values. Only the columns that are read are then decoded,
and a number keeps the text that the file has.
"""

__lazy_modules__ = ["gzip", "msgspec", "polars", "yamaa.formats.dataset_json.rows"]

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import IO, Any

import msgspec
import polars as pl

from yamaa.diagnostics import Condition, format_count
from yamaa.formats.dataset_json.rows import JsonError, decode_column, decode_object, decode_rows, split_array
from yamaa.formats.dataset_json.types import DEFAULT_TYPES, get_readable_types
from yamaa.formats.reader import MAX_COMPRESSION_RATIO, MAX_UNCHECKED_BYTES, LogicalField, PhysicalField, Reader
from yamaa.types import Type

BATCH_CELLS = 100_000
_MEMBERS = {
    "datasetJSONCreationDateTime": str,
    "itemGroupOID": str,
    "records": int,
    "name": str,
    "label": str,
}
_COLUMN_MEMBERS = dict.fromkeys(("itemOID", "name", "label", "dataType"), str)
_THOUSANDS = r"\A[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?\z"
_ZLIB_SIGNATURE = b"\x78"


class JsonReader(Reader):
    format_error_condition = Condition.SOURCE_DATASET_JSON_INVALID
    handles_empty_strings = stores_labels = True

    def read_schema(self) -> Sequence[PhysicalField]:
        with self._translate_json_errors():
            self._members = self._read_members()
            version = _decode_members(self._members, {"datasetJSONVersion": str})["datasetJSONVersion"]
            if not re.fullmatch(r"1\.1(\.[0-9]+)?", version):
                raise self.make_format_error(f"is Dataset-JSON {version}", "version", "Export it as version 1.1.")
            metadata = _decode_members(self._members, _MEMBERS | {"columns": list[msgspec.Raw]})
            self._record_count, self._data_types = metadata["records"], dict[str, str]()
            if not metadata["columns"]:
                raise JsonError("member", "has no columns")
            return [self._read_column(column, number) for number, column in enumerate(metadata["columns"], 1)]

    def is_readable(self, field: LogicalField) -> bool:
        return self._data_types[field.physical_name] in DEFAULT_TYPES

    def validate_field_type(self, field: LogicalField, physical_field: PhysicalField) -> None:
        if field.name in self.expected_names:
            self._check_type(field)

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        for field in fields:
            self._check_type(field)
        record_count = 0
        with self._translate_json_errors():
            for rows in batched(self._read_rows(), BATCH_CELLS // len(self._data_types) + 1, strict=False):
                yield self._decode_batch(rows, fields, record_count)
                record_count += len(rows)
        if record_count != self._record_count:
            message = f"declares {format_count(self._record_count, 'record')} but has {record_count:,}"
            raise self.make_format_error(message, "records")
        if not record_count:
            yield self._decode_batch((), fields, 0)

    def _read_members(self) -> Mapping[str, msgspec.Raw]:
        with self._open_text() as file:
            return decode_object(file.read().removeprefix("\ufeff"))

    def _read_rows(self) -> Iterator[msgspec.Raw | str]:
        """Yield the JSON text of each row."""
        return iter(split_array(self._members["rows"]) if "rows" in self._members else ())

    @contextmanager
    def _open_text(self) -> Iterator[IO[str]]:
        with self.options.path.open(encoding=self.encoding, newline="\n") as file:
            yield file

    @contextmanager
    def _translate_json_errors(self) -> Iterator[None]:
        try:
            yield
        except JsonError as error:
            raise self.make_format_error(error.message, error.cause) from None
        except UnicodeError:
            hint = "Save the file as UTF-8, or set the encoding of the input."
            raise self.make_format_error(f"is not {self.encoding} text", "malformed", hint) from None
        except (msgspec.DecodeError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.make_format_error(f"is corrupt or is not Dataset-JSON: {error}", "malformed") from None

    def _read_column(self, text: msgspec.Raw, number: int) -> PhysicalField:
        members = decode_object(text) if bytes(text).startswith(b"{") else {}
        column = _decode_members(members, _COLUMN_MEMBERS, f" in column {number}")
        target_type, display_format = (
            msgspec.json.decode(members.get(name, b"null")) for name in ("targetDataType", "displayFormat")
        )
        if not (name := column["name"]) or name in self._data_types:
            raise JsonError("field_name", f"has an empty or repeated column name: {name!r}")
        self._data_types[name] = column["dataType"]
        if display_format:
            self.display_formats[name] = str(display_format)
        field = PhysicalField(name, DEFAULT_TYPES.get(column["dataType"], Type.STR), column["label"])
        if field.type in Type.TEMPORAL and not target_type:  # ISO 8601 text, which may be partial
            return field._replace(type=Type.STR, fallback_type=field.type)
        return field

    def _check_type(self, field: LogicalField) -> None:
        data_type = self._data_types[field.physical_name]
        if not self.is_readable(field):
            message = f"stores {field.name} as {data_type!r}, which has no corresponding column type"
            raise self.make_format_error(message, "data_type", "Store it as a string, such as Y and N.")
        if field.type not in (allowed := get_readable_types(data_type)):
            message = f"stores {field.name} as {data_type}, but types declares {field.type}"
            raise self.make_format_error(message, "field_type", f"It can be read as {allowed}.")

    def _decode_batch(
        self, rows: Sequence[msgspec.Raw | str], fields: Sequence[LogicalField], record_offset: int
    ) -> pl.DataFrame:
        cells, names, columns = decode_rows(rows, len(self._data_types), record_offset), [*self._data_types], {}
        for field in fields:
            name, data_type = field.physical_name, self._data_types[field.physical_name]
            text = decode_column(cells[names.index(name) :: len(names)], name, data_type, record_offset)
            if data_type == "decimal" and field.type is not Type.STR:
                text = text.str.replace_all(",", "", literal=True).zip_with(text.str.contains(_THOUSANDS), text)
            is_text = Type.STR in (field.type, DEFAULT_TYPES[data_type])
            columns[name] = text if is_text and self.options.keep_empty else text.replace("", None)
        return pl.DataFrame(columns)


class NdjsonReader(JsonReader):
    def _read_members(self) -> Mapping[str, msgspec.Raw]:
        with self._open_text() as file:
            members = decode_object(file.readline().removeprefix("\ufeff"))
        if "rows" in members:
            raise JsonError("member", "has rows in its first line, so its extension must be .json")
        return members

    def _read_rows(self) -> Iterator[str]:
        with self._open_text() as file:
            file.readline()
            yield from filter(str.strip, file)


class CompressedJsonReader(NdjsonReader):
    """NDJSON in a gzip stream, or in the zlib stream that drafts of the standard specified."""

    @contextmanager
    def _open_text(self) -> Iterator[IO[str]]:
        size = self.options.path.stat().st_size
        with self.options.path.open("rb") as file:
            stream: Any = gzip.GzipFile(fileobj=file)
            if file.peek(1).startswith(_ZLIB_SIGNATURE):
                max_bytes = max(MAX_UNCHECKED_BYTES, size * MAX_COMPRESSION_RATIO)
                stream = io.BytesIO(zlib.decompressobj().decompress(file.read(), max_bytes + 1))
            checked = _CheckedStream(stream, lambda position: self.check_compression_ratio(position, size))
            yield io.TextIOWrapper(io.BufferedReader(checked, 1 << 20), self.encoding, newline="\n")


class _CheckedStream(io.RawIOBase):
    """Calls `check_position` with the number of bytes read so far."""

    def __init__(self, stream: io.BufferedIOBase, check_position: Callable[[int], None]) -> None:
        self._stream, self._check_position = stream, check_position

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self._stream.readinto(buffer)
        self._check_position(self._stream.tell())
        return byte_count


def _decode_members(members: Mapping[str, msgspec.Raw], types: Mapping[str, Any], suffix: str = "") -> dict[str, Any]:
    values = {}
    for name, expected_type in types.items():
        try:
            values[name] = msgspec.json.decode(members[name], type=expected_type)
        except KeyError, msgspec.ValidationError:
            raise JsonError("member", f"is not Dataset-JSON 1.1: it has no valid {name}{suffix}") from None
    return values
