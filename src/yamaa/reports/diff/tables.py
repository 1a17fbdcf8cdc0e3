"""The rows and cells that differ between two versions of a table, and the cause of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import polars as pl

from yamaa.kernels.series import make_constant_series
from yamaa.qc.compare.cells import ColumnPair, ComparisonOptions, format_cells
from yamaa.qc.compare.comparer import compare_columns, pair_rows
from yamaa.qc.compare.datasets import ComparedDataset
from yamaa.qc.compare.rendering import convert_to_json_rows
from yamaa.qc.compare.rows import RowPairs, complement_rows
from yamaa.table import Table

Status = Literal["unchanged", "changed", "added", "removed", "failed", "not compared"]
_CAUSES = ("data", "rule", "both", "undetermined")
CAUSE = pl.Enum(_CAUSES)
_EXACT = ComparisonOptions(exact=True)


class TableComparison:
    """Pairs the rows of `old` and `new` on `keys`, and compares their shared columns exactly."""

    def __init__(self, old: ComparedDataset, new: ComparedDataset, keys: Sequence[str]) -> None:
        self.old, self.new, self.keys = old, new, keys
        new_names = set(new.frame.columns)
        self._columns = {name: ColumnPair(name, old, new, _EXACT) for name in old.frame.columns if name in new_names}
        self.pairs = pair_rows(old, new, [self._columns[key] for key in keys]).pairs
        self.removed_rows = complement_rows(self.pairs.a, old.frame.height)
        self.added_rows = complement_rows(self.pairs.b, new.frame.height)

    @cached_property
    def changed_cells(self) -> dict[str, RowPairs]:
        results = compare_columns(self._columns, self.pairs)
        return {name: result.differing for name, result in results.items() if result.differing}

    @cached_property
    def is_reordered(self) -> bool:
        return not self.pairs.b.is_sorted()

    def is_changed(self, side: Literal["old", "new"], rows: pl.Series, column: str | None = None) -> pl.Series:
        """Return whether each of `rows` of `side` has no partner, or one that differs in `column`."""
        dataset, unpaired = (self.old, self.removed_rows) if side == "old" else (self.new, self.added_rows)
        mask = make_constant_series(False, pl.Boolean, dataset.frame.height).scatter(unpaired, True)
        if column and (pairs := self.changed_cells.get(column)):
            mask = mask.scatter(pairs.a if side == "old" else pairs.b, True)
        return mask[rows]


@dataclass(frozen=True)
class Causes:
    """The cause of each of the added rows, the removed rows and the changed cells of a `TableComparison`."""

    added: pl.Series
    removed: pl.Series
    cells: Mapping[str, pl.Series]


def assign_single_cause(comparison: TableComparison, cause: str) -> Causes:
    def repeat_cause(count: int) -> pl.Series:
        return make_constant_series(cause, pl.String, count).cast(CAUSE)

    cells = {name: repeat_cause(len(pairs)) for name, pairs in comparison.changed_cells.items()}
    return Causes(repeat_cause(len(comparison.added_rows)), repeat_cause(len(comparison.removed_rows)), cells)


def find_causes(comparison: TableComparison, middle: ComparedDataset, first_cause: str, second_cause: str) -> Causes:
    """`first_cause` turned the old table into `middle`, and `second_cause` turned `middle` into the new table."""
    first = TableComparison(comparison.old, middle, comparison.keys)
    second = TableComparison(middle, comparison.new, comparison.keys)
    names = pl.Series(["undetermined", first_cause, second_cause, "both"], dtype=CAUSE)

    def select_cause(is_first: pl.Series, is_second: pl.Series) -> pl.Series:
        return names[is_first.cast(pl.UInt32) + 2 * is_second.cast(pl.UInt32)]

    is_added_second = second.is_changed("new", comparison.added_rows)
    is_removed_first = first.is_changed("old", comparison.removed_rows)
    cells = {
        name: select_cause(first.is_changed("old", pairs.a, name), second.is_changed("new", pairs.b, name))
        for name, pairs in comparison.changed_cells.items()
    }
    return Causes(
        select_cause(~is_added_second, is_added_second), select_cause(is_removed_first, ~is_removed_first), cells
    )


@dataclass(repr=False, eq=False)
class TableDiff:
    """How one input file or one dataset changed. Row numbers count from 1."""

    name: str
    status: Status
    notes: list[str] = field(default_factory=list)
    old_row_count: int | None = None
    new_row_count: int | None = None
    added_columns: list[str] = field(default_factory=list)
    removed_columns: list[str] = field(default_factory=list)
    comparison: TableComparison | None = None
    causes: Causes | None = None
    """None for an input file."""

    @classmethod
    def from_comparison(cls, name: str, comparison: TableComparison, causes: Causes | None = None) -> TableDiff:
        old, new = comparison.old.frame, comparison.new.frame
        old_schema, new_schema = old.schema, new.schema
        result = cls(name, "changed", [], old.height, new.height, comparison=comparison, causes=causes)
        result.added_columns = [column for column in new_schema if column not in old_schema]
        result.removed_columns = [column for column in old_schema if column not in new_schema]
        result.notes += [
            f"The type of {column} was {pair.type_names[0]} and is now {pair.type_names[1]}."
            for column in new_schema
            if column in old_schema and (pair := ColumnPair(column, comparison.old, comparison.new, _EXACT))
            if pair.types[0] is not pair.types[1]
        ]
        result.notes += dict.fromkeys([*comparison.old.notes, *comparison.new.notes])
        result.notes += ["The order of the rows changed."] * comparison.is_reordered
        row_changes = result.added_row_count or result.removed_row_count or result.cell_counts
        if not (row_changes or result.added_columns or result.removed_columns or result.notes):
            result.status = "unchanged"
        return result

    @property
    def keys(self) -> list[str]:
        return [*self.comparison.keys] if self.comparison else []

    @property
    def added_row_count(self) -> int:
        return len(self.comparison.added_rows) if self.comparison else 0

    @property
    def removed_row_count(self) -> int:
        return len(self.comparison.removed_rows) if self.comparison else 0

    @property
    def cell_counts(self) -> dict[str, int]:
        """The number of changed cells in each column that has any."""
        return {name: len(pairs) for name, pairs in self.comparison.changed_cells.items()} if self.comparison else {}

    @property
    def added_rows(self) -> Table:
        return Table(lambda: self.list_rows("new", None))

    @property
    def removed_rows(self) -> Table:
        return Table(lambda: self.list_rows("old", None))

    @property
    def cells(self) -> Table:
        """Every changed cell: the keys, `column`, the text of `old` and `new`, and for a dataset `cause`."""
        return Table(lambda: pl.concat([self.list_cells(name, None) for name in self.cell_counts] or [pl.DataFrame()]))

    def list_rows(self, side: Literal["old", "new"], limit: int | None) -> pl.DataFrame:
        """Return the rows that only `side` has: a dataset's keys and `cause`, or an input's whole `record`."""
        if not (comparison := self.comparison):
            return pl.DataFrame()
        is_old = side == "old"
        dataset, rows = (comparison.old, comparison.removed_rows) if is_old else (comparison.new, comparison.added_rows)
        rows = rows[:limit]
        if not self.causes:
            return _gather_columns(dataset, dataset.frame.columns, rows, {"record": rows + 1})
        causes = self.causes.removed if is_old else self.causes.added
        return _gather_columns(dataset, self.keys, rows, {"cause": causes[:limit].cast(pl.String)})

    def list_cells(self, column: str, limit: int | None) -> pl.DataFrame:
        assert self.comparison
        old, new, pairs = self.comparison.old, self.comparison.new, self.comparison.changed_cells[column]
        old_rows, new_rows = pairs.a[:limit], pairs.b[:limit]
        details = {"column": make_constant_series(column, pl.String, len(new_rows))}
        details |= {"old": format_cells(old, column, old_rows), "new": format_cells(new, column, new_rows)}
        details |= {"cause": self.causes.cells[column][:limit].cast(pl.String)} if self.causes else {}
        return _gather_columns(new, self.keys, new_rows, details)

    def to_dict(self, examples: int) -> dict[str, Any]:
        def serialize_changes(count: int, frame: pl.DataFrame, causes: pl.Series | None) -> dict[str, Any]:
            by_cause = {} if causes is None else {"causes": count_causes(causes)}
            return {"count": count, **by_cause, "examples": convert_to_json_rows(frame)}

        causes = self.causes
        return {
            **{name: value for name, value in vars(self).items() if name not in ("comparison", "causes")},
            "keys": self.keys,
            "added_rows": serialize_changes(
                self.added_row_count, self.list_rows("new", examples), causes.added if causes else None
            ),
            "removed_rows": serialize_changes(
                self.removed_row_count, self.list_rows("old", examples), causes.removed if causes else None
            ),
            "cells": {
                name: serialize_changes(count, self.list_cells(name, examples), causes.cells[name] if causes else None)
                for name, count in self.cell_counts.items()
            },
        }

    def __repr__(self) -> str:
        return f"{self.name}: {self.status}"


def count_causes(causes: pl.Series) -> dict[str, int]:
    counts = dict(causes.alias("cause").value_counts().iter_rows())
    return {cause: counts[cause] for cause in _CAUSES if cause in counts}


def _gather_columns(
    dataset: ComparedDataset, names: Sequence[str], rows: pl.Series, details: Mapping[str, pl.Series]
) -> pl.DataFrame:
    """Return `rows` of the columns `names`, then `details`. A column that is named like one of those is renamed."""
    columns = {
        f"field {name}" if name in details else name: format_cells(dataset, name, rows)
        if name in dataset.special_values
        else dataset.frame[name][rows]
        for name in names
    }
    return pl.DataFrame(columns | dict(details))
