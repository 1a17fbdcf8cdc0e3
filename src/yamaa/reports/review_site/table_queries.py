"""Filters and sorts the rows of a table."""

import operator
import re
from collections.abc import Mapping

import polars as pl

from yamaa.kernels.casts import to_text

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne, "!=": operator.ne}
_COMPARISONS |= {"=": operator.eq, "<": operator.lt, ">": operator.gt}
_FILTER_PATTERN = re.compile(f"({'|'.join(_COMPARISONS)})?(.*)", re.DOTALL)
_NUMBER_SAMPLE_SIZE = 100


class QueryError(Exception):
    """A filter or a sort order is invalid. The message is for the reader."""


def query_rows(
    frame: pl.DataFrame, rows: pl.Series | None, filters: Mapping[str, str], sort: str = "", *, descending: bool = False
) -> pl.Series:
    """Return the indices among `rows`, by default all, that pass each column's filter, in the order of `sort`."""
    if unknown := [name for name in [*filters, sort] if name and name not in frame]:
        raise QueryError(f"The table has no column {unknown[0]}.")

    def get_values(name: str) -> pl.Series:
        return frame[name] if rows is None else frame[name].gather(rows)

    for name, text in filters.items():
        passing = _evaluate_filter(get_values(name), text).arg_true()
        rows = passing if rows is None else rows.gather(passing)
    if sort:
        values = parse_numbers(get_values(sort)).to_frame("value").with_row_index()
        order = values.sort("value", descending=descending, nulls_last=True, maintain_order=True)["index"]
        return order if rows is None else rows.gather(order)
    return pl.int_range(frame.height, dtype=pl.UInt32, eager=True) if rows is None else rows


def parse_numbers(values: pl.Series) -> pl.Series:
    """Return `values` as numbers if they are text that holds only numbers, as a field of a CSV file may."""
    if values.dtype != pl.String:
        return values
    for part in values.head(_NUMBER_SAMPLE_SIZE), values:
        if (numbers := part.cast(pl.Float64, strict=False)).null_count() > part.null_count():
            return values
    return numbers


def _evaluate_filter(values: pl.Series, text: str) -> pl.Series:
    match = _FILTER_PATTERN.fullmatch(text)
    assert match
    symbol, operand = match.groups()
    compare, is_numeric = _COMPARISONS.get(symbol, operator.eq), values.dtype.is_numeric()
    if not operand and compare in (operator.eq, operator.ne):
        return values.is_null() if compare is operator.eq else values.is_not_null()
    if not (symbol or is_numeric):
        return to_text(values).str.contains(f"(?i){pl.escape_regex(operand)}")
    number = pl.Series([operand.strip()]).cast(pl.Float64, strict=False)[0]
    if is_numeric and number is None:
        raise QueryError(f"{values.name} is numeric, but its filter has {operand!r}, which is not a number.")
    if is_numeric:  # a float cannot hold every large integer
        integer = pl.Series([operand.strip()]).cast(pl.Int64, strict=False)[0] if values.dtype.is_integer() else None
        left, right = (values.cast(pl.Float64), number) if integer is None else (values, integer)
    elif number is not None and values.dtype == pl.String and compare not in (operator.eq, operator.ne):
        left, right = values.cast(pl.Float64, strict=False), number
    else:
        left, right = to_text(values), operand
    passing: pl.Series = compare(left, right)
    return passing.fill_null(compare is operator.ne)
