"""The base class of the delimited and fixed-width readers: decompression, decoding and their errors."""

__lazy_modules__ = ["gzip"]

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from yamaa.diagnostics import Condition, Error
from yamaa.formats.reader import Reader

NOT_UTF_8 = re.compile("[\udc80-\udcff]+")


class TextReader(Reader):
    lenient_parsing = handles_empty_strings = True
    ends_lines_with_cr = False

    def open(self) -> None:
        if self.options.keep_empty:
            message = "cannot distinguish an empty string from a missing value, so empty_string: present does not apply"
            hint = "Remove empty_string, or store the data as Parquet."
            raise self.make_error(Condition.EMPTY_STRING_PRESENT_UNSUPPORTED, message, hint)
        super().open()

    @contextmanager
    def open_stream(self) -> Iterator[tuple[Any, io.BufferedReader]]:
        """Yield the content, as bytes if it is UTF-8 with line feeds and otherwise as text, and the file."""
        try:
            with self.options.path.open("rb") as file:
                stream = gzip.GzipFile(fileobj=file) if self.options.path.suffix.lower() == ".gz" else file
                if stream.peek(3).startswith(codecs.BOM_UTF8) and not self.encoding.startswith("utf-8"):
                    message = f"has a UTF-8 byte order mark, but encoding is {self.encoding}"
                    raise self.make_error(Condition.INVALID_TEXT, message, "Remove encoding.")
                if self.encoding == "utf-8" and not self.ends_lines_with_cr:
                    yield stream, file
                else:
                    newline = "" if self.ends_lines_with_cr else "\n"
                    yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline), file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.make_format_error(f"is corrupt or is not a gzip file: {error}", "framing") from None
        except UnicodeError as error:
            raise self._make_encoding_error(f"is not {self.encoding} text: {error}") from None

    def check_encoding(self, text: str, line_number: int) -> None:
        """Raise if `text`, which starts at `line_number`, has bytes that `decode_utf8` could not decode."""
        if invalid := NOT_UTF_8.search(text):
            *previous_lines, line_start = text[: invalid.start()].split("\n")
            excerpt = NOT_UTF_8.sub("?", line_start[-30:] + text[invalid.start() :][:20].partition("\n")[0])
            line_number += len(previous_lines)
            raise self._make_encoding_error(f"line {line_number} is not {self.encoding} text: {excerpt!r}")

    def make_record_size_error(self, max_bytes: int) -> Error:
        message = f"has a record of more than {max_bytes >> 20} MB"
        return self.make_error(Condition.SOURCE_LIMIT_EXCEEDED, message, "Check that it is a text file of records.")

    def _make_encoding_error(self, message: str) -> Error:
        hint = "Save the file as UTF-8, or set the encoding of the input, such as windows-1252 or utf-16."
        return self.make_error(Condition.INVALID_TEXT, message, hint)


def encode_utf8(data: str | bytes) -> bytes:
    """Encode `data` as UTF-8. Bytes that failed to decode remain invalid, so that validation reports them."""
    return data if isinstance(data, bytes) else data.encode("utf-8", "surrogatepass")


def decode_utf8(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def drop_final_blank_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield `blocks` of complete lines, without the blank lines that end the last one that has text."""
    blank_lines: list[bytes] = []
    for block in blocks:
        if text_length := len(block.rstrip(b"\r\n")):
            end = block.index(b"\n", text_length) + 1
            yield b"".join([*blank_lines, block[:end]])
            blank_lines, block = [], block[end:]
        blank_lines.append(block)
