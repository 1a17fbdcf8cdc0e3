"""Read SAS Transport files, versions 5 and 8: 80-byte header records followed by fixed-width observations."""

__lazy_modules__ = ["polars", "yamaa.formats.batching", "yamaa.kernels.distinct"]

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from yamaa.formats.batching import parallel_map
from yamaa.formats.reader import LogicalField, PhysicalField
from yamaa.formats.sas.reader import PADDING, RAW_ENCODING, SasReader
from yamaa.kernels.distinct import map_in_python

RECORD_BYTES = 80
BLOCK_BYTES = 8 << 20
_DESCRIPTOR = struct.Struct(">h2xh2x8s40s8shh16xi32s")
_SPECIAL_MISSING_VALUES = {ord(code) << 56: f".{code}" for code in "_ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
_MISSING_VALUES = [ord(".") << 56, *_SPECIAL_MISSING_VALUES]


def make_header_prefix(kind: str) -> bytes:
    """Return the first 48 bytes of a header record of the given `kind`."""
    return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!".encode()


class _FieldLayout(NamedTuple):
    offset: int
    width: int
    is_text: bool


class XptReader(SasReader):
    _layouts: dict[str, _FieldLayout]

    def read_schema(self) -> Sequence[PhysicalField]:
        with self.options.path.open("rb") as file:
            file_size = file.seek(0, 2)
            file.seek(0)
            try:
                fields = self._read_headers(file)
            except ValueError, struct.error, IndexError:
                raise self.make_format_error("is corrupt or is not a SAS Transport file", "framing") from None
            self._data_offset = file.tell()
            self._observation_count = self._count_observations(file, file_size)
        return fields

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        return parallel_map(partial(self._decode_block, [field.physical_name for field in fields]), self._read_blocks())

    def read_special_missing(self) -> dict[str, pl.Series]:
        layouts = {name: layout for name, layout in self._layouts.items() if not layout.is_text}
        codes = pl.concat(
            pl.DataFrame(
                {name: _read_bits(self._slice_cells(block, name), layouts[name].width) for name in layouts}
            ).select(pl.all().replace_strict(_SPECIAL_MISSING_VALUES, default=None, return_dtype=pl.String))
            for _, block in self._read_blocks()
        )
        return {column.name: column for column in codes if column.count()}

    def _read_headers(self, file: BinaryIO) -> list[PhysicalField]:
        headers = file.read(8 * RECORD_BYTES)
        if headers.startswith(b"**COMPRESSED**"):
            raise self.make_format_error("was written by PROC CPORT", "framing", "Export it with the XPORT engine.")
        is_version_8 = headers.startswith(make_header_prefix("LIBV8"))
        kinds = {0: "LIBV8", 3: "MEMBV8", 7: "NAMSTV8"} if is_version_8 else {0: "LIBRARY", 3: "MEMBER", 7: "NAMESTR"}
        if not all(headers.startswith(make_header_prefix(kind), index * RECORD_BYTES) for index, kind in kinds.items()):
            raise ValueError
        self._member_prefix = make_header_prefix(kinds[3])
        descriptor_size, field_count = int(headers[3 * RECORD_BYTES :][74:78]), int(headers[7 * RECORD_BYTES :][48:58])
        if not (0 < field_count < 2**16 and descriptor_size in (136, 140)):
            raise ValueError
        descriptors = file.read(descriptor_size * field_count + -descriptor_size * field_count % RECORD_BYTES)
        fields = self._read_descriptors(
            [_DESCRIPTOR.unpack_from(descriptors, index * descriptor_size) for index in range(field_count)],
            has_long_names=is_version_8,
        )
        record = file.read(RECORD_BYTES)
        if record.startswith((make_header_prefix("LABELV8"), make_header_prefix("LABELV9"))):
            self._read_long_labels(file, record, fields)
            record = file.read(RECORD_BYTES)
        if not record.startswith(make_header_prefix("OBSV8" if is_version_8 else "OBS")):
            raise ValueError
        declared_count = record[48:63].strip() if is_version_8 else b""
        self._declared_count = int(declared_count) if declared_count.isdigit() else 0
        return fields

    def _read_descriptors(self, descriptors: Sequence[tuple[Any, ...]], *, has_long_names: bool) -> list[PhysicalField]:
        fields, self._layouts = [], {}
        for kind, width, short_name, label, format_name, format_width, decimals, offset, long_name in descriptors:
            name = (self._decode_metadata(long_name) if has_long_names else "") or self._decode_metadata(short_name)
            if not name or name in self._layouts or not (width > 0 if kind == 2 else kind == 1 and 2 <= width <= 8):
                raise ValueError
            display_format = f"{self._decode_metadata(format_name)}{format_width or ''}.{decimals or ''}"
            label = self._decode_metadata(label)
            fields.append(self.make_field(name, label, display_format, is_text=kind == 2))
            self._layouts[name] = _FieldLayout(offset, width, kind == 2)
        # Some writers do not set the offsets. The fields are then in descriptor order.
        if (layouts := sorted(self._layouts.values())) != _pack_layouts(layouts):
            self._layouts = dict(zip(self._layouts, _pack_layouts([*self._layouts.values()]), strict=True))
        self._observation_width = sum(layout.width for layout in layouts)
        return fields

    def _read_long_labels(self, file: BinaryIO, record: bytes, fields: list[PhysicalField]) -> None:
        entry = struct.Struct(">3H" if record.startswith(make_header_prefix("LABELV8")) else ">5H")
        for _ in range(int(record[48:].split()[0][:15])):
            field_number, *lengths = entry.unpack(file.read(entry.size))
            _, label, *formats = [self._decode_metadata(file.read(length)) for length in lengths]
            field = fields[field_number - 1]
            display_format = (formats and formats[0]) or self.display_formats.get(field.name, "")
            is_text = self._layouts[field.name].is_text
            fields[field_number - 1] = self.make_field(field.name, label, display_format, is_text=is_text)
        file.read(-file.tell() % RECORD_BYTES)

    def _decode_metadata(self, padded: bytes) -> str:
        return padded.rstrip(b" \0").decode(self.encoding, "replace")

    def _count_observations(self, file: BinaryIO, file_size: int) -> int:
        """Count the observations. Blank ones are padding if they fit in the last record or cannot be data."""
        count, remainder = divmod(file_size - self._data_offset, self._observation_width)
        file.seek(file_size - remainder)
        has_invalid_padding = file_size % RECORD_BYTES or file.read().strip(b" \0") or remainder >= RECORD_BYTES
        if has_invalid_padding or count < self._declared_count:
            for _ in self._read_chunks(
                file_size - self._data_offset, BLOCK_BYTES
            ):  # raises if there is a second member
                pass
            raise self.make_format_error("is truncated or corrupt: it ends inside a record", "framing")
        min_count = self._declared_count
        # Blanks are not a SAS number, so only an observation without numbers can be blank.
        if not min_count and all(layout.is_text for layout in self._layouts.values()):
            min_count = max((file_size - self._data_offset - RECORD_BYTES) // self._observation_width + 1, 0)
        while count > min_count:
            file.seek(self._data_offset + (count - 1) * self._observation_width)
            if file.read(self._observation_width).strip(b" "):
                break
            count -= 1
        return count

    def _read_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Yield blocks of complete observations, each with the index of its first observation."""
        width = self._observation_width
        rows_per_block = max(BLOCK_BYTES // width, 1)
        for index, block in enumerate(self._read_chunks(self._observation_count * width, rows_per_block * width)):
            yield index * rows_per_block, block

    def _read_chunks(self, total_bytes: int, chunk_bytes: int) -> Iterator[bytes]:
        member_header = re.compile(re.escape(self._member_prefix))
        with self.options.path.open("rb") as file:
            for start in range(0, total_bytes or 1, chunk_bytes):
                file.seek(self._data_offset + start)
                chunk = file.read(min(chunk_bytes, total_bytes - start))
                boundary = chunk[-RECORD_BYTES:] + file.read(RECORD_BYTES)
                if member_header.search(chunk) or member_header.search(boundary):
                    hint = "Export each dataset to a separate file."
                    raise self.make_format_error("contains more than one dataset", "members", hint)
                yield chunk

    def _slice_cells(self, block: bytes, name: str) -> pl.Series:
        """Return the bytes of the field in each observation. A number has 8 bytes, whatever its width."""
        offset, width, is_text = self._layouts[name]
        data = pl.lit(pl.Series([block if is_text or width == 8 else block + bytes(8)])).first()
        starts = pl.int_range(offset, len(block), self._observation_width, eager=True).to_frame("start")
        return starts.select(data.bin.slice(pl.col("start"), width if is_text else 8).alias(name)).to_series()

    def _decode_block(self, names: Sequence[str], indexed_block: tuple[int, bytes]) -> pl.DataFrame:
        record_offset, block = indexed_block
        return pl.DataFrame(
            self._decode_cells(self._slice_cells(block, name), record_offset).alias(name) for name in names
        )

    def _decode_cells(self, cells: pl.Series, record_offset: int) -> pl.Series:
        if not (layout := self._layouts[cells.name]).is_text:
            return _decode_ibm_floats(_read_bits(cells, layout.width))
        with suppress(pl.exceptions.ComputeError):
            text = cells.cast(pl.String)
            if self.encoding == "utf-8":
                return self.reject_embedded_nul(text.str.strip_chars_end(PADDING), record_offset)
            if (text.str.len_chars() == text.str.len_bytes()).all():
                return self.decode_text(text, record_offset)
        raw_values = map_in_python(cells, lambda data: data.decode(RAW_ENCODING), pl.String())
        return self.decode_text(raw_values, record_offset)


def _pack_layouts(layouts: Sequence[_FieldLayout]) -> list[_FieldLayout]:
    """Return `layouts` with the offsets at which each field follows the previous one."""
    offsets = accumulate((layout.width for layout in layouts), initial=0)
    return [layout._replace(offset=offset) for layout, offset in zip(layouts, offsets, strict=False)]


def _read_bits(cells: pl.Series, width: int) -> pl.Series:
    """Read 8-byte cells as integers, in which only the first `width` bytes belong to the value."""
    return cells.bin.reinterpret(dtype=pl.UInt64, endianness="big") & (1 << 64) - (1 << 64 - 8 * width)


def _decode_ibm_floats(bits: pl.Series) -> pl.Series:
    scales = pl.Series([sign * 16.0 ** (exponent - 78) for sign in (1, -1) for exponent in range(128)])
    numbers = (bits & (1 << 56) - 1).cast(pl.Float64) * scales.gather(bits // (1 << 56))
    return numbers.set(bits.is_in(_MISSING_VALUES), None)
