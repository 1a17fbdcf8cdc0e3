"""Read a table from an Excel workbook. As in CSV, a field is text unless `types` declares it."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import replace
from typing import NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import polars as pl

from yamaa.diagnostics import Condition, suggest_similar_name
from yamaa.formats.excel.layout import (
    MAX_MERGED_CELLS,
    TableLayout,
    count_merged_cells,
    fill_merged_cells,
    find_records,
)
from yamaa.formats.excel.package import Workbook
from yamaa.formats.excel.worksheet import Worksheet, format_column_letters, parse_worksheet
from yamaa.formats.header_detection import MAX_HEADER_SEARCH_ROWS, parse_header_fields, score_header
from yamaa.formats.reader import LogicalField, PhysicalField, Reader, normalize_name

_FORMAT_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, ParseError, LookupError, ValueError, OverflowError)


class SheetHeader(NamedTuple):
    sheet: str
    row: int = 0
    names: Mapping[int, str] = {}
    """The text of the header cells, by column index."""


class XlsxReader(Reader):
    format_error_condition = Condition.SOURCE_XLSX_INVALID
    lenient_parsing = allows_decimal_comma = True

    def read_schema(self) -> Sequence[PhysicalField]:
        with self.open_workbook() as book:
            self.header = self._select_sheet([self._find_header(book, name) for name in self._list_sheets(book)])
        # A repeated heading is an error only if the specification reads it.
        counts, expected = Counter(self.header.names.values()), {*map(normalize_name, self.expected_names)}
        names = [
            format_column_name(name, column) if counts[name] > 1 and normalize_name(name) not in expected else name
            for column, name in self.header.names.items()
        ]
        self.column_indices = dict(zip(names, self.header.names, strict=True))
        return parse_header_fields(self, names, self._format_row_location(self.header.row))

    def read_frames(self, fields: Sequence[LogicalField], batch_size: int | None) -> Iterator[pl.DataFrame]:
        """Yield one frame, because a sheet lists its merged cells after all its rows."""
        types = {self.column_indices[field.physical_name]: field.type for field in fields}
        with self.open_workbook() as book:
            sheet = parse_worksheet(book, self.header.sheet, types)
        cells = self.fill_merged_cells(sheet, only_down=self.options.keep_headings)
        layout = find_records(sheet, cells, self.header.row, self.header.names)
        if not self.options.keep_headings:
            self._reject_doubtful_rows(layout)
        yield self.extract_columns(cells, layout.records, [field.physical_name for field in fields])

    def format_record_locations(self, record_indices: Sequence[int]) -> list[str]:
        return [self._format_row_location(self._row_numbers[index]) for index in record_indices]

    @contextmanager
    def open_workbook(self) -> Iterator[Workbook]:
        with self.translate_os_errors(), self.options.path.open("rb") as file:
            try:
                archive = ZipFile(file)
                self.check_compression_ratio(sum(member.file_size for member in archive.infolist()), file.seek(0, 2))
                yield Workbook(archive)
            except _FORMAT_ERRORS as error:
                reason = str(error).partition("\n")[0]
                message = f"is corrupt, is password-protected or is not an .xlsx workbook: {reason}"
                raise self.make_format_error(message, "malformed", "Save it again from Excel as .xlsx.") from None

    def fill_merged_cells(self, sheet: Worksheet, *, only_down: bool = False) -> pl.DataFrame:
        if only_down:
            sheet = replace(sheet, merged_ranges=[bounds._replace(right=bounds.left) for bounds in sheet.merged_ranges])
        if sheet.merged_ranges and count_merged_cells(sheet) > MAX_MERGED_CELLS:
            message = f"has more than {MAX_MERGED_CELLS:,} merged cells on one sheet"
            raise self.make_error(Condition.SOURCE_LIMIT_EXCEEDED, message, "Unmerge them.")
        return fill_merged_cells(sheet)

    def extract_columns(self, cells: pl.DataFrame, row_numbers: pl.Series, names: Sequence[str]) -> pl.DataFrame:
        """Return the text of the fields with the physical `names`, in the ascending `row_numbers`."""
        self._row_numbers = row_numbers
        names_by_column = {self.column_indices[name]: name for name in names}
        cells = cells.filter(pl.col("row").is_in(row_numbers.implode()), pl.col("column").is_in(list(names_by_column)))
        for row, column, _ in cells.filter(pl.col("text").is_null()).head(1).iter_rows():
            message = (
                f"{self._format_row_location(row)}: {names_by_column[column]} is a formula without a cached result"
            )
            raise self.make_format_error(message, "formula", "Open the workbook in Excel and save it.")
        groups = cells.with_columns(row=row_numbers.search_sorted(cells["row"])).partition_by("column", as_dict=True)
        columns = {name: pl.Series(dtype=pl.String).clear(len(row_numbers)) for name in names}
        for (column,), group in groups.items():
            columns[names_by_column[column]].scatter(group["row"], group["text"])
        return pl.DataFrame(columns)

    def _reject_doubtful_rows(self, layout: TableLayout) -> None:
        for row, text in layout.doubtful_rows.head(1).iter_rows():
            message = (
                f"{self._format_row_location(row)}: {str(text)[:60]!r} looks like a note or a heading, not a record"
            )
            hint = "Delete the row. If it is a record, select the whole table and turn on Data > Filter."
            raise self.make_error(Condition.SOURCE_ROW_AMBIGUOUS, message, hint, row=row)

    def _format_row_location(self, row_number: int) -> str:
        return f"sheet {self.header.sheet}, row {row_number}"

    def _list_sheets(self, book: Workbook) -> list[str]:
        if (name := self.options.sheet) is None:
            return [name for name, sheet in book.sheets.items() if sheet.is_visible]
        if matches := [sheet for sheet in book.sheets if normalize_name(sheet) == normalize_name(name)]:
            return [name] if name in matches else matches
        hint = suggest_similar_name(name, book.sheets) or f"Its sheets are {', '.join(book.sheets)}."
        raise self.make_error(Condition.SOURCE_SHEET_UNKNOWN, f"has no sheet {name}", hint)

    def _find_header(self, book: Workbook, sheet_name: str) -> SheetHeader:
        """Return the row that matches the most `expected_names`, or else the first row with two or more cells."""
        rows = _list_first_rows(sheet_name, parse_worksheet(book, sheet_name, {}, MAX_HEADER_SEARCH_ROWS).cells)
        best = max(rows, key=self._score_header, default=SheetHeader(sheet_name))
        if not (best_score := self._score_header(best)):
            return next((row for row in rows if len(row.names) > 1), next(iter(rows), best))
        nearby_names = [name for row in rows if abs(row.row - best.row) <= 2 for name in row.names.values()]
        if int(score_header(nearby_names, self.expected_names)) > best_score:
            # A header of several rows is complete in its last row, once the vertical merges are filled in.
            cells = self.fill_merged_cells(parse_worksheet(book, sheet_name, {}), only_down=True)
            return max(_list_first_rows(sheet_name, cells), key=self._score_header)
        return best

    def _select_sheet(self, headers: Sequence[SheetHeader]) -> SheetHeader:
        """Return the header with the highest score. A sheet that has the name of the input breaks a tie."""
        candidates = [header for header in headers if header.names] or [SheetHeader("")]
        max_score = int(max(map(self._score_header, candidates)))
        best = [header for header in candidates if self._score_header(header) >= max_score]
        best = [header for header in best if normalize_name(header.sheet) == normalize_name(self.options.name)] or best
        if max_score and len(best) > 1:
            message = f"has the expected fields on several sheets: {', '.join(header.sheet for header in best)}"
            hint = f"Select one in the input, for example sheet: {best[0].sheet}"
            raise self.make_error(Condition.SOURCE_SHEET_AMBIGUOUS, message, hint)
        return best[0]

    def _score_header(self, header: SheetHeader) -> float:
        return score_header([*header.names.values()], self.expected_names)


def format_column_name(heading: str, column: int) -> str:
    """Return a unique name for a column whose `heading` is repeated or empty."""
    return f"{heading} (column {format_column_letters(column)})".lstrip()


def _list_first_rows(sheet_name: str, cells: pl.DataFrame) -> list[SheetHeader]:
    rows = (
        cells.filter(pl.col("text").str.strip_chars() != "").group_by("row", maintain_order=True).agg("column", "text")
    )
    return [
        SheetHeader(sheet_name, row, dict(zip(columns, names, strict=True)))
        for row, columns, names in rows.head(MAX_HEADER_SEARCH_ROWS).iter_rows()
    ]
