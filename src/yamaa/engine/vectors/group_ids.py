"""Grouping, sorting and joining on integer ids that represent the values."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from yamaa.engine.vectors.vector import ChunkedVector, Vector, compute_elementwise, compute_elementwise_all
from yamaa.kernels.config import get_config
from yamaa.kernels.series import fill_null, gather_values, make_constant_series, make_row_index, wrap_integers


class SortTerm(NamedTuple):
    values: Vector
    descending: bool
    nulls_last: bool


class GroupIds(Struct, eq=False, dict=True):
    """An id below `size` for each row. The ids preserve the equality and order of the rows."""

    numbers: pl.Series
    size: int
    sort_key: tuple[SortTerm, ...] | None = None
    """Identifies the vectors and directions that the ids order the rows by, if it is known."""

    @classmethod
    def from_vector(cls, values: Vector, *, descending: bool = False, nulls_last: bool = False) -> GroupIds:
        if values.dictionary_size == 1 and values.is_complete:
            return cls.combine([], values.height)
        codes, size = values.encoding.codes, len(values.encoding.dictionary)
        if is_complete := codes.min() != 0:
            nulls_last = descending
        if is_complete and size == 2:
            return cls.combine([], values.height)
        sort_key = (SortTerm(values, descending, nulls_last),)
        if descending == nulls_last:
            return cls(size - 1 - codes if descending else codes, size, sort_key)
        return cls((size - codes if descending else codes + (size - 1)) % size, size, sort_key)

    @classmethod
    def from_sort_term(cls, term: SortTerm) -> GroupIds:
        return cls.from_vector(term.values, descending=term.descending, nulls_last=term.nulls_last)

    @classmethod
    def combine(cls, keys: Iterable[GroupIds], height: int) -> GroupIds:
        """Return ids that order the rows lexicographically by `keys`."""
        terms, size = list[GroupIds](), 1
        for key in (key for key in keys if key.size > 1):
            if size * key.size >= 2**63:
                terms = [_pack_keys(terms).to_dense(), key.to_dense()]
                size = terms[0].size * terms[1].size
            else:
                terms, size = [*terms, key], size * key.size
        return _pack_keys(terms) if terms else cls(make_constant_series(0, pl.UInt32, height), 1, ())

    @property
    def fits_table(self) -> bool:
        """Whether `size` is small enough for a lookup table that is indexed by id."""
        return self.size <= 4 * len(self.numbers) + 1024

    def to_dense(self) -> GroupIds:
        """Return equivalent ids that fit a lookup table."""
        if self.fits_table:
            return GroupIds(self.numbers.cast(pl.UInt32), self.size)
        ranks = self.numbers.rank("dense").cast(pl.UInt32)
        return GroupIds(ranks - 1, int(str(ranks.max() or 0)))

    @cached_property
    def is_sorted(self) -> bool:
        return not self.numbers.has_nulls() and self.numbers.is_sorted()

    def take(self, index: pl.Series | None) -> GroupIds:
        return self if index is None else GroupIds(gather_values(self.numbers, index), self.size)

    @cached_property
    def is_unique(self) -> bool:
        numbers = self.numbers
        if len(numbers) > self.size or (numbers[1:] > numbers[:-1]).all():
            return len(numbers) <= self.size
        fits_bitmap = self.size <= min(32 * len(numbers), 2**31)
        return (self.any_by_group(None).sum() if fits_bitmap else numbers.n_unique()) == len(numbers)

    def with_row_index(self) -> GroupIds:
        """Return ids that break ties by row index."""
        height = len(self.numbers)
        return GroupIds.combine([self, GroupIds(make_row_index(height), height)], height)

    def arg_sort(self) -> pl.Series | None:
        """Return the row indices of a stable ascending sort, or None if the rows are already sorted."""
        if self.numbers.is_sorted():
            return None
        if self.size * len(self.numbers) >= 2**63:
            return self.numbers.to_frame("n").select(pl.arg_sort_by("n", maintain_order=True)).to_series()
        return wrap_integers(self.with_row_index().numbers.sort() % len(self.numbers), pl.UInt32)

    def factorize(self) -> tuple[pl.Series, GroupIds]:
        """Return the first row index of each group, and ids that number the groups in order of first appearance."""
        dense = self.to_dense()
        first_rows = dense.arg_first().drop_nulls().sort()
        return first_rows, GroupIds(
            invert_index(dense.numbers.gather(first_rows), dense.size).gather(dense.numbers), len(first_rows)
        )

    def aggregate(self, columns: dict[str, pl.Series], **aggregations: pl.Expr) -> dict[str, Vector]:
        """Evaluate each aggregation on the rows of each group, in row order. An empty group gives missing."""
        groups = self.numbers.set_sorted() if self.is_sorted else self.numbers
        query = pl.LazyFrame({"group": groups, **columns}).group_by("group").agg(**aggregations)
        is_large = len(self.numbers) > get_config().min_parallel_rows
        reduced = query.collect(engine="streaming" if is_large else "in-memory")
        slots = invert_index(reduced["group"], self.size)
        return {name: Vector(reduced[name]).take(slots) for name in aggregations}

    @cached_property
    def sizes(self) -> pl.Series:
        """The row count of each group."""
        if self._has_short_runs:
            return fill_null(self._last_rows + 1 - self.arg_first(), 0).cast(pl.Int64)
        return fill_null(self.aggregate({}, size=pl.len())["size"].series, 0).cast(pl.Int64)

    @property
    def _has_short_runs(self) -> bool:
        """Whether the groups are so many and so ordered that scattering their ends is faster than a group-by."""
        return self.size * 16 > len(self.numbers) > 0 and self.is_sorted

    @cached_property
    def _last_rows(self) -> pl.Series:
        return invert_index(self.numbers, self.size)

    def arg_first(self, mask: pl.Series | None = None) -> pl.Series:
        """Return the index of each group's first row in `mask`."""
        index, numbers = make_row_index(len(self.numbers)), self.numbers
        if mask is not None:
            index, numbers = index.filter(mask), numbers.filter(mask)
        return _scatter_into_table(self.size, numbers.reverse(), index.reverse())

    def arg_extreme(self, order: GroupIds, keep: str) -> pl.Series:
        """Return the index of each group's first or last row in `order`, according to `keep`."""
        if self._has_short_runs:
            order = order.with_row_index()
            priority = order if keep == "last" else GroupIds(order.size - 1 - order.numbers, order.size)
            return self.find_running_best(priority)[self._last_rows]
        ranked = pl.col("ranked").min() if keep == "first" else pl.col("ranked").max()
        height = len(self.numbers)
        best = self.aggregate({"ranked": order.with_row_index().numbers}, best=ranked % max(height, 1))["best"]
        return best.series.cast(pl.UInt32)

    def find_running_best(self, priority: GroupIds) -> pl.Series:
        """Return the index of the highest `priority` so far in each row's group. The ids must be sorted."""
        ranked = GroupIds.combine([self, priority], len(self.numbers)).numbers
        return (make_row_index(len(ranked)) * (ranked == ranked.cum_max()).cast(pl.UInt32)).cum_max()

    def any_by_group(self, mask: pl.Series | None) -> pl.Series:
        """Return whether each group has a row in `mask`."""
        selected = (self.numbers if mask is None else self.numbers.filter(mask)).drop_nulls()
        return make_index_mask(selected, self.size)


