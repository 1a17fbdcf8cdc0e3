"""Read text whose fields are at fixed character positions."""

__lazy_modules__ = ["polars"]

import codecs
from collections.abc import Iterator, Sequence

import polars as pl

from yamaa.diagnostics import Condition, format_count
from yamaa.formats.csv.grammar import MAX_RECORD_BYTES
from yamaa.formats.csv.text_reader import TextReader, decode_utf8, drop_final_blank_lines, encode_utf8
from yamaa.formats.reader import LogicalField, PhysicalField

BLOCK_BYTES = 4 << 20


class FixedWidthReader(TextReader):
    def read_schema(self) -> Sequence[PhysicalField]:
        with self.open_stream():
            return [PhysicalField(field.name) for field in self.options.fixed_width]

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        names = [field.physical_name for field in fields]
        columns = [
            pl.first().str.slice(offset, width).str.strip_chars(" ").replace("", None).alias(name)
            for name, offset, width in self.options.fixed_width
            if name in names
        ]
        line_count = 0
        for block in drop_final_blank_lines(self._read_blocks()):
            lines = self._split_lines(block, line_count + 1)
            records = lines.slice(max(self.options.skip_lines - line_count, 0))
            line_count += len(lines)
            self._check_lengths(records, line_count - len(records) + 1)
            yield records.to_frame().select(columns)
        if not line_count:
            yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def format_record_locations(self, record_indices: Sequence[int]) -> list[str]:
        return [f"line {self.options.skip_lines + index + 1}" for index in record_indices]

    def _read_blocks(self) -> Iterator[bytes]:
        with self.open_stream() as (stream, file):
            total_bytes = 0
            while block := encode_utf8(stream.read(BLOCK_BYTES) + (line_end := stream.readline(MAX_RECORD_BYTES))):
                if len(line_end) == MAX_RECORD_BYTES:
                    raise self.make_record_size_error(MAX_RECORD_BYTES)
                yield (block if total_bytes else block.removeprefix(codecs.BOM_UTF8)).removesuffix(b"\n") + b"\n"
                total_bytes += len(block)
                self.check_compression_ratio(total_bytes, file.tell())

    def _split_lines(self, block: bytes, line_number: int) -> pl.Series:
        text = decode_utf8(block).replace("\r\n", "\n")
        self.check_encoding(text, line_number)
        if "\r" in text:
            line_number += text.count("\n", 0, text.index("\r"))
            message = f"line {line_number} has a carriage return that is not followed by a line feed"
            hint = "Save the file with LF or CRLF line ends."
            raise self.make_error(Condition.SOURCE_CARRIAGE_RETURN, message, hint, line=line_number)
        return pl.Series([text[:-1]]).str.split("\n").explode()

    def _check_lengths(self, records: pl.Series, line_number: int) -> None:
        field_ends = {name: offset + width for name, offset, width in self.options.fixed_width}
        lengths = records.str.len_chars().cast(pl.Int64)
        if len(indices := (lengths < max(field_ends.values())).arg_true()):
            line_number, length = line_number + indices[0], lengths[indices[0]]
            name = next(name for name, end in field_ends.items() if end > length)
            message = f"line {line_number} has {format_count(length, 'character')}"
            message += f", but {name} ends at position {field_ends[name]}"
            hint = "Export the file with its trailing spaces, or correct fixed_width and skip."
            raise self.make_error(Condition.SOURCE_RECORD_SHORT, message, hint, line=line_number, field=name)
