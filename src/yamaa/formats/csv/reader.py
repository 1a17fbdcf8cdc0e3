"""Read delimited text.

Polars pads short records and ignores stray quotes, so each block is validated against the grammar before Polars
parses it. The header is read without importing Polars, because `yamaa check` reads only the header.
"""

__lazy_modules__ = [
    "polars",
    "yamaa.formats.batching",
    "yamaa.formats.csv.missing_markers",
    "yamaa.kernels.dtypes",
    "yamaa.kernels.series",
]

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import polars as pl

from yamaa.diagnostics import Condition, Error
from yamaa.formats.batching import parallel_map
from yamaa.formats.csv.grammar import LINE, MAX_RECORD_BYTES, QUOTED, RecordGrammar
from yamaa.formats.csv.missing_markers import find_quoted_fields
from yamaa.formats.csv.text_reader import NOT_UTF_8, TextReader, decode_utf8, drop_final_blank_lines, encode_utf8
from yamaa.formats.csv.types import CSV_TYPES
from yamaa.formats.header_detection import MAX_HEADER_SEARCH_ROWS, parse_header_fields, score_header
from yamaa.formats.reader import LogicalField, PhysicalField
from yamaa.kernels.dtypes import DTYPES
from yamaa.kernels.series import set_null_where
from yamaa.types import Type

BLOCK_BYTES = 4 << 20
_SAMPLE_BYTES = 1 << 20
_MAX_COUNTED_ERRORS = 1000
_SEPARATORS = ",;\t|"
_ENDS_IN_CR = re.compile(r'(?:[^\r\n"]++|"[^"]*+")*+\r(?!\n)')
_QUOTED_OR_CR = re.compile(rb'("[^"]*")|\r\n?')
_QUOTING_SAMPLE_RECORDS = 1000


