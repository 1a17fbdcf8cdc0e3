"""The results of a check and of a run. They hold their errors, and only `save()` raises them."""

# Dataclasses would otherwise evaluate the annotations, and thereby import the lazy modules.
from __future__ import annotations

__lazy_modules__ = [
    "polars",
    "tempfile",
    "yamaa.engine.analysis.coverage",
    "yamaa.engine.analysis.failing_rows",
    "yamaa.engine.analysis.warnings",
    "yamaa.engine.output",
    "yamaa.engine.report",
    "yamaa.formats.batching",
    "yamaa.kernels.dtypes",
    "yamaa.kernels.numbers",
    "yamaa.runner.stream",
    "yamaa.table",
]

import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from yamaa import formats
from yamaa.compiler.metadata.items import get_display_formats
from yamaa.diagnostics import Condition, Diagnostic, Error, RunWarning, describe_failure, format_count, make_issue_table
from yamaa.engine.analysis.coverage import build_coverage_table
from yamaa.engine.analysis.failing_rows import collect_failing_rows, get_violated_warning_checks
from yamaa.engine.analysis.warnings import collect_warnings, detect_unchosen_selections
from yamaa.engine.output import to_categorical_data_frame
from yamaa.engine.report import REPORTED_WARNINGS, make_report_rows, make_report_table, make_warning_rows
from yamaa.formats.batching import parallel_map
from yamaa.kernels.config import limit_threads
from yamaa.kernels.dtypes import PRECISION_SUFFIX
from yamaa.kernels.numbers import round_half_away
from yamaa.runner.dependencies import DependencyTracker
from yamaa.runner.inputs import BatchedTable, EncodedTable
from yamaa.runner.partition_options import PartitionOptions
from yamaa.runner.staging import StagedFile, publish_files
from yamaa.runner.timing import PhaseTimer
from yamaa.system.hashing import hash_file
from yamaa.table import Table
from yamaa.types import Type

if TYPE_CHECKING:  # A dataclass resolves the first name of each field's annotation, even if that is imported lazily.
    from yamaa.compiler.plan.nodes import LogicalPlan
    from yamaa.engine.analysis.coverage import Coverage
    from yamaa.engine.executor import Executor
    from yamaa.engine.partitioned.merge import MergedOutput
    from yamaa.engine.partitioned.run import PartitionedRun


_PICKLED_RESULTS = (
    "coverage", "frame", "inputs", "is_executed", "offenders", "output", "report", "row_count", "warning_count",
    "warning_diagnostics",
)  # fmt: skip
_TRANSIENT_FIELDS = (
    "executor", "coverage_counter", "partitioned_run", "linked_rows", "_categorical_frame", "_staged_dataset",
)  # fmt: skip


@dataclass(repr=False, eq=False)
class Result:
    activity = ""
    """The operation's name in the summary."""

    name: str
    errors: list[Diagnostic] = field(default_factory=list)
    timer: PhaseTimer = field(default_factory=PhaseTimer)
    planning_warnings: list[Diagnostic] = field(default_factory=list, kw_only=True)
    """The warnings that do not come from analyzing the rows."""
    label: str = field(default="", kw_only=True)
    """What the summary and errors call it instead of `name`: the path as the caller gave it."""

    @property
    def status(self) -> str:
        return "failed" if self.errors else "succeeded"

    @property
    def issues(self) -> Table:
        return make_issue_table(self.errors)

    @property
    def warning_diagnostics(self) -> list[Diagnostic]:
        return self.planning_warnings

    @property
    def warnings(self) -> Table:
        """What is valid but suspicious, with the columns of `issues`."""
        return make_issue_table(self.warning_diagnostics)

    @property
    def timings(self) -> Table:
        return self.timer.make_table()

    @property
    def summary(self) -> str:
        details = [self.status.replace("_", " "), *self._get_summary_details()]
        return f"yamaa {self.activity} of {self.label or self.name}: {', '.join(details)}"

    def _get_summary_details(self) -> list[str]:
        return [format_plain_count(len(self.errors), "issue")]

    def _list_uncounted_warnings(self) -> list[Diagnostic]:
        """Return the warnings, unless the summary accounts for all of them."""
        return self.warning_diagnostics if len(self.warning_diagnostics) > getattr(self, "warning_count", 0) else []

    def __repr__(self) -> str:
        lines = [self.summary, *(f"first issue: {error.format_line()}" for error in self.errors[:1])]
        uncounted = self._list_uncounted_warnings()
        return "\n".join([*lines, _format_warnings(uncounted)] if uncounted else lines)


