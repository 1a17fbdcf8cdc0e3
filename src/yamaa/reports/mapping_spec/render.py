"""Renders sheets as an HTML page, a Markdown file or an Excel workbook."""

__lazy_modules__ = ["jinja2"]

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from textwrap import wrap
from typing import Any

import jinja2

from yamaa.describe.lines import Line, format_lines
from yamaa.formats.excel.writer import add_table, create_workbook, write_cell
from yamaa.reports.mapping_spec.sheets import Cell, Sheet

_PROSE_COLUMN_WIDTHS = {
    "Rule": 75,
    "Computational Method": 75,
    "Conversion Definition": 65,
    "Description": 90,
    "Meaning": 110,
}
"""Maximum widths of the prose columns, which shrink least when a sheet is too wide."""
_PAGE_WIDTH = 180
"""The number of characters that are legible when printed across one page."""
_EXCEL_ROW_LINE_LIMIT = 26
"""Excel limits a row's height to 409 points and hides any overflow."""
_MARKDOWN_SPECIAL_PATTERN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)|@")


def get_cell_lines(cell: Cell) -> list[Line]:
    return cell if isinstance(cell, list) else [Line(cell)] * bool(cell)


def render_page(template: str, **context: object) -> str:
    """Render a template of `yamaa.reports` that extends `mapping_spec/layout.html`."""
    loader = jinja2.PackageLoader("yamaa", "reports")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template(template).render(context)


def _quote_css_string(text: str) -> str:
    return "'" + re.sub(r"[^\w ]", lambda match: f"\\{ord(match[0]):x} ", text) + "'"


def _assign_anchors(sheets: Sequence[Sheet]) -> list[list[str]]:
    """Return, by sheet and row, `ADSL.AGE` for a variable, `codelist.SEX` for a codelist's first row, or else ""."""
    anchors, used = [], set[str]()
    for sheet in sheets:
        anchors.append([""] * len(sheet.rows))
        for index, row in enumerate(sheet.rows if sheet.row_kind.endswith(("variable", "codelist")) else []):
            anchor = f"{row.dataset}.{row.name}" if row.dataset else f"codelist.{row.cells[0]}"
            if anchor not in used:
                used.add(anchor)
                anchors[-1][index] = anchor
    return anchors


@dataclass(repr=False, eq=False)
class SheetDocument:
    title: str
    hash: str
    sheets: list[Sheet]

    def to_html(self) -> str:
        """Render a self-contained HTML page."""
        return render_page(
            "mapping_spec/page.html",
            title=self.title,
            hash=self.hash,
            sheets=self.sheets,
            anchors=_assign_anchors(self.sheets),
            compute_column_widths=compute_column_widths,
            quote_css_string=_quote_css_string,
        )

    def to_markdown(self) -> str:
        lines = [f"# {_escape_markdown(self.title)}", "", f"Hash to sign (SHA-256): `{self.hash}`"]
        for sheet in self.sheets:
            table = [[*map(_escape_markdown, sheet.columns)], ["---"] * len(sheet.columns)]
            table += [
                ["<br>".join(map(_format_markdown_line, get_cell_lines(cell))) for cell in row.cells]
                for row in sheet.rows
            ]
            lines += ["", f"## {_escape_markdown(sheet.title)}", "", *(f"| {' | '.join(cells)} |" for cells in table)]
        return "\n".join(lines) + "\n"

    def write_workbook(self, path: Path) -> None:
        """Write the workbook directly to `path`. The caller is responsible for an atomic replacement."""
        with create_workbook(path, in_memory=True) as book:
            for sheet in self.sheets:
                _add_sheet(book, sheet, self.title, self.hash)


def _format_markdown_line(line: Line) -> str:
    marker = f"**{_escape_markdown(line.marker)}**" if line.marker.endswith(":") else line.marker
    return "&emsp;" * line.depth + " ".join(filter(None, [marker, _escape_markdown(line.text)]))


def _escape_markdown(text: str) -> str:
    text = re.sub(r" (?= )", "&nbsp;", _MARKDOWN_SPECIAL_PATTERN.sub(r"\\\g<0>", text))
    return "<br>".join(text.splitlines())


