"""Read sas7bdat files with pyreadstat. Python's codecs do the decoding, because they report every invalid byte."""

__lazy_modules__ = ["polars", "pyreadstat"]

import codecs
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl
import pyreadstat

from yamaa.diagnostics import Error
from yamaa.formats.reader import LogicalField, PhysicalField
from yamaa.formats.sas.reader import RAW_ENCODING, SasReader
from yamaa.types import Type

_ENCODING_OFFSET = 70
_HEADER_CODECS = {"ISO-8859-1": "cp1252", "ISO-8859-9": "cp1254", "BIG-5": "cp950", "EUC-KR": "cp949"}
"""The Windows superset of an encoding in the header. SAS stores text from Windows under these names unchanged."""


class _FileWithoutEncoding(io.BufferedReader):
    """Reads the header's encoding as unspecified, because ReadStat refuses a code that it does not know."""

    def read(self, size: int | None = -1) -> bytes:
        index, data = _ENCODING_OFFSET - self.tell(), super().read(size)
        return data[:index] + b"\0" + data[index + 1 :] if 0 <= index < len(data) else data


class Sas7bdatReader(SasReader):
    def read_schema(self) -> Sequence[PhysicalField]:
        self._header_encoding = self._read_header_encoding()
        if self._header_encoding and not self.options.encoding:
            self.encoding = self._header_encoding
        _, metadata = self._read_file(metadataonly=True)
        self._raw_names = {self._decode_metadata(name): name for name in metadata.column_names if name}
        if not self._raw_names or len(self._raw_names) < len(metadata.column_names):
            raise self.make_format_error("is corrupt: a variable name is empty or duplicated", "framing")
        self._widths = {name: metadata.variable_storage_width[raw_name] for name, raw_name in self._raw_names.items()}
        return [
            self.make_field(
                name,
                self._decode_metadata(metadata.column_names_to_labels[raw_name] or ""),
                metadata.original_variable_types[raw_name] or "",
                is_text=metadata.readstat_variable_types[raw_name] == "string",
            )
            for name, raw_name in self._raw_names.items()
        ]

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        raw_names = {field: self._raw_names[field.physical_name] for field in fields}
        columns, _ = self._read_file(usecols=[*raw_names.values()])
        yield pl.DataFrame(
            self.decode_text(pl.Series(field.physical_name, columns.pop(raw_name), pl.String))
            if field.type is Type.STR
            else pl.Series(field.physical_name, columns.pop(raw_name), pl.Float64)
            for field, raw_name in raw_names.items()
        )

    def read_special_missing(self) -> dict[str, pl.Series]:
        numeric_fields = [field for field in self.fields if field.type is not Type.STR]
        names = {self._raw_names[field.physical_name]: field.physical_name for field in numeric_fields}
        columns, _ = self._read_file(usecols=[*names], user_missing=True)
        # pyreadstat puts the letter of a special missing value among the numbers.
        return {
            name: "." + pl.Series([value if isinstance(value, str) else None for value in columns[raw_name]])
            for raw_name, name in names.items()
            if str in map(type, columns[raw_name])
        }

    def decode_value(self, data: bytes, field_name: str) -> str:
        # SAS truncates text to the variable's length in bytes, even inside a character.
        may_be_truncated = len(data) == self._widths[field_name] and self.encoding == self._header_encoding
        text = (may_be_truncated and self.decode_whole_characters(data)) or data.decode(self.encoding)
        # UTF-8 is exempt: bytes are rarely valid UTF-8 by chance, so in that case the header is wrong.
        if self._header_encoding and self.encoding not in ("utf-8", self._header_encoding):
            with suppress(UnicodeError):
                if (expected := data.decode(self._header_encoding)) != text:
                    message = f"declares {self._header_encoding}, and {self.encoding} would corrupt {expected[:40]!r}"
                    raise self.make_format_error(message, "encoding", "Remove encoding from the input.")
        return text

    def _read_file(self, file_class: type[io.BufferedReader] = _FileWithoutEncoding, **arguments: Any) -> Any:
        arguments = {"encoding": RAW_ENCODING, "disable_datetime_conversion": True, **arguments}
        with file_class(io.FileIO(self.options.path)) as file:
            try:
                return pyreadstat.read_sas7bdat(file, output_format="dict", **arguments)
            except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, MemoryError) as error:
                raise self.make_format_error(f"is corrupt or is not a SAS dataset: {error}", "framing") from None

    def _read_header_encoding(self) -> str | None:
        """Return the codec that the header names, or None if it is unspecified or Python lacks it."""
        with suppress(Error, LookupError):
            name = self._read_file(io.BufferedReader, metadataonly=True, encoding=None)[1].file_encoding
            return codecs.lookup(_HEADER_CODECS.get(name, name)).name if name else None
        return None

    def _decode_metadata(self, raw_text: str) -> str:
        return raw_text.encode(RAW_ENCODING).decode(self.encoding, "replace")
