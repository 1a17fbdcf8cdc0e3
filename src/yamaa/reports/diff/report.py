"""The result of `diff`, as text, JSON and a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from yamaa.describe.lines import BULLET, Line, format_lines, join_words
from yamaa.diagnostics import Diagnostic, format_count
from yamaa.qc.compare.rendering import DEFAULT_EXAMPLE_COUNT, MIN_PAGE_ROWS, Finding, FindingKind, Report, ReportPart
from yamaa.reports.diff.rules import OutdatedReview
from yamaa.reports.diff.tables import TableDiff, count_causes
from yamaa.reports.mapping_spec.changes import Change, describe_stale_methods
from yamaa.reports.mapping_spec.impact import ROWS, RuleId, RuleImpact, StaleMethod
from yamaa.reports.mapping_spec.render import render_page

_PAGE_ROW_BUDGET = 20_000
"""The rows that all the tables of a page share, unless `examples` asks for more."""


class Section(NamedTuple):
    heading: str
    anchor: str
    summary: str
    entries: list[list[Line]]
    findings: list[Finding]


@dataclass(repr=False, eq=False)
class StudyDiff(Report):
    """What changed between two versions of a study."""

    old: str
    new: str
    rules: list[Change]
    impact: RuleImpact
    outdated_reviews: list[OutdatedReview]
    inputs: dict[str, TableDiff]
    datasets: dict[str, TableDiff]
    warning_diagnostics: list[Diagnostic]
    study_files: list[Path]

    @property
    def downstream(self) -> dict[str, list[str]]:
        """For each changed rule, the delivered variables, and the rows of datasets, that depend on it."""
        return {str(rule): [*map(str, variables)] for rule, variables in self._group_by_rule().items()}

    @property
    def stale_methods(self) -> list[StaleMethod]:
        return self.impact.stale_methods

    @property
    def equal(self) -> bool:
        return not self._list_change_counts()

    def __bool__(self) -> bool:
        return self.equal

    @property
    def conclusion(self) -> str:
        counts = self._list_change_counts()
        conclusion = f"{join_words(counts)}." if counts else "No changes."
        if count := sum(each.status == "not compared" for each in self.inputs.values()):
            conclusion += f" Not compared, as git does not track them: {format_count(count, 'input file')}."
        return conclusion

    def _list_change_counts(self) -> list[str]:
        inputs, datasets = (
            sum(each.status in ("changed", "added", "removed") for each in tables.values())
            for tables in (self.inputs, self.datasets)
        )
        counts = {
            "rule change": len(self.rules),
            "stale method": len(self.stale_methods),
            "newly outdated review": sum(review.was_current for review in self.outdated_reviews),
            "changed input": inputs,
            "unreadable input": sum(each.status == "failed" for each in self.inputs.values()),
            "changed dataset": datasets,
            "failed dataset": sum(each.status == "failed" for each in self.datasets.values()),
        }
        return [format_count(count, noun) for noun, count in counts.items() if count]

    def _group_by_rule(self) -> dict[RuleId, list[RuleId]]:
        groups: dict[RuleId, list[RuleId]] = {}
        for variable, rules in self.impact.causes.items():
            for rule in rules:
                groups.setdefault(rule, []).extend([variable] * (variable != rule))
        return {rule: variables for rule, variables in groups.items() if variables}

    def get_overview(self) -> list[list[str]]:
        header = ["Dataset", "Status", "Rows added", "Rows removed", "Cells changed", "Cause"]
        return [header, *([name, each.status, *_format_counts(each)] for name, each in self.datasets.items())]

    def list_sections(self, limit: int) -> list[Section]:
        """Return the sections that have content, with the first `limit` rows of each finding."""
        downstream = [[_describe_downstream(*group)] for group in self._group_by_rule().items()]
        lists = {
            "Rules that changed": [change.lines for change in self.rules],
            "Downstream of those rules": downstream,
            "Stale methods": [[line] for line in describe_stale_methods(self.impact)],
            "Outdated reviews": [[_describe_review(review)] for review in self.outdated_reviews],
        }
        sections = [
            Section(heading, heading.lower().replace(" ", "-"), f"{len(entries):,}", entries, [])
            for heading, entries in lists.items()
            if entries
        ]
        for noun, tables in ("Input", self.inputs), ("Dataset", self.datasets):
            sections += [
                Section(f"{noun} {name}", name, each.status, _describe_table(each), [*_iter_findings(each, limit)])
                for name, each in tables.items()
                if each.status != "unchanged"
            ]
        return sections

    def list_parts(self, limit: int) -> list[ReportPart]:
        parts = [
            ReportPart(section.heading, [*map(format_lines, section.entries)], section.findings)
            for section in self.list_sections(limit)
        ]
        return [ReportPart("", [f"Old: {self.old}", f"New: {self.new}"], []), *parts]

    def list_read_files(self) -> list[Path]:
        return self.study_files

    def to_html(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> str:
        finding_count = sum(
            len(each.cell_counts) + 2
            for each in (*self.inputs.values(), *self.datasets.values())
            if each.status == "changed"
        )
        limit = max(examples, min(MIN_PAGE_ROWS, _PAGE_ROW_BUDGET // max(finding_count, 1)))
        title = f"Changes from {self.old} to {self.new}"
        return render_page("diff/page.html", title=title, report=self, sections=self.list_sections(limit), limit=limit)

    def to_dict(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> dict[str, Any]:
        """Return plain data, ready for JSON."""
        return {
            "equal": self.equal,
            "old": self.old,
            "new": self.new,
            "rules": [
                {"kind": kind, "dataset": dataset, "name": name, "text": format_lines(lines).removeprefix(f"{BULLET} ")}
                for kind, dataset, name, lines in self.rules
            ],
            "downstream": self.downstream,
            "stale_methods": [method._asdict() for method in self.stale_methods],
            "outdated_reviews": [review._asdict() for review in self.outdated_reviews],
            "inputs": [each.to_dict(examples) for each in self.inputs.values()],
            "datasets": [each.to_dict(examples) for each in self.datasets.values()],
        }


def _describe_downstream(rule: RuleId, variables: list[RuleId]) -> Line:
    names = [str(each) + ", and so any of its variables" * (each.name == ROWS) for each in variables]
    return Line(f"From {rule}: {'; '.join(names)}.", BULLET)


def _describe_review(review: OutdatedReview) -> Line:
    subject = f"{review.dataset}: the {'approval' if review.approves else 'dissent'} of {review.reviewer}"
    state = "is now outdated" if review.was_current else "covers neither version"
    return Line(f"{subject} ({review.date}) {state}.", BULLET)


def _describe_table(table: TableDiff) -> list[list[Line]]:
    row, column = ("row", "Variables") if table.causes else ("record", "Fields")
    sentences = [f"It was {table.status}."] * (table.status in ("added", "removed"))
    if table.comparison:
        is_whole_record = not table.causes and len(table.keys) == table.comparison.new.frame.width - len(
            table.added_columns
        )
        pairing = f", paired on {', '.join(table.keys)}" * bool(table.keys and not is_whole_record)
        sentences.append(
            f"{format_count(table.old_row_count or 0, row)} before and {table.new_row_count:,} now{pairing}."
        )
    for verb, names in ("added", table.added_columns), ("removed", table.removed_columns):
        sentences += [f"{column} {verb}: {', '.join(names)}."] * bool(names)
    return [[Line(sentence)] for sentence in (*sentences, *table.notes)]


def _iter_findings(table: TableDiff, limit: int) -> Iterator[Finding]:
    causes = table.causes
    noun = "Rows" if causes else "Records"
    if count := table.added_row_count:
        title = _add_causes(f"{noun} added", causes.added if causes else None)
        yield Finding(FindingKind.ROW_ONLY_IN_B, title, table.list_rows("new", limit), count)
    if count := table.removed_row_count:
        title = _add_causes(f"{noun} removed", causes.removed if causes else None)
        yield Finding(FindingKind.ROW_ONLY_IN_A, title, table.list_rows("old", limit), count)
    for name, count in table.cell_counts.items():
        title = _add_causes(f"Cells changed in {name}", causes.cells[name] if causes else None)
        yield Finding(FindingKind.CELL, title, table.list_cells(name, limit).drop("column"), count, name)


def _add_causes(title: str, causes: pl.Series | None) -> str:
    return title if causes is None else f"{title} ({_format_causes(causes)})"


def _format_causes(causes: pl.Series) -> str:
    counts = count_causes(causes)
    return ", ".join(f"{cause} {count:,}" if len(counts) > 1 else cause for cause, count in counts.items())


def _format_counts(table: TableDiff) -> list[str]:
    """Return the last four cells of the table's row in the overview."""
    if not table.causes:
        return [""] * 4
    counts = table.added_row_count, table.removed_row_count, sum(table.cell_counts.values())
    causes = pl.concat([table.causes.added, table.causes.removed, *table.causes.cells.values()])
    return [*(f"{count:,}" for count in counts), _format_causes(causes)]