def _pack_keys(keys: Sequence[GroupIds]) -> GroupIds:
    """Return the mixed-radix number whose digits are `keys`. The product of their sizes must be below 2^63."""
    if len(keys) == 1:
        return keys[0]
    size = prod(key.size for key in keys)
    dtype = pl.UInt32 if size < 2**32 else pl.UInt64

    def pack[T: (pl.Series, pl.Expr)](first: T, *others: T) -> T:
        packed = first.cast(dtype, wrap_numerical=True)
        for key, digit in zip(keys[1:], others, strict=True):
            packed = packed * key.size + digit.cast(dtype, wrap_numerical=True)
        return packed

    digits = [key.numbers for key in keys]
    is_long = len(digits[0]) > 2 * get_config().slice_rows  # A query costs more than the arithmetic on a short series.
    return GroupIds(
        compute_elementwise(pack, *digits).series.rechunk() if is_long else pack(*digits), size, concat_sort_keys(keys)
    )


def concat_sort_keys(keys: Sequence[GroupIds]) -> tuple[SortTerm, ...] | None:
    """Return the `sort_key` of the combination of `keys`."""
    if any(key.sort_key is None for key in keys):
        return None
    return tuple(term for key in keys for term in key.sort_key or ())


def make_index_mask(index: pl.Series, size: int) -> pl.Series:
    """Return whether each integer below `size` occurs in `index`."""
    return make_constant_series(False, pl.Boolean, size).scatter(index, True)


