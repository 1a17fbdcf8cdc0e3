"""A table of data, and the rows of it that a page displays."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from yamaa.kernels.casts import to_text
from yamaa.reports.review_site.variables import SUBJECT_COLUMNS, BranchCoverage, VariableInfo
from yamaa.runner.results import Run

_SITE_COLUMNS = ("SITE", "SITEID")


@dataclass(eq=False)
class DataTable:
    title: str
    file: Path
    frame: pl.DataFrame
    run: Run | None = None
    """The run that produced `frame`, if the rows are in that run's output order."""
    kind: str = "Input"
    variables: dict[str, VariableInfo] = field(default_factory=dict)
    coverage: BranchCoverage | None = None
    name: str = ""
    """Its name in the catalog and in URLs, or empty if it is not in the catalog."""
    page: str = ""
    """The file of the first page that shows it, if there is one."""
    subjects: pl.Series | None = None
    """The subject of each row, as the datasets identify it."""
    id: str = ""
    note: str = ""
    row_indices: list[int] = field(default_factory=list)
    """The indices in `frame` of the displayed rows."""
    failing_rows: set[int] = field(default_factory=set)
    differing_cells: set[tuple[int, str]] = field(default_factory=set)

    @property
    def subject_column(self) -> str | None:
        return find_subject_column(self.frame.columns)

    @property
    def identifier_columns(self) -> list[str]:
        """The columns that identify a subject: USUBJID, or any site columns and then another subject column."""
        if not (subject := self.subject_column):
            return []
        sites = [name for name in self.frame.columns if name.upper() in _SITE_COLUMNS]
        return [subject] if subject.upper() == SUBJECT_COLUMNS[0] else [*sites, subject]

    @property
    def keys(self) -> list[str]:
        return [key for key in self.run.plan.keys if key in self.frame] if self.run and self.run.plan else []

    @property
    def fixed_columns(self) -> list[str]:
        """The columns that stay in view, by priority, because a narrow screen cannot hold them all."""
        names = self.keys or self.identifier_columns
        return sorted(names, key=lambda name: (name != self.subject_column, name.upper() == "STUDYID"))

    def format_cells(self, rows: list[int] | None = None, columns: list[str] | None = None) -> pl.DataFrame:
        series = map(self.frame.get_column, columns or self.frame.columns)
        index = None if rows is None else pl.Series(rows, dtype=pl.UInt32)
        return pl.DataFrame([to_text(each if index is None else each[index]).alias(each.name) for each in series])

    def format_row_keys(self) -> list[str]:
        """Identify each displayed row by its keys, which unlike its number stay the same in a new data cut."""
        if not self.keys:
            return [""] * len(self.row_indices)
        rows = self.format_cells(self.row_indices, self.keys).iter_rows()
        return [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows]

    def get_subjects(self, rows: list[int]) -> list[str | None]:
        return [None] * len(rows) if self.subjects is None else self.subjects.gather(rows).to_list()

    def find_subject_rows(self, subjects: list[str]) -> pl.Series:
        if self.subjects is None:
            return pl.Series(dtype=pl.UInt32)
        return (self.subjects == subjects[0] if len(subjects) == 1 else self.subjects.is_in(subjects)).arg_true()


def find_subject_column(columns: list[str]) -> str | None:
    names = {name.upper(): name for name in columns}
    return next((names[name] for name in SUBJECT_COLUMNS if name in names), None)