class CsvReader(TextReader):
    _is_block_truncated = False

    def read_schema(self) -> Sequence[PhysicalField]:
        if _ENDS_IN_CR.match(sample := self._read_sample()):
            self.ends_lines_with_cr = True
            sample = self._read_sample()
        self._grammar, preamble, header = self._find_header(sample.removeprefix("\ufeff") + "\n")
        self._header, self._sample = header, sample.removeprefix("\ufeff").removeprefix(preamble + header)
        self._header_line, self._skipped_lines = preamble.count("\n") + 1, (preamble + header).count("\n")
        if self.ends_lines_with_cr:  # the stream also ends a line at a quoted carriage return
            self._skipped_lines += len(re.findall("\r(?!\n)", preamble + header))
        self.check_encoding(preamble + header, 1)
        if header and not re.fullmatch(self._grammar.line_pattern, header):
            raise self._make_syntax_error(self._header_line, header)
        self.allows_decimal_comma = self._grammar.separator != ","
        self.prefers_decimal_comma = self._grammar.separator == ";"
        return parse_header_fields(self, self._grammar.names, f"line {self._header_line}")

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        self._native_types = {
            field.physical_name: field.type
            for field in fields
            if CSV_TYPES[field.type].native_read and not self.allows_decimal_comma
        }
        text_names = [field.physical_name for field in fields if field.type is Type.STR]
        yield from self._parse_blocks([field.physical_name for field in fields], text_names)

    def read_unnamed_column(self) -> pl.Series | None:
        """Return the first column if it has no name. It is not among `fields`."""
        if (name := self._grammar.names[0]).strip():
            return None
        return pl.concat(self.read_frames([LogicalField(name, Type.STR, "", name)], None)).to_series()

    def has_empty_cell(self, field: LogicalField) -> bool:
        """Read `field` again as text, because Polars also parses whitespace as a missing number."""
        self._native_types = {}
        return any(frame.to_series().has_nulls() for frame in self._parse_blocks([field.physical_name], ()))

    def format_record_locations(self, record_indices: Sequence[int]) -> list[str]:
        empty_line = re.compile(self._grammar.empty_line_pattern)
        line_numbers = (line_number for line_number, text in self._read_lines() if not empty_line.fullmatch(text))
        indexed = enumerate(islice(line_numbers, record_indices[-1] + 1))
        return [f"line {line_number}" for index, line_number in indexed if index in record_indices]

    def _read_sample(self) -> str:
        with self.open_stream() as (stream, _):
            return decode_utf8(self._normalize_line_ends(encode_utf8(stream.read(_SAMPLE_BYTES))))

    def _normalize_line_ends(self, text: bytes) -> bytes:
        """Replace each line end outside quotes by a line feed, if the file's are carriage returns."""
        return _QUOTED_OR_CR.sub(lambda match: match[1] or b"\n", text) if self.ends_lines_with_cr else text

    @cached_property
    def _quoted_names(self) -> set[str]:
        records = (match[0] for match in islice(LINE.finditer(self._sample + "\n"), _QUOTING_SAMPLE_RECORDS))
        return find_quoted_fields(self._grammar, self._header, records)

    def _find_header(self, sample: str) -> tuple[RecordGrammar, str, str]:
        """Return the grammar, the text above the header, and the header line.

        The line and separator that match the most `expected_names` win. If none matches, the first line is the header.
        """
        candidates = []
        for line in islice(LINE.finditer(sample), MAX_HEADER_SEARCH_ROWS):
            if line[0].strip(' \r\n"' + _SEPARATORS) and not re.fullmatch(r'"?sep=."?\s*', line[0]):
                grammars = [RecordGrammar.from_header(line[0], separator) for separator in _SEPARATORS]
                candidates += [(grammar, sample[: line.start()], line[0]) for grammar in grammars]
                if any(self.expected_names <= {*grammar.names} for grammar in grammars):
                    break
        candidates = candidates or [(RecordGrammar(",", []), "", "")]
        best = max(candidates, key=lambda candidate: score_header(candidate[0].names, self.expected_names))
        if score_header(best[0].names, self.expected_names):
            return best
        return max(candidates[: len(_SEPARATORS)], key=lambda candidate: len(candidate[0].names))

    def _read_blocks(self, prefix: bytes = b"") -> Iterator[bytes]:
        """Yield the lines after the header as UTF-8 blocks of complete records, each after `prefix`."""
        with self.open_stream() as (stream, file):
            for _ in range(self._skipped_lines):
                stream.readline()
            total_bytes = 0
            while (block := self._normalize_line_ends(b"".join([prefix, *self._read_block(stream)]))) != prefix:
                total_bytes += len(block)
                self.check_compression_ratio(total_bytes, file.tell())
                yield block if block.endswith(b"\n") else block + b"\n"

    def _read_block(self, stream: Any) -> list[bytes]:
        """Read `BLOCK_BYTES`, then continue to the next line feed outside quotes."""
        chunks = [encode_utf8(stream.read(BLOCK_BYTES))]
        quote_count, extra_bytes = chunks[0].count(b'"') if b'"' in chunks[0] else 0, 0
        while extra_bytes < MAX_RECORD_BYTES:
            stride = 4096 * (len(chunks) > 10_000)  # reading line by line is too slow after an unterminated quote
            if not (lines := encode_utf8(stream.read(stride) + stream.readline(MAX_RECORD_BYTES))):
                break
            chunks.append(lines)
            quote_count, extra_bytes = quote_count + lines.count(b'"'), extra_bytes + len(lines)
            if quote_count % 2 == 0:
                break
        self._is_block_truncated = extra_bytes >= MAX_RECORD_BYTES
        # If the cause is an unterminated quote, the grammar reports its line instead.
        if self._is_block_truncated and (quote_count % 2 == 0 or len(lines) >= MAX_RECORD_BYTES):
            raise self.make_record_size_error(MAX_RECORD_BYTES)
        return chunks

    def _parse_blocks(self, projection: Sequence[str], text_names: Sequence[str]) -> Iterator[pl.DataFrame]:
        # A synthetic header sets the field count, and keeps Polars from reading the data as a compression signature.
        header = self._grammar.separator.join(map(str, range(len(self._grammar.names)))).encode() + b"\n"
        if len(self._grammar.names) > 1:
            blocks = self._read_blocks(header)
        else:
            blocks = (header + block for block in drop_final_blank_lines(self._read_blocks()))
        blocks = chain([next(blocks, header)], blocks)
        for frame in parallel_map(lambda block: self._parse_block(block, projection, text_names), blocks):
            if frame is None:
                raise self._find_first_error()
            yield frame

    @cached_property
    def _column_indices(self) -> dict[str, int]:
        """The index of the first column of each name."""
        return {name: index for index, name in reversed([*enumerate(self._grammar.names)])}

    def _parse_block(self, block: bytes, projection: Sequence[str], text_names: Sequence[str]) -> pl.DataFrame | None:
        """Return the fields in `projection`, or None if `block` violates the grammar."""
        separator, names, allows_padding = self._grammar
        if not self._grammar.is_valid_block(block):
            return None
        if allows_padding:
            text = pl.Series([block]).cast(pl.String)
            block = text.str.replace_all(rf"({QUOTED})|([{separator}]) ", "${1}${2}").item().encode()
        # R and pandas write row numbers in an unnamed first column. Any other would be lost from a whole table.
        unnamed_indices = [index for index, name in enumerate(names) if index and not name.strip()]
        unnamed_indices *= self.options.projection is None
        frame = self._parse_columns(
            block, {*(self._column_indices[name] for name in projection), *unnamed_indices}, self._native_types
        )
        is_record = None
        if len(names) > 1 and _find_empty_rows(frame).any():
            frame = self._parse_columns(block, range(len(names)), {})
            is_record = ~_find_empty_rows(frame)
        for index in unnamed_indices:
            if (frame[str(index)].str.strip_chars() != "").any():
                message = f"line {self._header_line}: column {index + 1} has values but no name"
                hint = "Name the column. If this line is a title and not the header, remove it."
                raise self.make_error(Condition.SOURCE_FIELD_NAME_EMPTY, message, hint, field=index + 1)
        if '"' in self._header or '"' in self._sample:
            frame = self._replace_unquoted_na(frame, block, text_names)
        frame = pl.DataFrame({name: frame[str(self._column_indices[name])] for name in projection})
        return frame if is_record is None else frame.filter(is_record)

    def _replace_unquoted_na(self, frame: pl.DataFrame, block: bytes, text_names: Sequence[str]) -> pl.DataFrame:
        """Make an unquoted `NA` missing in the fields whose text is quoted."""
        indices = {name: self._column_indices[name] for name in text_names}
        indices = {name: index for name, index in indices.items() if (frame[str(index)] == "NA").any()}
        if not (indices := {name: index for name, index in indices.items() if name in self._quoted_names}):
            return frame
        unquoted = frame
        if b'"NA"' in block:  # Polars does not report whether a value was quoted
            unquoted = self._parse_columns(block.replace(b'"NA"', b'"na"'), indices.values(), {})
        return frame.with_columns(
            set_null_where(frame[str(index)], unquoted[str(index)] == "NA") for index in indices.values()
        )

    def _parse_columns(self, block: bytes, indices: Iterable[int], native_types: Mapping[str, Type]) -> pl.DataFrame:
        """Parse the columns at `indices` as text, except those in `native_types`.

        If Polars rejects a value or returns a non-finite one, this and all later blocks are parsed as text.
        """
        read = partial(pl.read_csv, block, columns=sorted(indices), separator=self._grammar.separator)
        read = partial(read, infer_schema=False, truncate_ragged_lines=True)
        read = partial(read, null_values=[""]) if b'"' in block else partial(read, quote_char=None)
        if dtypes := {str(self._column_indices[name]): DTYPES[type] for name, type in native_types.items()}:
            with suppress(pl.exceptions.ComputeError):
                frame = read(schema_overrides=dtypes)
                if all(column.is_finite().all() for column in frame if column.dtype.is_float()):
                    return frame
            self._native_types = {}
        return read()

    def _read_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the line number and text of each record. This is slow, and used only to report errors."""
        line_number = self._skipped_lines + 1
        for block in self._read_blocks():
            for match in LINE.finditer(decode_utf8(block)):
                yield line_number, match[0]
                line_number += match[0].count("\n")

    def _find_first_error(self) -> Error:
        valid_line = re.compile(self._grammar.line_pattern)
        invalid_lines = (
            (line_number, text)
            for line_number, text in self._read_lines()
            if NOT_UTF_8.search(text) or not valid_line.fullmatch(text)
        )
        line_number, text = next(invalid_lines)
        self.check_encoding(text, line_number)
        return self._make_syntax_error(line_number, text, invalid_lines)

    def _make_syntax_error(self, line_number: int, text: str, other_invalid_lines: Iterable[object] = ()) -> Error:
        condition, message, hint, line_offset = self._grammar.find_violation(
            text, is_truncated=self._is_block_truncated
        )
        if condition == Condition.SOURCE_RECORD_WIDTH:
            count = 1 + len([*islice(other_invalid_lines, _MAX_COUNTED_ERRORS - 1)])
            message += f" ({count:,}{' or more' * (count == _MAX_COUNTED_ERRORS)} invalid records)" * (count > 1)
        line_number += line_offset
        return self.make_error(condition, f"line {line_number}: {message}", hint, line=line_number)


def _find_empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Return the mask of rows that have no value in `frame`. Whitespace in the file's first column is no value."""
    is_empty = pl.Series([True])
    for column in sorted(frame, key=lambda column: column.name == "0"):
        ignore_whitespace = column.name == "0" and column.dtype == pl.String
        is_empty &= column.str.strip_chars(" \t\r").fill_null("") == "" if ignore_whitespace else column.is_null()
        if not is_empty.any():
            break
    return is_empty
