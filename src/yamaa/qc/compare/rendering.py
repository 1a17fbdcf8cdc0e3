"""Render the findings of one or several comparisons as text, JSON and HTML."""

__lazy_modules__ = ["jinja2"]

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time
from enum import StrEnum, auto
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from jinja2 import Template

from yamaa.diagnostics import Condition, Diagnostic, Error, dump_compact_json, format_path
from yamaa.formats.files import write_file
from yamaa.table import format_cell

DEFAULT_EXAMPLE_COUNT = 10
MIN_PAGE_ROWS = 2_000
"""A page holds this many rows of each finding, or more if there are more examples. It folds all but the examples."""


class FindingKind(StrEnum):
    """The values of `kind` in a file of accepted differences."""

    CELL = auto()
    ROW_ONLY_IN_A = auto()
    ROW_ONLY_IN_B = auto()
    REPEATED_KEY = auto()
    COLUMN_ONLY_IN_A = auto()
    COLUMN_ONLY_IN_B = auto()
    DATASET_ONLY_IN_A = auto()
    DATASET_ONLY_IN_B = auto()
    TYPE = auto()
    LABEL = auto()
    FORMAT = auto()
    OUTSIDE_CELL = auto()


class Finding(NamedTuple):
    """`total` differences of one kind, of which `frame` lists the first."""

    kind: FindingKind
    title: str
    frame: pl.DataFrame
    total: int
    column: str | None = None
    """For cells, their column."""
    reason: str | None = None
    """Why the differences are accepted."""

    def format_rows(self, start: int, stop: int) -> Iterator[list[str]]:
        return ([format_compared_cell(value) for value in row] for row in self.frame[start:stop].iter_rows())


class ReportPart(NamedTuple):
    """What a report says about one dataset."""

    heading: str
    lines: Sequence[str]
    findings: Iterable[Finding]


class Report(ABC):
    """The views that a comparison of two datasets and a comparison of a project share."""

    @property
    @abstractmethod
    def conclusion(self) -> str: ...

    @abstractmethod
    def __bool__(self) -> bool:
        """Return whether the comparison passed, so that `assert` fails on a difference."""

    @abstractmethod
    def list_parts(self, limit: int) -> Iterable[ReportPart]:
        """Return the parts, with at least the first `limit` rows of each finding."""

    @abstractmethod
    def list_read_files(self) -> Iterable[Path]: ...

    @abstractmethod
    def to_dict(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> dict[str, Any]: ...

    def get_overview(self) -> list[list[str]]:
        """Return a table with a header row. Each other row starts with the heading of a part."""
        return []

    def to_text(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> str:
        blocks = []
        for heading, lines, findings in self.list_parts(examples):
            blocks.append("\n".join([*[f"== {heading} =="] * bool(heading), *lines]))
            for finding in findings:
                rows = list(finding.format_rows(0, examples))
                table = format_table_lines([finding.frame.columns, *rows])
                reason = [f"Reason: {finding.reason}"] * bool(finding.reason)
                rest = [f"and {finding.total - len(rows):,} more"] * (finding.total > len(rows))
                blocks.append("\n  ".join([f"{finding.title}: {finding.total:,}", *reason, *table, *rest]))
        return "\n\n".join(filter(None, [*blocks, "\n".join(format_table_lines(self.get_overview())), self.conclusion]))

    def to_html(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> str:
        template = Template(files(__package__).joinpath("report.html.j2").read_text("utf-8"), autoescape=True)
        limit = max(examples, MIN_PAGE_ROWS)
        return str(template.render(report=self, parts=self.list_parts(limit), examples=examples, limit=limit))

    def save(self, path: str | Path, examples: int = DEFAULT_EXAMPLE_COUNT) -> Path:
        """Write the report as `.txt`, `.json` or `.html`."""
        path = Path(path)
        renderers: dict[str, Callable[[int], str]] = {".txt": self.to_text, ".html": self.to_html}
        renderers[".json"] = lambda examples: dump_compact_json(self.to_dict(examples))
        if path.suffix.lower() not in renderers:
            message = f"{format_path(path)} does not have the extension of a report"
            raise Error(Diagnostic(Condition.UNKNOWN_ARTIFACT_PROFILE, message, None, "Use .txt, .json or .html."))
        if path.exists() and any(file.exists() and path.samefile(file) for file in self.list_read_files()):
            message = f"{format_path(path)} is one of the datasets"
            raise Error(Diagnostic(Condition.OUTPUT_IS_INPUT, message, None, "Choose another name."))
        write_file(path, [renderers[path.suffix.lower()](examples).encode(), b"\n"])
        return path

    def __repr__(self) -> str:
        return self.to_text()


def format_table_lines(rows: Iterable[Sequence[str]]) -> list[str]:
    """Align `rows` in columns."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]


def format_compared_cell(value: object) -> str:
    """Format `value` without truncation. Quotes make outer spaces visible."""
    return repr(value) if isinstance(value, str) and value != value.strip() else format_cell(value)


def convert_to_json_rows(frame: pl.DataFrame) -> list[dict[str, object]]:
    return [
        {name: value.isoformat() if isinstance(value, date | time) else value for name, value in row.items()}
        for row in frame.iter_rows(named=True)
    ]
