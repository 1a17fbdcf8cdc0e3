"""The result of comparing two datasets."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from yamaa.diagnostics import format_count
from yamaa.qc.compare.rendering import (
    DEFAULT_EXAMPLE_COUNT,
    Finding,
    FindingKind,
    Report,
    ReportPart,
    convert_to_json_rows,
)
from yamaa.table import Table


class DatasetSummary(NamedTuple):
    """A dataset's name and size, and what it does not share with the other."""

    name: str
    num_rows: int
    num_columns: int
    only_columns: list[str]
    only_rows: Table
    repeated_rows: Table
    """The rows whose key is not unique. They are paired in their order."""


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    """How two datasets differ. Row numbers count from 1."""

    a: DatasetSummary
    b: DatasetSummary
    keys: list[str]
    paired_rows: int
    paired_columns: int
    differing_rows: int
    """The number of paired rows with a differing cell."""
    types: Mapping[str, tuple[str, str]]
    labels: Mapping[str, tuple[str, str]]
    formats: Mapping[str, tuple[str, str]]
    outside_cells: Mapping[str, tuple[str, str]]
    """The titles, notes and totals that differ between two workbooks, by cell reference."""
    cells: Mapping[str, int]
    """The number of differing cells in each column that has any."""
    forgiven: Mapping[str, int]
    """The same for numbers that differ by no more than floating-point error or the tolerance."""
    respelt: Mapping[str, int]
    """The same for one value in two notations, such as 7 and 7.0 in two CSV files."""
    notes: list[str]
    """What only one side has room for, and was therefore not compared."""
    list_differences: Callable[[str | None, int | None], pl.DataFrame]
    """Takes a key of `cells` and a maximum number of rows."""

    @property
    def equal(self) -> bool:
        return next(self.list_findings(0), None) is None

    def __bool__(self) -> bool:
        return self.equal

    @property
    def differences(self) -> Table:
        """Every differing cell: the keys, `row_a`, `row_b`, `column`, and both values as text in `a` and `b`."""
        return Table(lambda: self.first_differences(None))

    def first_differences(self, limit: int | None) -> pl.DataFrame:
        """Return at most `limit` rows of `differences` for each column."""
        return pl.concat([self.list_differences(name, limit) for name in (None, *self.cells)])

    @property
    def summary(self) -> list[str]:
        lines = [
            f"{letter}: {side.name}, {format_count(side.num_rows, 'row')} x {format_count(side.num_columns, 'column')}"
            for letter, side in (("A", self.a), ("B", self.b))
        ]
        pairing = f"on {', '.join(self.keys)}" if self.keys else "by position"
        columns, rows = format_count(self.paired_columns, "column"), format_count(self.paired_rows, "row")
        lines.append(f"Compared {columns} in {rows}, paired {pairing}.")
        if self.forgiven:
            lines.append(f"Tolerated {_format_column_counts(self.forgiven)} as binary noise or within the tolerance.")
        if self.respelt:
            lines.append(f"Read {_format_column_counts(self.respelt)} as one value in two notations.")
        return lines + self.notes

    @property
    def conclusion(self) -> str:
        if self.equal:
            return "No differences."
        cells, rows = format_count(sum(self.cells.values()), "cell"), format_count(self.differing_rows, "paired row")
        return f"The datasets differ: {cells} in {rows}." if self.cells else "The datasets differ."

    def list_findings(self, limit: int | None) -> Iterator[Finding]:
        """Yield each kind of difference, with at most `limit` of its rows or cells."""
        for letter, side in ("A", self.a), ("B", self.b):
            if names := side.only_columns:
                kind = FindingKind[f"COLUMN_ONLY_IN_{letter}"]
                yield Finding(kind, f"Columns only in {letter}", pl.DataFrame({"column": names}), len(names))
            for kind, title, table in (
                (FindingKind[f"ROW_ONLY_IN_{letter}"], "Rows only", side.only_rows),
                (FindingKind.REPEATED_KEY, "Rows with a repeated key", side.repeated_rows),
            ):
                if len(table):
                    yield Finding(kind, f"{title} in {letter}", table.to_polars()[:limit], len(table))
        for kind, title, pairs in (
            (FindingKind.TYPE, "Types that differ", self.types),
            (FindingKind.LABEL, "Labels that differ", self.labels),
            (FindingKind.FORMAT, "Formats that differ", self.formats),
            (FindingKind.OUTSIDE_CELL, "Cells outside the table that differ", self.outside_cells),
        ):
            if rows := [(name, a or None, b or None) for name, (a, b) in pairs.items()]:
                schema = dict.fromkeys(["cell" if kind is FindingKind.OUTSIDE_CELL else "column", "a", "b"], pl.String)
                yield Finding(kind, title, pl.DataFrame(rows, schema, orient="row"), len(rows))
        for name, count in self.cells.items():
            cells = self.list_differences(name, limit).drop("column")
            yield Finding(FindingKind.CELL, f"Cells that differ in {name}", cells, count, name)

    def list_parts(self, limit: int) -> list[ReportPart]:
        return [ReportPart("", self.summary, self.list_findings(limit))]

    def list_read_files(self) -> list[Path]:
        return [Path(self.a.name), Path(self.b.name)]

    def to_dict(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> dict[str, Any]:
        """Return plain data, ready for JSON."""

        def serialize_rows(table: Table) -> dict[str, object]:
            return {"count": len(table), "examples": convert_to_json_rows(table.to_polars().head(examples))}

        def serialize_summary(side: DatasetSummary) -> dict[str, object]:
            tables = {"only_rows": serialize_rows(side.only_rows), "repeated_rows": serialize_rows(side.repeated_rows)}
            return side._asdict() | tables

        return {
            "equal": self.equal,
            **{name: value for name, value in vars(self).items() if not callable(value)},
            "a": serialize_summary(self.a),
            "b": serialize_summary(self.b),
            "examples": convert_to_json_rows(self.first_differences(examples)),
        }


def _format_column_counts(counts: Mapping[str, int]) -> str:
    by_column = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return f"{format_count(sum(counts.values()), 'cell')} ({by_column})"
