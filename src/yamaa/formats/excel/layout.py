"""Tell the records of a sheet from its repeated headers, notes and totals, and fill in its merged cells."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from yamaa.formats.excel.worksheet import CellRange, Worksheet
from yamaa.kernels.series import set_null_where

MAX_MERGED_CELLS = 20_000_000
_WORDS = r"\p{L}{2}.*\s+\S|\S\s+.*\p{L}{2}|:\z"
"""Matches text of several words, or a label that ends in a colon."""
_EXPORT_STAMP = r"(?i)\A\s*(?:(?:exported|extracted|generated|printed) (?:on|at|by|from)\b|page \d+(?: of \d+)?\s*\z)"
"""Matches the only unmerged text below a table that is skipped. Any other text may be the key of a record."""


class TableLayout(NamedTuple):
    records: pl.Series
    """The ascending row numbers of the records."""
    notes: pl.Series
    """The rows that are certainly not records, without the repeated headers."""
    doubtful_rows: pl.DataFrame
    """`row` and first `text` of the records that may be notes or headers."""


def count_merged_cells(sheet: Worksheet) -> int:
    return int(_locate_merged_ranges(sheet).select((pl.col("height") * pl.col("width")).sum()).item())


def fill_merged_cells(sheet: Worksheet) -> pl.DataFrame:
    """Return the cells with the value of each merged range in all its columns, and in its rows that have any cell."""
    if not sheet.merged_ranges:
        return sheet.cells
    ranges = _locate_merged_ranges(sheet).join(
        sheet.cells.with_columns(has_value=True), left_on=["top", "left"], right_on=["row", "column"], how="left"
    )
    covered = (
        ranges.with_columns(index=pl.int_ranges("start", pl.col("start") + pl.col("height")))
        .explode("index", empty_as_null=False)
        .with_columns(column=pl.int_ranges("left", pl.col("right") + 1, dtype=pl.Int32))
        .explode("column", empty_as_null=False)
    )
    covered = covered.with_columns(row=_list_rows(sheet).gather(covered["index"]))
    uncovered = sheet.cells.join(covered, on=["row", "column"], how="anti")
    return pl.concat([uncovered, covered.filter("has_value").select(uncovered.columns)]).sort("row", "column")


def find_records(sheet: Worksheet, cells: pl.DataFrame, header_row: int, names: Mapping[int, str]) -> TableLayout:
    """Classify the rows below `header_row` that have a value in a column of `names`. `cells` has merges filled in."""
    header_end = max(
        [
            header_row,
            *(bounds.bottom for bounds in sheet.merged_ranges if bounds.top <= header_row and bounds.left in names),
        ]
    )
    rows = _summarize_rows(cells.filter(pl.col("row") > header_end, pl.col("column").is_in(list(names))), names)
    width, row_numbers = len(names), rows["row"]
    rows = rows.with_columns(is_after_gap=row_numbers.diff().fill_null(1) > 1)
    if width == 1:  # every note would have the shape of a record
        return TableLayout(row_numbers, row_numbers.clear(), rows.select("row", "text").clear())
    rows = rows.filter(pl.col("in_place_count") < width)
    row_numbers, is_after_gap = rows["row"], rows["is_after_gap"]
    is_outside_filter = row_numbers > (sheet.filter_range.bottom if sheet.filter_range else 0)
    first_column = min(names)
    merged_rows = [bounds.top for bounds in sheet.merged_ranges if bounds.left <= first_column < bounds.right]
    is_banner = row_numbers.is_in(merged_rows) & rows["is_uniform"]
    is_single = is_banner | ((rows["cell_count"] == 1) & is_outside_filter)
    is_in_last_block = (is_after_gap.cum_sum() == max(is_after_gap.sum(), 1)) & is_outside_filter
    label = set_null_where(rows["text"], rows["column"] != first_column)
    is_unusual = _find_unusual_labels(label, ~is_single & ~is_in_last_block)

    is_summary = row_numbers.is_in(list(sheet.summary_rows))
    is_sentence = is_single & (is_unusual | rows["text"].str.contains(_WORDS).fill_null(False))
    is_trailing = (~(is_sentence | is_banner | is_summary)).cum_sum(reverse=True) == 0
    is_below_table = (is_trailing & is_after_gap).cum_sum() > 0
    titles = cells.filter(pl.col("row") < header_row)["text"].implode()
    is_title = is_single & rows["text"].is_in(titles).fill_null(False) & (is_unusual | is_banner)
    is_export_stamp = is_unusual & label.str.contains(_EXPORT_STAMP).fill_null(False)
    is_note = (is_summary & is_trailing) | is_title | (is_below_table & (is_export_stamp | is_banner))

    is_footer = is_in_last_block & is_unusual.filter(is_in_last_block & label.is_not_null()).all() & is_unusual
    is_other_header = rows["name_count"] > max(width // 2, 1)
    # A row of units has no label, and no number.
    is_units_row = (row_numbers == header_end + 1) & label.is_null() & (label.null_count() == 1 < len(label))
    is_other_header |= is_units_row & is_outside_filter & ~rows["text"].str.contains(r"\A[-+]?[0-9]").fill_null(True)
    is_doubtful = is_below_table | is_banner | is_summary | (is_single & is_unusual) | is_footer | is_other_header
    doubtful_rows = rows.filter(is_doubtful & ~is_note).select("row", "text")
    return TableLayout(row_numbers.filter(~is_note), row_numbers.filter(is_note), doubtful_rows)


def _find_unusual_labels(labels: pl.Series, is_record: pl.Series) -> pl.Series:
    """Return the mask of the `labels` that look unlike those of the records."""
    has_words, has_digits = labels.str.contains(_WORDS), labels.str.contains("[0-9]")
    records_lack_words = labels.filter(is_record).count() > 0 and not has_words.filter(is_record).any()
    records_are_identifiers = records_lack_words and has_digits.filter(is_record).all()
    is_word = ~has_digits & labels.str.contains(r"\p{L}{3}")
    return ((has_words & records_lack_words) | (is_word & records_are_identifiers)).fill_null(False)


def _summarize_rows(cells: pl.DataFrame, names: Mapping[int, str]) -> pl.DataFrame:
    """Return the first cell of each row, its number of cells, and how many of them are names of the header."""
    normalized_names = {column: name.strip().lower() for column, name in names.items()}
    row, column, text = pl.col("row"), pl.col("column"), pl.col("text")
    normalized = text.str.strip_chars().str.to_lowercase()
    flags = (
        cells.lazy()
        .with_columns(normalized=normalized)
        .filter(pl.col("normalized").ne_missing(""))
        .with_columns(
            is_name=pl.col("normalized").is_in(list(normalized_names.values())),
            is_in_place=pl.col("normalized") == column.replace_strict(normalized_names),
            is_new=row.ne_missing(row.shift()) | text.ne_missing(text.shift()),
        )
    )
    rows = flags.group_by("row").agg(
        column.first(),
        text.first(),
        cell_count=pl.len(),
        name_count=pl.col("is_name").sum(),
        in_place_count=pl.col("is_in_place").sum(),
        is_uniform=pl.col("is_new").sum() == 1,
    )
    return rows.sort("row").collect(engine="in-memory")


def _list_rows(sheet: Worksheet) -> pl.Series:
    return sheet.cells["row"].unique().sort()


def _locate_merged_ranges(sheet: Worksheet) -> pl.DataFrame:
    """Add the `width` of each range, and its `start` and `height` among the rows that have any cell."""
    ranges = pl.DataFrame(sheet.merged_ranges, dict.fromkeys(CellRange._fields, pl.Int32), orient="row")
    rows = _list_rows(sheet)
    start, stop = rows.search_sorted(ranges["top"], "left"), rows.search_sorted(ranges["bottom"], "right")
    height = (stop.cast(pl.Int64) - start).clip(0)
    return ranges.with_columns(
        start=start.cast(pl.Int64), height=height, width=(pl.col("right") - pl.col("left") + 1).clip(0)
    )