def invert_index(index: pl.Series, size: int) -> pl.Series:
    """Return the position in `index` of each integer below `size`, or null if it does not occur."""
    return _scatter_into_table(size, index, make_row_index(len(index)))


def _scatter_into_table(size: int, index: pl.Series, values: pl.Series) -> pl.Series:
    """Polars scatters in order, so the last write to an index wins. This is ten times faster than a group-by."""
    table = make_constant_series(None, pl.UInt32, size)
    return table.scatter(index, values) if len(index) else table


def make_shared_ids(sides: Sequence[Vector]) -> GroupIds:
    """Return ids for the concatenation of `sides`. Ints and floats compare by their exact values."""
    if len({side.dtype for side in sides}) == 1:
        if all(side.dictionary_size == 1 for side in sides):
            dictionaries = Vector.concat([side.get_dictionary()[0] for side in sides])
            if all(side.is_complete for side in sides) and GroupIds.from_vector(dictionaries).size == 1:
                return GroupIds.combine([], sum(side.height for side in sides))
        return _encode_sides(sides)
    floats, remainders = zip(*map(split_float_remainder, sides), strict=True)
    nearest = GroupIds.from_vector(Vector.concat(floats))
    if not any(remainders):
        return nearest
    filled = [
        remainder or compute_elementwise(lambda x: x.is_null().cast(pl.Int64) * 0, side)
        for remainder, side in zip(remainders, sides, strict=True)
    ]
    return GroupIds.combine([nearest, GroupIds.from_vector(Vector.concat(filled))], len(nearest.numbers)).to_dense()


def _encode_sides(sides: Sequence[Vector]) -> GroupIds:
    """Encode the dictionaries of `sides` together, so that each side's rows take a single gather."""
    if sum(side.height for side in sides) <= get_config().min_dictionary_rows:
        return GroupIds.from_vector(Vector.concat(sides))
    encodings = [side.get_dictionary() for side in sides]
    codes, dictionary = ChunkedVector([values for values, _ in encodings]).encoding
    numbers, offset = [], 0
    for values, index in encodings:
        side_codes, offset = codes.slice(offset, values.height), offset + values.height
        numbers.append(side_codes if index is None else fill_null(gather_values(side_codes, index), 0))
    return GroupIds(pl.concat(numbers), len(dictionary))


def split_float_remainder(numbers: Vector) -> tuple[Vector, Vector | None]:
    """Return the nearest floats and, if any int exceeds 2^53 in magnitude, the rounding remainders."""
    if numbers.dtype == pl.Float64:
        return numbers, None
    floats, large = compute_elementwise_all(lambda x: [x.cast(pl.Float64), (x > 2**53) | (x < -(2**53))], numbers)
    if not large.any():
        return floats, None
    return floats, compute_elementwise(
        lambda x: (x.cast(pl.Int128) - x.cast(pl.Float64).cast(pl.Int128)).cast(pl.Int64), numbers
    )
