"""Read everything on a sheet, for a comparison. An input reads only the fields that its specification names."""

from copy import replace
from typing import NamedTuple

import polars as pl

from yamaa.diagnostics import Condition
from yamaa.formats.excel.layout import find_records
from yamaa.formats.excel.reader import XlsxReader, format_column_name
from yamaa.formats.excel.worksheet import format_column_letters, parse_worksheet
from yamaa.formats.options import ScanOptions
from yamaa.formats.reader import normalize_name
from yamaa.types import Type

_COLUMN_COUNT = 16_384


class SheetContents(NamedTuple):
    sheet: str
    frame: pl.DataFrame
    """The records as text, with the columns that have no heading."""
    outside_cells: dict[str, str | None]
    """The text of the titles, notes and totals, by cell reference."""
    other_sheets: list[str]
    """The other sheets that have any cell, visible or not."""


def read_sheet_contents(options: ScanOptions, *, all_digits: bool = False) -> SheetContents:
    """Read the only sheet that has any cell, or else `options.sheet`. `options.projection` helps find the header."""
    reader = XlsxReader(options)
    with reader.open_workbook() as book:
        sheets = [name for name in book.sheets if len(parse_worksheet(book, name, {}, 1).cells)]
    if len(sheets) > 1 and options.sheet is None:
        message = f"has several sheets: {', '.join(sheets)}"
        raise reader.make_error(Condition.SOURCE_SHEET_AMBIGUOUS, message, f"Compare one with --sheet {sheets[0]}")
    if len(sheets) == 1 and normalize_name(options.sheet or "") not in map(normalize_name, book.sheets):
        reader = XlsxReader(replace(options, sheet=sheets[0]))
    reader.open()
    header, types = reader.header, dict.fromkeys(range(_COLUMN_COUNT * all_digits), Type.FLOAT)
    with reader.open_workbook() as book:
        sheet = parse_worksheet(book, header.sheet, types)
    cells = reader.fill_merged_cells(sheet)
    used_columns = cells.filter(pl.col("row") > header.row, pl.col("text").str.strip_chars().ne_missing(""))["column"]
    unnamed_columns = sorted({*used_columns.unique()} - {*header.names})
    reader.column_indices |= {format_column_name("", column): column for column in unnamed_columns}
    layout = find_records(sheet, cells, header.row, header.names)
    unnamed_rows = cells.filter(pl.col("row") > header.row, pl.col("column").is_in(unnamed_columns))["row"]
    records = pl.concat([layout.records, unnamed_rows]).unique().sort()
    outside = sheet.cells.filter((pl.col("row") < header.row) | pl.col("row").is_in(layout.notes.implode()))
    return SheetContents(
        header.sheet,
        reader.extract_columns(cells, records, [*reader.column_indices]),
        {f"{format_column_letters(column)}{row}": text for row, column, text in outside.iter_rows()},
        [name for name in sheets if name != header.sheet],
    )