@dataclass(repr=False, eq=False)
class Check(Result):
    activity = "check"

    unverified_fields: list[dict[str, Any]] = field(default_factory=list)

    @property
    def unverified(self) -> Table:
        """The fields that are read from an input whose header was not."""
        return Table.from_rows(self.unverified_fields, dict.fromkeys(("name", "dataset", "field"), Type.STR))

    def _get_summary_details(self) -> list[str]:
        count = len(self.unverified_fields)
        return [*super()._get_summary_details(), *([format_plain_count(count, "unverified field")] if count else [])]

    def _list_uncounted_warnings(self) -> list[Diagnostic]:
        """The fields of a missing input are counted as unverified."""
        return [each for each in self.planning_warnings if each.condition != Condition.RESOURCE_PATH_MISSING]


@dataclass(repr=False, eq=False)
class Run(Result):
    activity = "run"

    plan: LogicalPlan | None = None
    executor: Executor | None = None
    input_frames: dict[str, pl.DataFrame] = field(default_factory=dict)
    """The inputs as the engine received them, with low-cardinality text as categoricals."""
    input_details: dict[str, tuple[int, dict[str, Any]]] = field(default_factory=dict)
    """Each input's record count, and its details for the run report."""
    coverage_counter: Coverage | None = None
    producers: dict[str, Run] = field(default_factory=dict)
    """The runs that built its linked inputs, by input name."""
    is_member: bool = False
    """Whether it is one of the runs of a project's run or an update, which share one timer."""
    skipped: bool = False
    """Whether it was not attempted, because a dataset that it reads failed."""
    unchanged: bool = False
    """Whether an update found its file fresh."""
    outdated: bool = False
    """Whether a dry run found that it would be rebuilt."""
    stale_reasons: list[str] = field(default_factory=list)
    """Why an update rebuilt it, or would."""
    saved: bool | None = None
    """Whether an update wrote its file. None outside an update."""
    partition_options: PartitionOptions = field(default_factory=PartitionOptions)
    partitioned_run: PartitionedRun | None = None
    """Set after a partitioned run. `executor` then has the diagnostics but no rows, and `inputs` is empty."""
    dependencies: DependencyTracker | None = None
    output_hash: str | None = None
    """The hash of the dataset's file, once it has been serialized."""
    _staged_dataset: StagedFile | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled run holds its results instead of the executor that computes them on demand."""
        results = {name: getattr(self, name) for name in _PICKLED_RESULTS}
        transient = dict.fromkeys(_TRANSIENT_FIELDS)
        return vars(self) | results | transient | {"partition_options": PartitionOptions(), "input_frames": {}}

    @property
    def status(self) -> str:
        if self.skipped or self.errors:
            return "skipped" if self.skipped else "failed"
        if self.unchanged or self.outdated:
            return "unchanged" if self.unchanged else "outdated"
        return "not_saved" if self.saved is False else "succeeded"

    @property
    def timings(self) -> Table:
        return self.timer.make_table((self.name, self.label) if self.is_member else None)

    @property
    def _merged_output(self) -> MergedOutput | None:
        return self.partitioned_run.output if self.partitioned_run else None

    @cached_property
    def inputs(self) -> dict[str, pl.DataFrame]:
        """The used fields of each input."""
        precision_columns = pl.selectors.ends_with(PRECISION_SUFFIX)
        return {
            name: table.drop(precision_columns).cast({pl.selectors.categorical(): pl.String})
            for name, table in self.input_frames.items()
        }

    @cached_property
    def frame(self) -> pl.DataFrame | None:
        """The whole output in memory."""
        if self.errors or not self.executor:
            return None
        return self._merged_output.to_data_frame() if self._merged_output else self.executor.output

    @cached_property
    def output(self) -> Table | None:
        """None after a failure."""
        if self.errors or not self.plan:
            return None
        return Table(lambda: self.dataset.frame, self.plan.labels)

    @cached_property
    def report(self) -> Table | None:
        """None if execution did not start."""
        if not self.executor:
            return None
        merged, options = self._merged_output, self.partition_options
        make_rows = partial(merged.make_report_rows, options.workers) if merged else make_report_rows
        condition = self.errors[0].condition if self.errors else None
        with limit_threads(options.threads):
            rows = make_rows(self.executor, self.input_details, condition)
        return make_report_table(
            rows + make_warning_rows([] if condition else self.warning_diagnostics, self.executor.plan)
        )

    @cached_property
    def is_executed(self) -> bool:
        """Whether execution started."""
        return self.executor is not None

    @cached_property
    def row_count(self) -> int | None:
        """None without an output."""
        rows = None if self.errors or not self.executor else self._merged_output or self.executor.kept_rows
        return rows.height if rows else None

    @cached_property
    def warning_count(self) -> int:
        """The number of violated checks of the severity `warning` in the report."""
        if not self.executor:
            return 0
        implied = {
            (each.condition, each.location and each.location.path)
            for each in self.warning_diagnostics
            if each.condition in REPORTED_WARNINGS
        }
        return len(get_violated_warning_checks(self.executor)) + len(implied)

    @cached_property
    def warning_diagnostics(self) -> list[Diagnostic]:
        if not self.executor:
            return self.planning_warnings
        merged_warnings = self.partitioned_run.warnings if self.partitioned_run else []
        with limit_threads(self.partition_options.threads):
            row_warnings = collect_warnings(self.executor)
        selections = [] if self.errors else detect_unchosen_selections(self.executor)
        return [*self.planning_warnings, *row_warnings, *merged_warnings, *selections]

    @cached_property
    def coverage(self) -> Table | None:
        """The row count of each template, branch, entry, handler and lookup. None without `coverage=True`."""
        return collect_coverage([self])

    @cached_property
    def offenders(self) -> Table:
        """The rows that stopped the run or violated a check, with their internal columns."""
        return collect_offenders([self])

    @property
    def dataset(self) -> formats.OutputDataset:
        """The output with the metadata that a file can store. Raises after a failure."""
        return self._make_dataset(self.frame)

    def save(self) -> list[str]:
        """Write the run report, if one is named, and the dataset. After a failure, write only the report and raise."""
        with describe_failure(f"save {self.label or self.name}"):
            return save_runs([self], self.errors)

    def iter_frames(self) -> Iterator[pl.DataFrame]:
        """Yield the output in at least one frame. That of a partitioned run is never in memory as a whole."""
        return self._merged_output.iter_batches() if self._merged_output else iter([self.dataset.frame])

    def save_dataset(self, path: Path) -> str:
        """Write the dataset without its report. At the specification's own path, it enters the build record."""
        if self.plan and path == self.plan.loaded.output_path:
            publish_files([self._stage_recorded_dataset(None)])
        else:
            self._write_dataset(path)
        self._issue_saved_warning()
        return str(path)

    def get_saved_rows(self) -> pl.DataFrame | BatchedTable:
        """Return the output as a consumer would read it from the file."""
        assert self.plan
        loaded = self.plan.loaded
        convert = partial(_convert_as_stored, formats.get_format_name(loaded.output_path), loaded.spec.output.decimals)
        if merged := self._merged_output:
            return BatchedTable(merged.height, partial(_map_batches, convert, merged.iter_batches))
        return convert(self.dataset.frame)

    @cached_property
    def linked_rows(self) -> pl.DataFrame | BatchedTable | EncodedTable:
        """`get_saved_rows` for the runs that read this one, which need not encode its text again."""
        assert self.plan
        loaded = self.plan.loaded
        format_name = formats.get_format_name(loaded.output_path)
        if self.partitioned_run or format_name in ("xpt", "xlsx"):
            return self.get_saved_rows()
        return EncodedTable(_convert_as_stored(format_name, loaded.spec.output.decimals, self._categorical_frame))

    @cached_property
    def _categorical_frame(self) -> pl.DataFrame:
        assert self.executor and self.executor.columns
        return to_categorical_data_frame(self.executor.columns)

    def stage_dataset(self) -> StagedFile:
        """Write the dataset to a temporary file beside its target, once. Raises after a failure."""
        if self.errors or not self.plan:
            raise Error(*self.errors)
        if not (self._staged_dataset and self._staged_dataset.discard.alive):
            path = self.plan.loaded.output_path
            self._staged_dataset = StagedFile(path, self._write_dataset, self.partition_options.hash_file)
            self.output_hash = self._staged_dataset.content_hash
        return self._staged_dataset

    def hash_output(self) -> str | None:
        """Return the hash that the dataset's file has or would have, or None if it cannot be serialized."""
        if self.plan and not self.output_hash:
            with suppress(Error, OSError):
                if self.partitioned_run:  # Workers can reach only the project's directories.
                    self.stage_dataset().discard()
                else:
                    with tempfile.TemporaryDirectory() as directory:
                        self._write_dataset(path := Path(directory, self.plan.loaded.output_path.name))
                        self.output_hash = hash_file(path)
        return self.output_hash

    def _issue_saved_warning(self) -> None:
        if self.warning_diagnostics:
            message = f"{self.name} was saved with {_format_warnings(self.warning_diagnostics)}"
            warnings.warn(message, RunWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))

    def _stage_report(self) -> StagedFile | None:
        if not (self.plan and (path := self.plan.loaded.report_path) and self.report is not None):
            return None
        return StagedFile(path, partial(formats.write_table, formats.OutputDataset("REPORT", self.report.to_polars())))

    def _stage_recorded_dataset(self, report: StagedFile | None) -> StagedFile:
        staged = self.stage_dataset()
        assert self.plan and self.dependencies
        scans = self.plan.inputs
        produced = {scans[name].path: run.hash_output() for name, run in self.producers.items() if name in scans}
        saved = {file.path: file.content_hash for file in (report, staged) if file}
        staged.record = self.dependencies.make_record(self.plan, produced, saved)
        return staged

    def discard_staged_dataset(self) -> None:
        if self._staged_dataset:
            self._staged_dataset.discard()

    def _make_dataset(self, frame: pl.DataFrame | None) -> formats.OutputDataset:
        if frame is None or self.errors or not self.plan:
            raise Error(*self.errors)
        spec = self.plan.loaded.spec
        label = str(spec.submission.label) if spec.submission else ""
        return formats.OutputDataset(
            self.name,
            frame,
            self.plan.labels,
            label,
            spec.output.decimals,
            get_display_formats(spec),
            missing_text=spec.output.missing or "",
        )

    def _write_dataset(self, path: Path) -> None:
        if merged := self._merged_output:
            self.partition_options.workers.run_task(merged.write, self._make_dataset(merged.empty), path)
        elif self.executor and self.executor.columns and not self.errors and path.suffix.lower() == ".csv":
            frame, dictionaries = self.executor.encode_output()
            formats.write_table(replace(self._make_dataset(frame), dictionaries=dictionaries), path)
        elif self.executor and self.executor.columns and not self.errors and path.suffix.lower() == ".parquet":
            formats.write_table(self._make_dataset(self._categorical_frame), path)
        else:
            formats.write_table(self.dataset, path)

    def _get_summary_details(self) -> list[str]:
        if self.unchanged:
            return ["so it was not built again"]
        if self.outdated and not self.errors:
            return [f"because {'; '.join(self.stale_reasons)}"]
        details = super()._get_summary_details()
        if self.warning_count:
            details.append(format_plain_count(self.warning_count, "warning"))
        if self.errors or not self.plan or self.row_count is None:
            return ["no output", *details]
        size = format_plain_count(self.row_count, "row"), format_plain_count(len(self.plan.output), "column")
        return [" x ".join(size), *details]


