"""Pair the rows of two datasets, and find the pairs that may differ."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yamaa.formats.batching import parallel_map

Hashes = NDArray[np.uint64]
RowIndices = NDArray[np.int32]
ColumnsByName = Mapping[str, tuple[pl.Series, pl.Series]]
NO_ROWS = pl.Series(dtype=pl.UInt32)
HASHING_MIN_PAIRS = 50_000
_SAMPLE_SIZE = 500


@dataclass(eq=False)
class RowPairs:
    """Ascending row indices of A, and the index of the paired row of B for each."""

    a: pl.Series
    b: pl.Series

    def __len__(self) -> int:
        return len(self.a)

    @cached_property
    def in_order(self) -> list[bool]:
        """For each side, whether the indices are 0, 1, 2 and so on."""
        return [not len(rows) or (rows[-1] == len(rows) - 1 and rows.is_sorted()) for rows in (self.a, self.b)]

    def filter(self, mask: pl.Series) -> RowPairs:
        return self if mask.all() else RowPairs(self.a.filter(mask), self.b.filter(mask))

    def gather_cells(self, a: pl.Series, b: pl.Series) -> list[pl.Series]:
        """Return the values of `a` and `b` in each pair."""
        sides = zip((a, b), (self.a, self.b), self.in_order, strict=True)
        return [column.head(len(rows)) if in_order else _gather_rows(column, rows) for column, rows, in_order in sides]


class RowPairing(NamedTuple):
    pairs: RowPairs
    repeated: Sequence[pl.Series] = (NO_ROWS, NO_ROWS)
    """For A and for B, the rows whose key is not unique."""


def _gather_rows(column: pl.Series, rows: pl.Series) -> pl.Series:
    """Polars gathers from one chunk ten times as fast as from several, which repays a copy unless the rows are few."""
    return (column.rechunk() if len(rows) * 16 > len(column) else column)[rows]


def complement_rows(rows: pl.Series, height: int) -> pl.Series:
    return NO_ROWS if len(rows) == height else pl.repeat(True, height, eager=True).scatter(rows, False).arg_true()


def find_mostly_equal_columns(pairs: RowPairs, columns: ColumnsByName) -> ColumnsByName:
    """Return the `columns` that hardly differ in a sample, if there are enough unordered `pairs` for hashing to pay."""
    if len(pairs) < HASHING_MIN_PAIRS or all(pairs.in_order):
        return {}
    step = len(pairs) // _SAMPLE_SIZE + 1
    rows_a, rows_b = pairs.a.gather_every(step), pairs.b.gather_every(step)
    return {
        name: (a, b)
        for name, (a, b) in columns.items()
        if a.dtype == b.dtype and a.gather(rows_a).ne_missing(b.gather(rows_b)).sum() * 50 < len(rows_a)
    }


def find_hash_mismatches(pairs: RowPairs, a: Sequence[pl.Series], b: Sequence[pl.Series]) -> RowPairs:
    """Return the pairs that differ in any of the columns. Hashing them takes half the time of gathering them.

    Only the two hashes of a pair are compared, with a random seed, so the chance of missing a difference is 2^-64.
    """
    seed = random.SystemRandom().getrandbits(64)
    x, y = pairs.gather_cells(*parallel_map(lambda columns: _hash_rows(columns, seed), (a, b)))
    return pairs.filter(x != y)


def _hash_rows(columns: Sequence[pl.Series], seed: int = 0) -> pl.Series:
    return pl.DataFrame({str(number): column for number, column in enumerate(columns)}).hash_rows(seed)


def pair_by_position(height: int) -> RowPairs:
    rows = pl.int_range(height, dtype=pl.UInt32, eager=True)
    return RowPairs(rows, rows)


def pair_by_keys(a: Sequence[pl.Series], b: Sequence[pl.Series]) -> RowPairing:
    """Pair rows on a hash of their keys, and those with a repeated key in their order.

    Key columns are compared as cells too, so a collision of hashes could not hide a difference.
    """
    hashes = list(parallel_map(lambda keys: _hash_rows(keys).to_numpy(), (a, b)))
    if np.array_equal(hashes[0], hashes[1]):
        ordered = np.sort(hashes[0])
        repeated = pl.Series(hashes[0]).is_duplicated().arg_true() if (ordered[1:] == ordered[:-1]).any() else NO_ROWS
        return RowPairing(pair_by_position(len(ordered)), [repeated, repeated])
    indices_in_b = _match_unique_hashes(*hashes)
    if len(indices_in_b) == len(hashes[1]) and indices_in_b.min() >= 0:
        return RowPairing(RowPairs(pair_by_position(len(indices_in_b)).a, pl.Series(indices_in_b.view(np.uint32))))
    used = np.zeros(len(hashes[1]) + 1, bool)
    used[indices_in_b] = True
    key = pl.col("key")
    left, right = (
        pl.DataFrame({"row": rows, "key": side_hashes[rows]}).with_columns(nth=key.cum_count().over(key))
        for rows, side_hashes in zip(
            (np.flatnonzero(indices_in_b < 0), np.flatnonzero(~used[:-1])), hashes, strict=True
        )
    )
    rest = left.join(right, on=["key", "nth"])
    indices_in_b[rest["row"].to_numpy()] = rest["row_right"].to_numpy()
    paired = np.flatnonzero(indices_in_b >= 0)
    pairs = RowPairs(*(pl.Series(rows.astype(np.uint32)) for rows in (paired, indices_in_b[paired])))
    return RowPairing(pairs, [side.filter(key.is_duplicated())["row"].cast(pl.UInt32) for side in (left, right)])


def _match_unique_hashes(a: Hashes, b: Hashes) -> RowIndices:
    """Return the index in `b` of each hash of `a` that is unique on both sides, or -1. A few matches may be missed.

    Sorting plain numbers is several times as fast as a join, so the low bits of a hash store its row index.
    """
    low = 2 ** max(len(a), len(b)).bit_length() - 1

    def find_unique_hashes(hashes: Hashes) -> tuple[Hashes, RowIndices]:
        packed = hashes | low
        packed -= np.arange(len(hashes), dtype=np.uint32)
        packed.sort()
        rows = ~packed.astype(np.int32) & low
        packed |= low
        tied = np.flatnonzero(packed[1:] == packed[:-1])
        return (np.delete(packed, [tied, tied + 1]), np.delete(rows, [tied, tied + 1])) if len(tied) else (packed, rows)

    (high_a, rows_a), (high_b, rows_b) = parallel_map(find_unique_hashes, (a, b))
    indices_in_b = np.full(len(a), -1, np.int32)
    if np.array_equal(high_a, high_b):
        indices_in_b[rows_a] = rows_b
    elif len(high_b):
        indices_in_b[rows_a] = rows_b.take(high_b.searchsorted(high_a), mode="clip")
        indices_in_b[b.take(indices_in_b) != a] = -1
    return indices_in_b
