"""Compare every dataset of a project with a directory of QC datasets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from yamaa.api.project import Project, load
from yamaa.api.specification import PathLike, Spec, to_absolute_path
from yamaa.diagnostics import Condition, Diagnostic, Error, format_count, format_path
from yamaa.formats.registry import INPUT_FORMATS
from yamaa.qc.compare.accepted import AcceptedEntry, apply_entries, read_accepted_entries
from yamaa.qc.compare.comparer import ComparisonRules, Tolerance, compare_datasets, create_rules, validate_column_names
from yamaa.qc.compare.datasets import ComparedDataset, LoadOptions, load_dataset
from yamaa.qc.compare.rendering import (
    DEFAULT_EXAMPLE_COUNT,
    Finding,
    FindingKind,
    Report,
    ReportPart,
    convert_to_json_rows,
)
from yamaa.qc.compare.report import Comparison
from yamaa.runner.inputs import BatchedTable
from yamaa.runner.results import Run


@dataclass
class DatasetResult:
    name: str
    file: Path | None = None
    """The QC dataset."""
    comparison: Comparison | None = None
    """All differences, accepted or not. None if a side is absent, or after an error."""
    findings: list[Finding] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)

    @property
    def open_count(self) -> int:
        return sum(finding.total for finding in self.findings if not finding.reason)

    @property
    def accepted_count(self) -> int:
        return sum(finding.total for finding in self.findings if finding.reason)

    @property
    def status(self) -> str:
        return "error" if self.errors else "differs" if self.open_count else "accepted" if self.findings else "equal"


@dataclass(frozen=True, repr=False)
class ProjectComparison(Report):
    """How the datasets of a project (A) differ from their QC datasets (B)."""

    datasets: Mapping[str, DatasetResult]
    obsolete_entries: Sequence[Diagnostic]
    """One for each accepted difference that no longer applies."""
    unread_files: Sequence[str]
    """The files in the QC directory that are in no format that yamaa reads."""
    read_files: Sequence[Path]

    @property
    def passed(self) -> bool:
        statuses = {result.status for result in self.datasets.values()}
        return not (self.obsolete_entries or statuses & {"error", "differs"})

    def __bool__(self) -> bool:
        return self.passed

    @property
    def conclusion(self) -> str:
        results = self.datasets.values()
        counts = {
            "open difference": sum(result.open_count for result in results),
            "accepted difference": sum(result.accepted_count for result in results),
            "error": sum(len(result.errors) for result in results),
            "obsolete acceptance": len(self.obsolete_entries),
        }
        details = ", ".join(format_count(count, noun) for noun, count in counts.items() if count) or "no differences"
        return f"{'Passed' if self.passed else 'Failed'}: {details} in {format_count(len(results), 'dataset')}."

    def get_overview(self) -> list[list[str]]:
        rows = [
            [name, result.status, f"{result.open_count:,}", f"{result.accepted_count:,}"]
            for name, result in self.datasets.items()
        ]
        return [["dataset", "status", "open", "accepted"], *rows]

    def list_parts(self, limit: int) -> Iterator[ReportPart]:
        if self.obsolete_entries:
            lines = [str(entry).partition("\n")[0] for entry in self.obsolete_entries]
            yield ReportPart("Accepted differences that no longer apply", lines, [])
        for name, result in self.datasets.items():
            summary = [] if result.comparison is None else result.comparison.summary
            errors = [line for error in result.errors for line in str(error).splitlines()]
            yield ReportPart(
                name, [*summary, *errors, *["No differences."] * (result.status == "equal")], result.findings
            )
        if self.unread_files:
            yield ReportPart("Files that were not read", [", ".join(self.unread_files)], [])

    def list_read_files(self) -> Sequence[Path]:
        return self.read_files

    def to_dict(self, examples: int = DEFAULT_EXAMPLE_COUNT) -> dict[str, Any]:
        """Return plain data, ready for JSON."""

        def serialize_finding(finding: Finding) -> dict[str, object]:
            details = {"kind": str(finding.kind), "column": finding.column, "reason": finding.reason}
            return details | {"count": finding.total, "examples": convert_to_json_rows(finding.frame.head(examples))}

        def serialize_result(result: DatasetResult) -> dict[str, object]:
            return {
                "file": result.file and format_path(result.file),
                "status": result.status,
                "open": result.open_count,
                "accepted": result.accepted_count,
                "summary": [] if result.comparison is None else result.comparison.summary,
                "findings": [*map(serialize_finding, result.findings)],
                "errors": [error.to_row() for error in result.errors],
            }

        return {
            "passed": self.passed,
            "datasets": {name: serialize_result(result) for name, result in self.datasets.items()},
            "obsolete_entries": [entry.to_row() for entry in self.obsolete_entries],
            "unread_files": list(self.unread_files),
        }


def compare_project(
    project: Project | Spec | PathLike,
    qc_directory: PathLike,
    *,
    accepted: PathLike | None = None,
    section: str | None = None,
    absolute: Tolerance = 0,
    relative: Tolerance = 0,
    exact: bool = False,
    ignore: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    missing: str | Sequence[str] = (),
    encoding: str | None = None,
) -> ProjectComparison:
    """Build `project` in memory, and compare each dataset by its keys with the file of its name in `qc_directory`.

    `accepted` is a YAML file of accepted differences, and `section` selects the datasets of one section.
    The other keywords are those of `compare`, and apply to each dataset that has the named columns.
    """
    rules, directory = create_rules(absolute, relative, exact, ignore, text, missing), to_absolute_path(qc_directory)
    entries = [] if accepted is None else read_accepted_entries(to_absolute_path(accepted))
    files, unread_files = _list_qc_files(directory)
    read_files = [file for group in files.values() for file in group]
    runs, excluded_names = _run_datasets(project if isinstance(project, Project | Spec) else load(project), section)
    results: list[DatasetResult] = []
    column_names: list[str] = []
    for run in runs:
        if run.plan:
            read_files.append(run.plan.loaded.output_path)
        stems = dict.fromkeys([run.name.casefold(), *([_get_stem(run.plan.loaded.output_path)] if run.plan else [])])
        qc_files = [file for stem in stems for file in files.pop(stem, [])]
        results += _compare_run(run, qc_files, rules, encoding, column_names)
    for stem in sorted(files.keys() - excluded_names):
        finding = _make_dataset_finding("B", format_path(files[stem][0]))
        results.append(DatasetResult(stem.upper(), files[stem][0], findings=[finding]))
    has_errors = any(result.errors for result in results)
    if not has_errors and (errors := validate_column_names(rules.column_names, column_names, "any dataset")):
        raise Error(*errors)
    obsolete_entries = _accept_differences(results, [e for e in entries if e.dataset.casefold() not in excluded_names])
    name_counts = Counter(result.name for result in results)
    datasets = {
        f"{result.name} ({result.file.relative_to(directory).as_posix()})"
        if result.file and name_counts[result.name] > 1
        else result.name: result
        for result in results
    }
    return ProjectComparison(datasets, obsolete_entries, unread_files, read_files)


def _list_qc_files(directory: Path) -> tuple[dict[str, list[Path]], list[str]]:
    """Return the datasets in or below `directory` by `_get_stem`, and the names of the other files."""
    if not directory.is_dir():
        raise Error(Diagnostic(Condition.RESOURCE_PATH_MISSING, f"{format_path(directory)} is not a directory"))
    datasets, unread_files = defaultdict(list), []
    for file in sorted(directory.rglob("*")):
        relative_path = file.relative_to(directory)
        if file.is_dir() or any(part.startswith((".", "~$")) for part in relative_path.parts):
            continue
        if file.name.lower().endswith(tuple(INPUT_FORMATS)) and file.name.lower() != "define.xml":
            datasets[_get_stem(file)].append(file)
        else:
            unread_files.append(relative_path.as_posix())
    return dict(datasets), unread_files


def _get_stem(file: Path) -> str:
    return Path(file.name.casefold().removesuffix(".gz")).stem


def _run_datasets(target: Project | Spec, section: str | None) -> tuple[list[Run], set[str]]:
    """Return the runs, and the case-folded names of the datasets that `section` excludes."""
    if isinstance(target, Spec):
        if section:
            raise Error(Diagnostic(Condition.UNKNOWN_SECTION, f"a specification has no section {section}"))
        return [target.run()], set()
    result = target.run(section)
    if result.errors and not any(run.errors for run in result.runs.values()):
        raise Error(*result.errors)
    return [*result.runs.values()], {name.casefold() for name in target.names if name not in result}


def _compare_run(
    run: Run, files: Sequence[Path], rules: ComparisonRules, encoding: str | None, column_names: list[str]
) -> Iterator[DatasetResult]:
    """Compare the output of `run` with each of `files`, and add the columns of both to `column_names`."""
    if run.errors or run.skipped or not run.plan:
        message = f"{run.name} was not built, because a dataset that it reads failed"
        yield DatasetResult(run.name, errors=run.errors or [Diagnostic(Condition.PRODUCER_NOT_COMPLETED, message)])
        return
    column_names += run.plan.output
    if not files:
        yield DatasetResult(run.name, findings=[_make_dataset_finding("A", run.name)])
        return
    rows = run.get_saved_rows()
    frame = pl.concat(rows.tables()) if isinstance(rows, BatchedTable) else rows
    built = ComparedDataset(f"{run.name} as built now", frame, run.plan.labels)
    options = LoadOptions(run.plan.keys, encoding, run.name, rules.exact, rules.ignore)
    for file in files:
        try:
            qc_dataset = replace(load_dataset(file, "B", options), name=format_path(file))
            column_names += qc_dataset.frame.columns
            comparison = compare_datasets(built, qc_dataset, run.plan.keys, rules)
        except Error as error:
            yield DatasetResult(run.name, file, errors=error.errors)
        else:
            yield DatasetResult(run.name, file, comparison, list(comparison.list_findings(None)))


def _make_dataset_finding(letter: str, name: str) -> Finding:
    title = "Datasets without a QC file" if letter == "A" else "QC files without a dataset in the project"
    return Finding(FindingKind[f"DATASET_ONLY_IN_{letter}"], title, pl.DataFrame({"dataset": [name]}), 1)


def _accept_differences(results: Sequence[DatasetResult], entries: Sequence[AcceptedEntry]) -> list[Diagnostic]:
    """Mark the accepted findings of `results`, and return a diagnostic for each entry that no longer applies."""
    match_counts: dict[AcceptedEntry, set[int]] = {entry: set() for entry in entries}
    for result in results:
        own_entries = [entry for entry in entries if entry.dataset.casefold() == result.name.casefold()]
        result.findings, counts = apply_entries(result.findings, own_entries)
        for entry in own_entries:  # after an error, nothing shows that an entry is obsolete
            match_counts[entry].add((entry.count or 1) if result.errors else counts[entry])
    diagnostics = []
    for entry, found_counts in match_counts.items():
        if not (count := max(found_counts, default=0)) or entry.count not in (None, *found_counts):
            expected = f", not {entry.count:,}" if entry.count and count else ""
            message = f"the entry for {entry.dataset} matches {format_count(count, 'difference')}{expected}"
            hint = "Update or remove the entry."
            diagnostics.append(
                Diagnostic(Condition.OBSOLETE_ACCEPTANCE, f"{message}: {entry.reason}", entry.location, hint)
            )
    return diagnostics