def format_plain_count(number: int, noun: str) -> str:
    """A count in a summary, which programs may parse, has no thousands separator."""
    return format_count(number, noun).replace(",", "")


def save_runs(runs: Sequence[Run], errors: Sequence[Diagnostic]) -> list[str]:
    """Publish the reports and datasets of `runs` as one set. With `errors`, publish only the reports and raise."""
    if runs and runs[0].timer.has_failed:  # A failure of the caller's own callback is no result to report.
        for run in runs:
            run.discard_staged_dataset()
        raise Error(*errors)
    with limit_threads(runs[0].partition_options.threads if runs else None), ExitStack() as cleanup:
        for run in runs:
            cleanup.callback(run.discard_staged_dataset)
        built = [] if errors else [run for run in runs if run.is_executed]
        try:
            if len(unstaged := [run for run in built if not (run.partitioned_run or run._staged_dataset)]) > 1:
                list(parallel_map(Run.stage_dataset, unstaged))
            files: list[StagedFile] = []
            for run in runs:
                if report := run._stage_report():
                    cleanup.callback(report.discard)
                    files.append(report)
                if run.is_executed and not errors:
                    files.append(run._stage_recorded_dataset(report))
            paths = publish_files(files)
        except Error as error:
            raise Error(*errors, *error.errors) from None
    if errors:
        raise Error(*errors, paths=paths)
    for run in built:
        run._issue_saved_warning()
    return paths


