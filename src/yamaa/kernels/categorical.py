"""Casts text to Categorical, without the lookup of each row in the mapping of Polars where that is slow."""

from typing import cast

import polars as pl

from yamaa.kernels.config import get_config
from yamaa.kernels.series import make_constant_series, remove_name, set_null_where, wrap_integers

_MAX_CACHED_CATEGORIES = 1 << 18
_SLOTS_PER_CATEGORY = 16
_MIN_SLOTS = 1 << 14


def create_categorical_dtype() -> pl.Categorical:
    """Return a categorical type whose codes start at 0. Polars' default categories are global to the process."""
    return pl.Categorical(pl.Categories.random())


def list_categories(dtype: pl.DataType, start: int, end: int) -> pl.Series:
    """Return the categories of `dtype` whose codes are from `start` up to `end`."""
    return pl.int_range(start, end, dtype=pl.UInt32, eager=True).cat.to(dtype)


def count_categories(codes: pl.Series) -> int:
    return 0 if (last := codes.max()) is None else cast(int, last) + 1


def find_run_starts(values: pl.Series) -> pl.Series | None:
    """Return the mask of the rows that differ from the previous row, or None unless the runs are long."""
    sample_rows = get_config().encoding_sample_rows
    if len(values) < sample_rows or values[1:sample_rows].ne_missing(values[: sample_rows - 1]).sum() > sample_rows / 8:
        return None
    run_starts = pl.concat([pl.Series([True]), values[1:].ne_missing(values[:-1])], rechunk=True)
    return run_starts if run_starts.sum() < len(values) // 4 else None


class CategoricalEncoder:
    """Casts successive series to one Categorical type.

    A direct-mapped table from hash to code is up to twice as fast as the concurrent hash map of Polars. Each hit is
    verified against the category's text, so collisions are safe.
    """

    def __init__(self) -> None:
        self._categories = pl.Series(dtype=create_categorical_dtype())
        """The category of each cached code. Polars discards the codes of a type as soon as no series has that type."""
        self._category_texts = pl.Series(dtype=pl.String)
        self._category_count = 0
        self._table = pl.Series(dtype=pl.UInt32)

    def encode(self, text: pl.Series) -> pl.Series:
        unnamed, config = remove_name(text), get_config()
        if not self._category_count and len(text) > 4 * config.encoding_sample_rows:
            self._cast_text(unnamed[: config.encoding_sample_rows])
        starts = range(0, len(text) or 1, slice_rows := 2 * config.slice_rows)
        slices = [self._encode_slice(unnamed.slice(start, slice_rows)) for start in starts]
        return pl.concat(slices, rechunk=True).alias(text.name)

    def _encode_slice(self, text: pl.Series) -> pl.Series:
        if len(text) and not text.has_nulls() and text[0] == text[-1] and (text == text[:1]).all():
            return self._cast_text(text[:1]).new_from_index(0, len(text))
        if (run_starts := find_run_starts(text)) is not None:
            return self._cast_text(text.filter(run_starts))[run_starts.cum_sum() - 1]
        if len(text) < 4 * get_config().encoding_sample_rows or not 0 < self._category_count <= _MAX_CACHED_CATEGORIES:
            return self._cast_text(text)
        self._update_table()
        codes = self._table[self._find_slots(text)]
        if (is_miss := self._category_texts[codes] != text).any():
            misses = is_miss.arg_true()
            codes.scatter(misses, self._cast_text(text[misses]).to_physical())
            self._update_table()
        return self._categories[set_null_where(codes, text.is_null())]

    def _cast_text(self, text: pl.Series) -> pl.Series:
        encoded = text.cast(self._categories.dtype)
        self._category_count = max(self._category_count, count_categories(encoded.to_physical()))
        return encoded

    def _find_slots(self, text: pl.Series) -> pl.Series:
        return wrap_integers(text.hash(), pl.UInt32) % len(self._table)

    def _update_table(self) -> None:
        start, end = len(self._categories), self._category_count
        if start == end:
            return
        added = list_categories(self._categories.dtype, start, end)
        self._categories = pl.concat([self._categories, added], rechunk=True)
        self._category_texts = pl.concat([self._category_texts, added.cast(pl.String)], rechunk=True)
        if 2 * len(self._table) < end * _SLOTS_PER_CATEGORY:
            start, self._table = 0, make_constant_series(0, pl.UInt32, max(end * _SLOTS_PER_CATEGORY, _MIN_SLOTS))
        self._table.scatter(self._find_slots(self._category_texts[start:]), self._categories[start:].to_physical())
