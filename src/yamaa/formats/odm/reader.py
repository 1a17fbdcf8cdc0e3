"""Read an ODM XML snapshot as a table with one record per item. Every field but `SourceOrdinal` is text."""

__lazy_modules__ = ["gzip", "polars", "tarfile", "yamaa.formats.odm.handler", "yamaa.formats.odm.xml_stream"]

import gzip
import os
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import polars as pl

from yamaa.diagnostics import Condition, Diagnostic, Error, describe_failure
from yamaa.formats.odm.columns import CONTEXT_COLUMNS, ITEM_FIELDS, NAME_COLUMNS
from yamaa.formats.odm.definitions import Definitions
from yamaa.formats.odm.errors import OdmError
from yamaa.formats.odm.handler import ROW_COLUMNS, ItemHandler
from yamaa.formats.odm.xml_stream import create_parser, parse_in_chunks
from yamaa.formats.options import ScanOptions
from yamaa.formats.reader import LogicalField, PhysicalField, Reader
from yamaa.table import Table

MAX_ARCHIVE_MEMBERS = 10_000
MAX_EXPANDED_BYTES = 2**28
MAX_XML_DEPTH = 64
MIN_XML_DEPTH = 8
_CONVERSION_HINT = "Convert it with `yamaa read-odm FILE items.parquet`, and use that file as the input."
_GZIP_SIGNATURE = b"\x1f\x8b"
_UNSUPPORTED_SIGNATURES = (b"BZh", b"\xfd7zXZ", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")


def read_odm(
    source: str | os.PathLike[str],
    *,
    archive_member: str | None = None,
    max_archive_members: int = MAX_ARCHIVE_MEMBERS,
    max_expanded_bytes: int = MAX_EXPANDED_BYTES,
    max_xml_depth: int = MAX_XML_DEPTH,
) -> Table:
    """Read the items of an ODM 1.3 or 2.0 snapshot, one per row, in document order.

    `source` is an XML file, or a plain or gzip-compressed TAR archive. `archive_member` selects the file to read if
    the archive has more than one.
    """
    with describe_failure(f"read {source}"):
        _validate_limit("max_archive_members", max_archive_members, 1)
        _validate_limit("max_expanded_bytes", max_expanded_bytes, 1)
        _validate_limit("max_xml_depth", max_xml_depth, MIN_XML_DEPTH)
        if not isinstance(source, str | os.PathLike):
            raise Error(
                Diagnostic(Condition.VALUE_NOT_PERMITTED, f"`source` must be a str or a path, but is {source!r}")
            )
        path = Path(source)
        reader = OdmReader(ScanOptions(path, path.name, keep_empty=True))
        reader.member, reader.max_depth = archive_member, max_xml_depth
        reader.max_members, reader.max_bytes = max_archive_members, max_expanded_bytes
        reader.open()
        with reader.translate_os_errors():
            frame = pl.concat(reader.read_frames(reader.fields, None))
    return Table(lambda: frame)


def _validate_limit(name: str, value: object, minimum: int) -> None:
    if type(value) is not int or value < minimum:
        message = f"{name} must be an integer of at least {minimum}, but is {value!r}"
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message, context={"minimum": minimum}))


