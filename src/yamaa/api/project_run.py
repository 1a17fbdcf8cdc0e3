"""The results of running or updating several datasets."""

__lazy_modules__ = ["yamaa.engine.report"]

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from yamaa.diagnostics import Condition, Diagnostic, Error, describe_failure, suggest_similar_name
from yamaa.engine.report import make_report_table
from yamaa.runner.graph_runner import GraphRunner
from yamaa.runner.results import Result, Run, collect_coverage, collect_offenders, format_plain_count, save_runs
from yamaa.table import Table


@dataclass(repr=False, eq=False)
class ProjectRun(Result):
    activity = "project run"

    runs: dict[str, Run] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.runs)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"coverage": self.coverage, "offenders": self.offenders}

    def __len__(self) -> int:
        return len(self.runs)

    def __contains__(self, name: object) -> bool:
        return name in self.runs

    def __iter__(self) -> Iterator[str]:
        return iter(self.runs)

    def __getitem__(self, name: str) -> Run:
        if name not in self.runs:
            hint = suggest_similar_name(name, self.runs)
            error = Diagnostic(Condition.UNKNOWN_SPECIFICATION_NAME, f"this run has no dataset {name}", None, hint)
            raise Error(error, action=f"select {name}")
        return self.runs[name]

    @property
    def warning_diagnostics(self) -> list[Diagnostic]:
        return [warning for run in self.runs.values() for warning in run.warning_diagnostics]

    @cached_property
    def coverage(self) -> Table | None:
        return collect_coverage(self.runs.values())

    @cached_property
    def offenders(self) -> Table:
        return collect_offenders(self.runs.values())

    @property
    def report(self) -> Table:
        return make_report_table([row for run in self.runs.values() if run.report for row in run.report.to_pylist()])

    def save(self) -> list[str]:
        """Write every report and dataset, or none. If a dataset failed, write only the reports and raise."""
        with describe_failure(f"save {self.label or self.name}"):
            if not (self.runs or self.errors):
                raise Error(Diagnostic(Condition.NOTHING_TO_SAVE, "the project lists no specification"))
            return save_runs(list(self.runs.values()), self.errors)

    def _collect_runs(self, runner: GraphRunner) -> None:
        """Execute the graph. An update also lists the upstream datasets that it rebuilds."""
        try:
            runs = runner.run_graph()
        except Error as error:
            self.errors = error.errors
            return
        for node, run in runs.items():
            if node.is_target or runner.is_update:
                run.is_member, run.label = True, runner.settings.timer.labels.get(node.path, "")
                self.runs[str(node.path) if run.name in self.runs else run.name] = run
        errors = [error for run in self.runs.values() for error in run.errors]
        self.errors = list(dict.fromkeys(errors or runner.find_conflicts()))

    @property
    def warning_count(self) -> int:
        return sum(run.warning_count for run in self.runs.values())

    def _get_summary_details(self) -> list[str]:
        warnings = [format_plain_count(self.warning_count, "warning")] if self.warning_count else []
        return [format_plain_count(len(self.runs), "specification"), *super()._get_summary_details(), *warnings]

    def get_member_status(self, run: Run) -> str:
        """A dataset that was built has succeeded if it is only because another one failed that it was not saved."""
        is_blocked = run.status == "not_saved" and any(other.errors for other in self.runs.values())
        return "succeeded" if is_blocked else run.status

    def format_member_lines(self) -> list[str]:
        width = max(map(len, self.runs), default=0)
        statuses = {name: self.get_member_status(run).replace("_", " ") for name, run in self.runs.items()}
        return [
            f"  {name:<{width}}  {statuses[name]:<9}  {', '.join(run._get_summary_details())}"
            for name, run in self.runs.items()
        ]

    def __repr__(self) -> str:
        summary, *issue_lines = super().__repr__().split("\n")
        return "\n".join([summary, *self.format_member_lines(), *issue_lines])


@dataclass(repr=False, eq=False)
class Update(ProjectRun):
    """A run that has been saved. A dataset that was not rebuilt has the status `unchanged` and no output."""

    paths: list[str] = field(default_factory=list)
    """The files that were written."""
    activity: str = field(default="project run", kw_only=True)


def run_project(name: str, runner: GraphRunner) -> ProjectRun:
    result = ProjectRun(name, timer=runner.settings.timer)
    result._collect_runs(runner)
    return result


def run_update(name: str, runner: GraphRunner, activity: str = "project run") -> Update:
    """Rebuild the stale datasets of the runner's graph, and save them together."""
    try:
        return _build_and_save(Update(name, timer=runner.settings.timer, activity=activity), runner)
    finally:  # The command ends by its signal after an interrupt, so no finalizer would delete them.
        runner.discard_staged_datasets()


def _build_and_save(result: Update, runner: GraphRunner) -> Update:
    result._collect_runs(runner)
    if runner.dry_run:
        result.activity = "dry run"
        return result
    untracked_reads = runner.find_untracked_reads()
    try:
        result.paths = result.save()
    except Error as error:
        result.errors, result.paths = error.errors, error.paths
    for run in result.runs.values():
        run.saved = not (result.errors or run.unchanged)
    if not result.errors:
        runner.recheck_untracked(untracked_reads)
        result.errors = [error for run in result.runs.values() for error in run.errors]
    return result
