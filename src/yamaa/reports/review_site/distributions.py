"""The distribution of a column: its statistics, and its frequencies or its histogram."""

from typing import NamedTuple

import numpy as np
import polars as pl

from yamaa.diagnostics import format_count
from yamaa.table import format_cell

_FREQUENCY_LIMIT = 8
"""The maximum number of values whose frequencies are listed."""
_BIN_COUNT = 20


class Bin(NamedTuple):
    minimum: str
    maximum: str
    row_count: int


class ColumnSummary(NamedTuple):
    brief: str
    statistics: list[tuple[str, str]]
    frequencies: list[tuple[str | None, int]]
    """Each value with its row count, or the most frequent ones if there are many."""
    histogram: list[Bin]
    """Bins of equal width, each with the extremes of the values in it. Empty unless many values are ordered."""
    row_count: int


def summarize_column(values: pl.Series) -> ColumnSummary:
    present, missing_count = (
        (values.drop_nulls() if values.has_nulls() else values).rename("value"),
        values.null_count(),
    )
    distinct_count, is_text = present.n_unique(), values.dtype == pl.String
    brief, statistics = format_count(distinct_count, "value"), [("Distinct values", f"{distinct_count:,}")]
    if distinct_count > 1 and not is_text:
        averages = [("Median", present.median()), ("Mean", present.mean())] if values.dtype.is_numeric() else []
        extremes = [("Minimum", present.min()), *averages, ("Maximum", present.max())]
        statistics += [(name, _format_statistic(each)) for name, each in extremes]
        brief = f"{_format_statistic(present.min())} to {_format_statistic(present.max())}" if averages else brief
    frequencies: list[tuple[str | None, int]] = []
    histogram = [] if is_text or distinct_count <= _FREQUENCY_LIMIT else _compute_histogram(present)
    if not histogram:
        counts = present.value_counts().top_k(_FREQUENCY_LIMIT, by=["count", "value"], reverse=[False, True])
        counts = (
            counts.sort("value").sort("count", descending=True, maintain_order=True)
            if is_text
            else counts.sort("value")
        )
        frequencies += [(value if is_text else format_cell(value), count) for value, count in counts.iter_rows()]
    frequencies += [(None, missing_count)] * bool(missing_count)
    brief = "\n".join([brief] * bool(distinct_count) + [f"{missing_count:,} missing"] * bool(missing_count))
    return ColumnSummary(brief, statistics, frequencies, histogram, len(values))


def _compute_histogram(values: pl.Series) -> list[Bin]:
    """`values` has no null, and is not constant."""
    numbers = values.to_physical().to_numpy()
    halves = numbers / 2  # Halving first keeps the range of extreme floats finite.
    if not 0 < (span := halves.max() - halves.min()) < np.inf:
        return []
    indices = ((halves - halves.min()) / span * _BIN_COUNT).astype(np.intp).clip(max=_BIN_COUNT - 1)
    lows, highs = np.full(_BIN_COUNT, numbers.max()), np.full(_BIN_COUNT, numbers.min())
    np.minimum.at(lows, indices, numbers)
    np.maximum.at(highs, indices, numbers)
    minima, maxima = (pl.Series(each).cast(values.dtype).to_list() for each in (lows, highs))
    return [
        Bin(_format_statistic(low), _format_statistic(high), count) if count else Bin("", "", 0)
        for low, high, count in zip(minima, maxima, np.bincount(indices, minlength=_BIN_COUNT).tolist(), strict=True)
    ]


def _format_statistic(value: object) -> str:
    return format_cell(float(f"{value:.6g}") if isinstance(value, float) and abs(value) < 1e5 else value)