def compute_column_widths(sheet: Sheet) -> list[int]:
    """Return each column's width in characters: that of its longest line, up to a limit that depends on its content."""
    width_ranges: list[tuple[int, int]] = []
    for index, title in enumerate(sheet.columns):
        texts = {cell if isinstance(cell := row.cells[index], str) else format_lines(cell) for row in sheet.rows}
        longest = max((len(line) for text in texts for line in text.splitlines()), default=0)
        max_width = _PROSE_COLUMN_WIDTHS.get(title, 120 if len(sheet.columns) < 3 else 45 if longest > 90 else 27)
        min_width = 22 if title in ("Reviewer", "Sign-off") else max(map(len, re.split("[ /]", title))) + 5
        preferred_width = max(min_width, min(longest * 4 // 3 + 2, max_width))
        width_ranges.append(
            (max(min_width, preferred_width * 3 // 4) if title in _PROSE_COLUMN_WIDTHS else min_width, preferred_width)
        )
    required_width, preferred_width = map(sum, zip(*width_ranges, strict=True))
    scale = min(1, max(0.4, (_PAGE_WIDTH - required_width) / max(preferred_width - required_width, 1)))
    return [min_width + round((max_width - min_width) * scale) for min_width, max_width in width_ranges]


def _add_sheet(book: Any, sheet: Sheet, title: str, hash: str) -> None:
    """Add `sheet` to `book` with a print layout: `title` in the page header and `hash` in the footer."""
    widths = compute_column_widths(sheet)
    rows = [(row.changed, cells) for row in sheet.rows for cells in _split_row(row.cells, widths)]
    worksheet = add_table(book, sheet.title, sheet.columns, [], widths, wrap=True)
    base_format = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#C4CCD6"}
    styles = {False: book.add_format(base_format), True: book.add_format(base_format | {"bg_color": "#FFF2CC"})}
    heading = book.add_format(base_format | {"bold": True, "bg_color": "#DCE6F1"})
    # Most cells of a codelist are blank. Gridlines replace their borders, so that they need not be written.
    omits_blanks = sheet.row_kind == "codelist"
    worksheet.hide_gridlines(0 if omits_blanks else 1)
    for row_index, (style, cells) in enumerate(
        [(heading, sheet.columns), *((styles[is_changed], row) for is_changed, row in rows)]
    ):
        line_count = 1
        for column, text in enumerate(cells):
            if text:
                write_cell(worksheet, row_index, column, text, style)
                line_count = max(line_count, _estimate_line_count(text, widths[column]))
            elif not (omits_blanks and style is styles[False]):
                worksheet.write_blank(row_index, column, None, style)
        # LibreOffice does not autofit row heights when it opens the file.
        worksheet.set_row(row_index, min(409, 15 * line_count + 3))
    worksheet.autofilter(0, 0, len(rows), len(widths) - 1)
    worksheet.set_landscape()
    worksheet.fit_to_pages(1, 0)
    worksheet.repeat_rows(0)
    worksheet.set_margins(0.4, 0.4, 0.7, 0.7)
    worksheet.set_header(f"&L {title[:100].replace('&', '&&')}&R&A")
    worksheet.set_footer(f"&L&8 Hash {hash}&R&8 Page &P of &N")


def _split_row(cells: Sequence[Cell], widths: Sequence[int]) -> Iterator[list[str]]:
    """Split a row that is too tall into several. Short cells are repeated on each, so that filters select them all."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    if len(texts) == len(cells) and _fits_one_line("".join(texts), min(widths) * _EXCEL_ROW_LINE_LIMIT // 4):
        yield texts
        return
    columns = [[*_split_cell_text(format_lines(cell), width)] for cell, width in zip(cells, widths, strict=True)]
    for index, chunks in enumerate(zip_longest(*columns)):
        yield [
            (chunk or "") if len(column) > 1 or not index else column[0] * (len(column[0]) < 60)
            for chunk, column in zip(chunks, columns, strict=True)
        ]


def _split_cell_text(text: str, width: int) -> Iterator[str]:
    chunk: list[str] = []
    height, max_length = 0, width * _EXCEL_ROW_LINE_LIMIT // 2
    for line in text.split("\n"):
        for segment in (
            wrap(line, max_length, drop_whitespace=False, expand_tabs=False) if len(line) > max_length else [line]
        ):
            line_count = _estimate_line_count(segment, width)
            if chunk and height + line_count > _EXCEL_ROW_LINE_LIMIT:
                yield "\n".join(chunk)
                chunk, height = [], 0
            chunk.append(segment)
            height += line_count
    yield "\n".join(chunk)


def _fits_one_line(text: str, width: int) -> bool:
    """A fast test for most cells of a long codelist. It assumes that all characters are capitals."""
    return len(text) * 4 < width * 3 and "\n" not in text


def _estimate_line_count(text: str, width: int) -> int:
    """Estimate the wrapped line count of `text`. A capital letter is about a third wider than one unit of `width`."""
    if _fits_one_line(text, width):
        return 1
    line_count = 0
    for line in text.split("\n"):
        capital_fraction = sum(char.isupper() or not char.isascii() for char in line) / max(len(line), 1)
        line_capacity = max(1, int(width / (1 + capital_fraction / 3)))
        line_count += len(wrap(line, line_capacity)) if len(line) > line_capacity else 1
    return line_count