class OdmReader(Reader):
    member: str | None = None
    max_members = MAX_ARCHIVE_MEMBERS
    max_bytes = MAX_EXPANDED_BYTES
    max_depth = MAX_XML_DEPTH

    def read_schema(self) -> Sequence[PhysicalField]:
        with self.options.path.open("rb") as file:
            self._signature = file.read(262)
        return ITEM_FIELDS

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        names, definitions = [field.physical_name for field in fields], Definitions()
        frames: Iterable[pl.DataFrame] = self._parse_document(names, definitions)
        if batch_size:
            yield from frames
        frames = list(frames)
        if self._has_late_definitions and not NAME_COLUMNS.isdisjoint(names):
            if batch_size:
                message = "has definitions after ClinicalData, so its names cannot be read in batches"
                raise self.make_error(Condition.SOURCE_ODM_LAYOUT_UNSUPPORTED, message, _CONVERSION_HINT)
            frames = self._parse_document(names, definitions)
        yield from frames

    def _parse_document(self, names: Sequence[str], definitions: Definitions) -> Iterator[pl.DataFrame]:
        """Yield a frame for each chunk of the document, and add its metadata to `definitions`."""
        parser, row_count = create_parser(), 0
        handler = ItemHandler(parser, self.max_depth, definitions)
        try:
            with self._open_document() as document:
                for _ in parse_in_chunks(parser, document, self.options.encoding and self.encoding):
                    if handler.cells:
                        yield (frame := _take_rows(handler, names, row_count))
                        row_count += len(frame)
            self._validate_content(handler)
        except OdmError as error:
            raise self.make_error(error.condition, error.message, error.hint) from None
        self._has_late_definitions = handler.has_late_definitions
        yield _take_rows(handler, names, row_count)

    def _validate_content(self, handler: ItemHandler) -> None:
        if not handler.has_clinical_data:
            hint = "Export the data as well as the metadata."
            raise OdmError(Condition.SOURCE_ODM_NO_CLINICAL_DATA, "has no ClinicalData", hint)
        if self.options.is_odm_source and handler.has_typed_items and not handler.has_plain_items:
            message = "has only typed items, such as ItemDataString, which the language excludes from odm reads"
            raise OdmError(Condition.SOURCE_ODM_LAYOUT_UNSUPPORTED, message, _CONVERSION_HINT)

    @contextmanager
    def _open_document(self) -> Iterator[IO[bytes]]:
        if self._signature.startswith(_UNSUPPORTED_SIGNATURES):
            message = "is compressed in a format other than gzip"
            raise OdmError(Condition.SOURCE_ODM_COMPRESSION_UNSUPPORTED, message, "Decompress it first.")
        if self._signature.startswith(_GZIP_SIGNATURE) or self._signature[257:] == b"ustar":
            with self._open_archive_member() as document:
                yield document
        elif self.member:
            raise OdmError(Condition.SOURCE_ODM_ARCHIVE_MEMBER, "is not a TAR archive", "Omit archive_member.")
        else:
            with self.options.path.open("rb") as document:
                yield document

    @contextmanager
    def _open_archive_member(self) -> Iterator[Any]:
        try:
            with (gzip.open if self._signature.startswith(_GZIP_SIGNATURE) else open)(self.options.path, "rb") as file:
                stream: Any = _SizeLimitedStream(file, self.max_bytes)
                with tarfile.open(fileobj=stream, mode="r:") as archive:
                    member = self._select_archive_member(archive)
                    while stream.read(1 << 20):  # gzip verifies its checksum at the end of the stream
                        pass
                    yield archive.extractfile(member)
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, RecursionError) as error:
            message = f"is corrupt or is not a TAR archive: {error}"
            raise OdmError(
                Condition.SOURCE_ODM_ARCHIVE_INVALID, message, "Decompress it first, or copy it again."
            ) from None

    def _select_archive_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        files = []
        for count, member in enumerate(archive, 1):
            if count > self.max_members:
                message = f"has more than {self.max_members:,} members"
                raise OdmError(
                    Condition.SOURCE_ODM_LIMIT_EXCEEDED, message, "If this is expected, increase max_archive_members."
                )
            # macOS adds a metadata file `._x.xml` for each `x.xml`.
            if member.isfile() and not member.issparse() and not Path(member.name).name.startswith("._"):
                files.append(member)
        xml_names = [file.name for file in files if file.name.lower().endswith(".xml")]
        accepted_names = [self.member] if self.member else xml_names
        matches = [
            file for file in files if file.name in accepted_names or file.name.removeprefix("./") in accepted_names
        ]
        if len(matches) != 1:
            message = f"has {len(matches)} members named {self.member or '*.xml'}"
            hint = f"Select one with archive_member. Its XML files are: {', '.join(xml_names[:10]) or 'none'}."
            raise OdmError(Condition.SOURCE_ODM_ARCHIVE_MEMBER, message, hint)
        return matches[0]


def _take_rows(handler: ItemHandler, names: Sequence[str], row_offset: int) -> pl.DataFrame:
    """Remove the rows that `handler` has collected, and return their columns in `names`."""
    schema = dict.fromkeys(ROW_COLUMNS, pl.String) | {"context": pl.UInt32}
    columns = {name: handler.cells[index :: len(schema)] for index, name in enumerate(schema)}
    items = pl.DataFrame(columns, schema).with_columns(
        ValuePresent=pl.col("Value").is_not_null().cast(pl.String),
        SourceOrdinal=pl.int_range(pl.len(), dtype=pl.Int64) + row_offset + 1,
    )
    context_columns = [
        pl.Series(name, [*map(itemgetter(index), handler.contexts)], pl.String)[items["context"]]
        for index, name in enumerate(CONTEXT_COLUMNS)
        if name in names
    ]
    handler.cells.clear()
    handler.contexts.clear()
    return items.with_columns(context_columns).select(names)


class _SizeLimitedStream:
    """A stream that raises before it decompresses more than `max_bytes`."""

    def __init__(self, stream: Any, max_bytes: int) -> None:
        self._stream, self._max_bytes = stream, max_bytes
        self.tell, self.seekable = stream.tell, stream.seekable

    def read(self, size: int) -> Any:
        data = self._stream.read(max(0, min(size, self._max_bytes + 1 - self.tell())))
        self._check_limit(self.tell())
        return data

    def seek(self, position: int) -> Any:
        self._check_limit(position)
        return self._stream.seek(position)

    def _check_limit(self, position: int) -> None:
        if position > self._max_bytes:
            message = f"decompresses to more than {self._max_bytes:,} bytes"
            raise OdmError(
                Condition.SOURCE_ODM_LIMIT_EXCEEDED, message, "If this is expected, increase max_expanded_bytes."
            )
