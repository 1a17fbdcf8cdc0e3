"""Write CSV in UTF-8 with line feeds. Each value has the text that a conversion to `str` produces."""

__lazy_modules__ = ["yamaa.kernels.numbers"]

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from yamaa.formats.batching import parallel_map, slice_frames
from yamaa.formats.csv.types import CSV_TYPES
from yamaa.formats.options import OutputDataset
from yamaa.kernels.casts import to_text
from yamaa.kernels.dtypes import get_language_type
from yamaa.kernels.numbers import format_decimals
from yamaa.kernels.series import make_row_index, replace_where

_NEEDS_QUOTES = '[",\r\n]'
_DICTIONARY_SIZE_THRESHOLD = 50_000


class _ColumnGroup(NamedTuple):
    """Adjacent columns that are written as one column."""

    expression: pl.Expr
    dictionary: pl.Series | None = None
    """If set, `expression` evaluates to indices into these formatted values."""


def write_csv(dataset: OutputDataset, frames: Iterable[pl.DataFrame], path: Path) -> None:
    def format_frame(frame: pl.DataFrame) -> pl.DataFrame:
        columns = frame.select(group.expression for group in groups)
        return pl.DataFrame(
            {
                column.name: _format_cells(column, dataset) if dictionary is None else dictionary[column]
                for (_, dictionary), column in zip(groups, columns, strict=True)
            }
        )

    dictionaries = {name: _format_cells(values, dataset) for name, values in dataset.dictionaries.items()}
    groups = _group_columns(dataset.frame, dictionaries, dataset.missing_text)
    with path.open("wb", buffering=0) as file:
        dataset.frame.clear().write_csv(file)
        for formatted in parallel_map(format_frame, slice_frames(frames)):
            formatted.write_csv(file, include_header=False, quote_style="never", null_value=dataset.missing_text)


def _format_cells(values: pl.Series, dataset: OutputDataset) -> pl.Series:
    csv_type, decimals = CSV_TYPES[get_language_type(values.dtype)], dataset.decimals
    if csv_type.may_need_quotes:
        return _quote_text(values)
    if csv_type.uses_decimals and decimals is not None:
        return format_decimals(values, decimals)
    return values if csv_type.native_write else to_text(values)


def _group_columns(frame: pl.DataFrame, dictionaries: Mapping[str, pl.Series], missing_text: str) -> list[_ColumnGroup]:
    """Merge the dictionaries of adjacent columns, because the time to write is proportional to the cell count."""
    groups: list[_ColumnGroup] = []
    for first, *others in _find_shared_index_columns(frame, dictionaries):
        group = _ColumnGroup(pl.nth(frame.get_column_index(first.name)))
        if first.name in dictionaries:
            entries = pl.DataFrame({column.name: dictionaries[column.name] for column in (first, *others)})
            joined = pl.concat_str(pl.all().cast(pl.String).fill_null(missing_text), separator=",")
            dictionary = (
                entries.select(joined.append(pl.lit(",".join([missing_text] * entries.width)))).to_series().rechunk()
            )
            group = _ColumnGroup(group.expression.cast(pl.UInt32), dictionary)
            previous = groups[-1].dictionary if groups else None
            max_size = min(_DICTIONARY_SIZE_THRESHOLD, frame.height // 8)
            if previous is not None and (size := len(previous) * len(dictionary)) <= max_size:
                indices = make_row_index(size)
                product = previous[indices // len(dictionary)] + "," + dictionary[indices % len(dictionary)]
                group = _ColumnGroup(groups.pop().expression * len(dictionary) + group.expression, product)
        groups.append(group)
    return groups


def _find_shared_index_columns(frame: pl.DataFrame, dictionaries: Mapping[str, pl.Series]) -> list[list[pl.Series]]:
    """Group adjacent columns that have equal indices and equal dictionary sizes, as the fields of one lookup do."""
    groups: list[list[pl.Series]] = []
    for column in frame:
        previous = groups[-1][0] if groups else None
        if (
            previous is not None
            and 0 < len(dictionaries.get(previous.name, ())) == len(dictionaries.get(column.name, ()))
            and column.equals(previous)
        ):
            groups[-1].append(column)
        else:
            groups.append([column])
    return groups


def _quote_text(text: pl.Series) -> pl.Series:
    """Quote the values that need it. Polars would test every cell, including numbers and dictionary-encoded text."""
    needs_quotes = text == ""
    if text.str.join("").str.contains(_NEEDS_QUOTES).any():
        needs_quotes |= text.str.contains(_NEEDS_QUOTES)
    return replace_where(
        text, needs_quotes, text, lambda values: '"' + values.str.replace_all('"', '""', literal=True) + '"'
    )
