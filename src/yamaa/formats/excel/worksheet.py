"""Parse the cells of a worksheet as text.

The libraries for this job round numbers that share a column with text, read error cells as missing, and allocate
every empty cell. So this module takes the cells from the XML parser.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from string import digits
from typing import NamedTuple
from xml.etree.ElementTree import Element

import polars as pl

from yamaa.formats.excel.number_formats import NumberFormat, format_iso_cell, format_number
from yamaa.formats.excel.package import Workbook, parse_rich_text, pop_complete_children, unescape_text
from yamaa.types import Type

_BATCH_CELLS = 100_000
_CELL_SCHEMA = {"row": pl.Int32, "column": pl.Int32, "text": pl.String}
_RANGE = re.compile(r"\$?([A-Z]+)\$?([0-9]+)(?::\$?([A-Z]+)\$?([0-9]+))?")
_AGGREGATE = re.compile(r"\b(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|COUNTA?|STDEV[.SP]*)\((?:[0-9]+,)? *([^()]*)\)")
_BOOLEANS = {"0": "FALSE", "false": "FALSE", "1": "TRUE", "true": "TRUE"}


class CellRange(NamedTuple):
    """Inclusive bounds. Rows count from 1 and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Worksheet:
    cells: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_CELL_SCHEMA))
    """`row`, `column` and `text` of each non-empty cell. The text of a formula without a result is null."""
    merged_ranges: list[CellRange] = field(default_factory=list)
    """Includes the range of each array formula without a result, since no cell in it has a value."""
    filter_range: CellRange | None = None
    summary_rows: set[int] = field(default_factory=set)
    """The rows with a formula that aggregates the cells above it."""


def parse_worksheet(book: Workbook, name: str, types: Mapping[int, Type], max_rows: int | None = None) -> Worksheet:
    """Parse the sheet `name`, or stop soon after `max_rows` non-empty rows. `types` has a type by column index."""
    return _WorksheetParser(book, types).parse(name, max_rows)


class _WorksheetParser:
    def __init__(self, book: Workbook, types: Mapping[int, Type]) -> None:
        self._book, self._types, self._sheet = book, types, Worksheet()
        self._format_value = lru_cache(maxsize=1 << 16)(self._format_uncached_value)
        self._rows: list[int] = []
        self._columns: list[int] = []
        self._texts: list[str | None] = []
        self._row_number = self._row_count = 0

    def parse(self, name: str, max_rows: int | None) -> Worksheet:
        for root, is_complete in self._book.parse_incrementally(self._book.sheets[name].part):
            namespace = root.tag.removesuffix("worksheet")
            for data in root.findall(f"{namespace}sheetData"):
                self._parse_rows(pop_complete_children(data, is_complete), namespace)
            if max_rows and self._row_count >= max_rows:
                break
            if len(self._rows) >= _BATCH_CELLS:
                self._flush_cells()
        self._flush_cells()
        self._sheet.merged_ranges += map(_parse_range, root.iterfind("{*}mergeCells/{*}mergeCell"))
        self._sheet.filter_range = next(map(_parse_range, root.iterfind("{*}autoFilter[@ref]")), None)
        return self._sheet

    def _parse_rows(self, rows: list[Element], namespace: str) -> None:
        """A row or cell without a reference follows the previous one."""
        cell_tag, value_tag, formula_tag, string_tag = (namespace + name for name in ("c", "v", "f", "is"))
        text: str | None
        for row in rows:
            self._row_number, column = int(row.get("r") or self._row_number + 1), -1
            for cell in row.findall(cell_tag):
                reference = cell.get("r")
                column = parse_column_letters(reference.rstrip(digits)) if reference else column + 1
                if (inline_string := cell.find(string_tag)) is not None:
                    text = parse_rich_text(inline_string)
                elif value := cell.findtext(value_tag):
                    text = self._format_value(value, cell.get("t", "n"), cell.get("s", "0"), column)
                else:
                    text = ""
                if (formula := cell.find(formula_tag)) is not None:
                    self._track_summary_row(formula, column)
                    if not self._has_result(cell, cell.findtext(value_tag) or text):
                        text = None
                        if formula.get("t") == "array":
                            self._sheet.merged_ranges.append(_parse_range(formula))
                if text != "":
                    self._rows.append(self._row_number)
                    self._columns.append(column)
                    self._texts.append(text)
            self._row_count += self._rows[-1:] == [self._row_number]

    def _format_uncached_value(self, value: str, cell_type: str, style: str, column: int) -> str:
        if cell_type in ("str", "inlineStr", "e"):
            return unescape_text(value)
        if not (value := value.strip()):
            return ""
        number_format, field_type = self._book.number_formats.get(style, NumberFormat()), self._types.get(column)
        match cell_type:
            case "s":
                return self._book.shared_strings[int(value)]
            case "n":
                return format_number(value, number_format, field_type or Type.STR, self._book.uses_1904_epoch)
            case "d":
                return format_iso_cell(value, number_format, field_type or Type.STR)
            case "b":
                return _BOOLEANS[value.lower()]
        raise ValueError(f"a cell has the unknown type {cell_type}")

    def _has_result(self, formula_cell: Element, value: str) -> bool:
        if self._book.needs_calculation:
            return value not in ("", "0")
        return bool(value) or (formula_cell.get("t") == "str" and formula_cell.find("{*}v") is not None)

    def _track_summary_row(self, formula: Element, column: int) -> None:
        if aggregate := _AGGREGATE.search(code := formula.text or ""):
            cells = _RANGE.fullmatch(aggregate[1])
            is_own_column = cells and cells[3] == cells[1] and parse_column_letters(cells[1]) == column
            if is_own_column or re.fullmatch(r"SUBTOTAL\(10[0-9],\w*\[.*\]\)", code):  # the total row of a table
                self._sheet.summary_rows.add(self._row_number)

    def _flush_cells(self) -> None:
        self._sheet.cells.vstack(
            pl.DataFrame([self._rows, self._columns, self._texts], _CELL_SCHEMA, orient="col"), in_place=True
        )
        self._rows, self._columns, self._texts = [], [], []


@cache
def parse_column_letters(letters: str) -> int:
    """Return the zero-based index of a column such as `AB`."""
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(f"{letters[:20]!r} is not a column")
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1])) - 1


def format_column_letters(index: int) -> str:
    return (format_column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _parse_range(element: Element) -> CellRange:
    """A reference to whole rows or columns, which no program writes for a merge, gives an empty range."""
    if not (match := _RANGE.fullmatch(element.attrib["ref"])):
        return CellRange(0, 0, 0, 0)
    left, top, right, bottom = match.groups()
    return CellRange(int(top), parse_column_letters(left), int(bottom or top), parse_column_letters(right or left))