def _format_warnings(diagnostics: Sequence[Diagnostic]) -> str:
    return f"{format_count(len(diagnostics), 'warning')} (see .warnings), first: {diagnostics[0].headline}"


def collect_coverage(runs: Iterable[Run]) -> Table | None:
    tables = [run.coverage_counter.build_rows(run.executor) for run in runs if run.coverage_counter and run.executor]
    return build_coverage_table([row for rows in tables for row in rows]) if tables else None


def collect_offenders(runs: Iterable[Run]) -> Table:
    return collect_failing_rows(run.executor for run in runs if run.executor)


def _map_batches(
    convert: Callable[[pl.DataFrame], pl.DataFrame], iter_batches: Callable[[], Iterable[pl.DataFrame]]
) -> Iterator[pl.DataFrame]:
    return map(convert, iter_batches())


def _convert_as_stored(format_name: str, decimals: int | None, frame: pl.DataFrame) -> pl.DataFrame:
    """Apply what saving loses, so that a consumer gets the same values from a rebuilt and from a fresh producer."""
    floats, text = [column for column in frame if column.dtype.is_float()], pl.selectors.string()
    if decimals is not None:
        return frame.with_columns(round_half_away(column, decimals).alias(column.name) for column in floats)
    if format_name == "xpt":  # XPT has neither missing text nor a negative zero.
        return frame.with_columns(text.fill_null(""), *(column.set(column == 0, 0.0) for column in floats))
    if format_name == "xlsx":  # Empty text is stored as a blank cell.
        return frame.with_columns(text.replace("", None))
    return frame
