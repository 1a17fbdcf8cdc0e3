"""A set of rows, stored as one vector per column."""

from collections.abc import Hashable, Sequence
from typing import Any

import polars as pl
from msgspec import Struct, field

from yamaa.compiler.plan.nodes import RECORD_NUMBER, TEMPLATE_NUMBER
from yamaa.engine.vectors.group_ids import GroupIds, concat_sort_keys, invert_index
from yamaa.engine.vectors.vector import ConstantVector, Vector, map_vectors
from yamaa.kernels.series import find_true_indices

TEMPLATE_KEY = TEMPLATE_NUMBER
"""The key of the column that holds each output row's template number."""
SOURCE_SEQUENCE_KEY = "#source sequence"
"""On a row that is built from SELF, the key of its source row's sequence number."""


class Batch(Struct, eq=False, weakref=True):
    height: int
    values: dict[str, Vector] = field(default_factory=dict)
    """Output columns by name, and input fields by key."""
    row_label: str = "record"
    group_rows: tuple[Batch, GroupIds] | None = None
    """For grouped rows: the records of all groups, and the row index of each record."""
    outer: tuple[Batch, pl.Series] | None = None
    """For the pairs of a join: the left batch, and the left row index of each pair."""
    permutation: pl.Series | None = None
    """After a filter or a sort that changed the rows: the index of each row in the batch before both."""
    memo: dict[Hashable, Any] = field(default_factory=dict)

    def take(self, index: pl.Series | None, mask: pl.Series | None = None) -> Batch:
        """Apply `Vector.take` to each column."""
        if index is None:
            return self.copy()
        outer = self.outer and (self.outer[0], self.outer[1].gather(index))
        columns = {key: values.take(index, mask) for key, values in self.values.items()}
        return Batch(len(index), columns, self.row_label, None, outer)

    def filter(self, mask: pl.Series) -> Batch:
        if mask.all():
            return self.copy()
        kept = self.take(index := find_true_indices(mask), mask)
        kept.permutation = index
        if self.group_rows:
            records, groups = self.group_rows
            kept_groups = invert_index(index, self.height).gather(groups.numbers)
            kept.group_rows = records.filter(kept_groups.is_not_null()), GroupIds(kept_groups.drop_nulls(), kept.height)
        return kept

    def copy(self) -> Batch:
        """Return a shallow copy with an empty memo, to which columns can be added."""
        return Batch(self.height, dict(self.values), self.row_label, self.group_rows, self.outer)

    @staticmethod
    def concat(batches: Sequence[Batch]) -> Batch:
        """Concatenate the rows of `batches`. A column that a batch lacks is missing on its rows."""
        if len(batches) == 1:
            return batches[0]
        parts: dict[str, list[tuple[int, Vector]]] = {}
        height = 0
        for batch in batches:
            for key, values in batch.values.items():
                parts.setdefault(key, []).append((height, values))
            height += batch.height
        columns = {key: _concat_at_offsets(each, height) for key, each in parts.items()}
        return Batch(height, columns, batches[0].row_label)

    def get_group_ids(self, values: Sequence[Vector]) -> GroupIds:
        """Return an id for each row's combination of `values`. Missing values compare equal."""
        key = ("ids", *values)
        if key not in self.memo:
            self.memo[key] = GroupIds.combine(map_vectors(GroupIds.from_vector, values, self.height), self.height)
        ids: GroupIds = self.memo[key]
        return ids

    def arg_sort(self, *keys: GroupIds) -> pl.Series | None:
        """Like `GroupIds.arg_sort`. Windows and the output share a sort, however they split its terms into `keys`."""
        key = ("arg_sort", keys if (sort_key := concat_sort_keys(keys)) is None else sort_key)
        if key not in self.memo:
            self.memo[key] = GroupIds.combine(keys, self.height).arg_sort()
        order: pl.Series | None = self.memo[key]
        return order

    def get_record_numbers(self) -> dict[str, Vector]:
        """Return each row's source record number, by input name."""
        suffix = f".{RECORD_NUMBER}"
        return {key.removesuffix(suffix): values for key, values in self.values.items() if key.endswith(suffix)}


def _concat_at_offsets(parts: list[tuple[int, Vector]], height: int) -> Vector:
    """Return `height` rows with each vector of `parts` at its offset. Each gap is one chunk of missing values."""
    null, chunks, end = pl.Series([None], dtype=parts[-1][1].dtype), list[Vector](), 0
    for offset, values in parts:
        chunks += [ConstantVector(null, offset - end), values] if offset > end else [values]
        end = offset + values.height
    return Vector.concat([*chunks, ConstantVector(null, height - end)] if height > end else chunks)
