"""Write Excel workbooks. Text is never interpreted as a formula or URL, and the output is reproducible."""

__lazy_modules__ = [
    "polars",
    "xlsxwriter",
    "yamaa.formats.batching",
    "yamaa.formats.excel.types",
    "yamaa.kernels.casts",
    "yamaa.kernels.dtypes",
    "yamaa.kernels.series",
]

import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.formats.batching import slice_frames
from yamaa.formats.excel.types import EXCEL_TYPES
from yamaa.formats.options import OutputDataset
from yamaa.kernels.casts import to_text
from yamaa.kernels.dtypes import get_language_type
from yamaa.kernels.series import set_null_where

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_OVERLAPPING_ESCAPES = re.compile(r"_x[0-9A-Fa-f]{4}(?:_x[0-9A-Fa-f]{4}|[\0-\x08\x0b-\x1f\ufffe\uffff])")
"""XlsxWriter does not protect a literal `_xHHHH` whose closing underscore starts the next `_xHHHH_` escape."""
_MAX_COLUMN_WIDTH = 60


@contextmanager
def create_workbook(path: Path, *, in_memory: bool = False) -> Iterator[Any]:
    """Yield an XlsxWriter workbook and save it to `path`. Use it inside `write_atomically`; write rows in order.

    Without `in_memory`, finished rows go to temporary files, which takes a few milliseconds for each workbook.
    """
    options = {"strings_to_formulas": False, "strings_to_urls": False, "use_zip64": True}
    options |= {"in_memory": in_memory, "constant_memory": not in_memory}
    book = xlsxwriter.Workbook(packed := BytesIO(), options)
    book.set_properties({"created": datetime(1980, 1, 1)})
    try:
        with book:
            yield book
    except xlsxwriter.exceptions.FileCreateError as error:  # its own temporary files
        raise OSError(str(error)) from error
    path.write_bytes(packed.getvalue())


def add_table(
    book: Any, name: str, header: Sequence[str], rows: Sized, widths: Sequence[float], *, wrap: bool = False
) -> Any:
    """Add a sheet with a frozen header, and a filter over `rows`, which the caller writes."""
    if len(rows) >= MAX_ROWS or len(header) > MAX_COLUMNS:
        size = f"{name} has {len(rows):,} rows and {len(header):,} columns"
        raise _make_limit_error(f"{size}, and a sheet holds {MAX_ROWS - 1:,} and {MAX_COLUMNS:,}")
    sheet = book.add_worksheet(_make_sheet_name(name, [sheet.name for sheet in book.worksheets()]))
    bold = book.add_format({"bold": True, "bottom": 1, "text_wrap": wrap})
    for column, (title, width) in enumerate(zip(header, widths, strict=True)):
        sheet.set_column(column, column, width)
        write_cell(sheet, 0, column, title, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), max(len(header) - 1, 0))
    return sheet


def write_cell(sheet: Any, row: int, column: int, text: str, format: object) -> None:
    if "_x" in text and (match := _OVERLAPPING_ESCAPES.search(text)):
        raise _make_limit_error(f"row {row + 1} of the sheet {sheet.name} has {match[0]!r}, which Excel would alter")
    if sheet.write_string(row, column, text, format):
        raise _make_limit_error(
            f"row {row + 1} of the sheet {sheet.name} has a text of over {MAX_CELL_CHARACTERS:,} characters"
        )


def write_xlsx(dataset: OutputDataset, frames: Iterable[pl.DataFrame], path: Path) -> None:
    frame = pl.concat(frames)
    lengths = (max(map(len, [values.name, *to_text(values.head(1000)).drop_nulls()])) for values in frame)
    widths = [min(length + 3, _MAX_COLUMN_WIDTH) for length in lengths]
    with create_workbook(path) as book:
        sheet = add_table(book, dataset.name, frame.columns, frame, widths)
        codes = [EXCEL_TYPES[get_language_type(dtype)].number_format for dtype in frame.dtypes]
        formats = {code: book.add_format({"num_format": code}) for code in dict.fromkeys(codes) if code}
        rows = (row for batch in slice_frames([frame]) for row in zip(*map(_list_cells, batch), strict=True))
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells):
                if isinstance(cell, str):
                    write_cell(sheet, row, column, cell, None)
                elif cell is not None:
                    sheet.write_number(row, column, _ExactFloat(cell), formats.get(codes[column]))


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 significant digits, and a double needs up to 17 to read back unchanged."""

    def __format__(self, format_spec: str) -> str:
        return repr(self).removesuffix(".0").upper()


def _list_cells(values: pl.Series) -> list[float | str | None]:
    """Return a number for each value that Excel can hold as a number or a date, and text for the others."""
    numbers = EXCEL_TYPES[get_language_type(values.dtype)].to_number(values)
    texts = to_text(set_null_where(values, numbers.is_not_null()))
    return [text if number is None else number for number, text in zip(numbers.to_list(), texts.to_list(), strict=True)]


def _make_sheet_name(name: str, taken: Sequence[str]) -> str:
    """Excel allows 31 characters, not all of them, and no two names that differ only in case."""
    allowed = name.translate(dict.fromkeys(map(ord, "[]:*?/\\'"), "_")) or "Sheet"
    choices = (allowed[:31] if number == 1 else f"{allowed[:26]} {number}" for number in range(1, len(taken) + 2))
    return next(choice for choice in choices if choice.lower() not in map(str.lower, taken))


def _make_limit_error(message: str) -> Error:
    return Error(Diagnostic(Condition.XLSX_LIMIT_EXCEEDED, message, None, "Write CSV or Parquet instead.", "output"))
