"""The public `Spec` object."""

__lazy_modules__ = [
    "yamaa.api.project_run",
    "yamaa.api.resolution",
    "yamaa.compiler.passes.partitioning",
    "yamaa.compiler.plan.nodes",
    "yamaa.formats.dataframe",
    "yamaa.runner.stream",
]

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from yamaa.api.project_run import Update, run_update
from yamaa.api.resolution import resolve_specification
from yamaa.compiler.loader.path_validation import validate_path_characters
from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.passes.partitioning import choose_partitioning
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.document import read_document
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, describe_failure, format_path
from yamaa.formats.dataframe import copy_table
from yamaa.kernels.config import limit_threads
from yamaa.runner.graph import DependencyGraph
from yamaa.runner.graph_runner import GraphRunner
from yamaa.runner.inputs import InputProvider
from yamaa.runner.options import RunOptions, RunSettings
from yamaa.runner.results import Check, Run
from yamaa.runner.spec_runner import SpecRunner
from yamaa.runner.stream import StreamedRun
from yamaa.runner.timing import PhaseTimer, ProgressCallback

PathLike = str | os.PathLike[str]
Frames = Mapping[str, object]


def to_absolute_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, f"`path` must be a str or a path, but is {path!r}"))
    validate_path_characters(os.fspath(path))
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111  pathlib raises for ~$x.xlsx


def validate_flag(name: str, value: object) -> None:
    if value is not None and not isinstance(value, bool):
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, f"`{name}` must be true or false, but is {value!r}"))


def _declares_parent(path: Path) -> bool:
    try:
        return "parent" in read_document(path).fields
    except Error:  # The check reports it.
        return False


def spec(path: PathLike) -> Spec:
    """Return the specification at `path`. No file is read until it is checked or run."""
    return Spec(to_absolute_path(path), given_name=os.fspath(path))


@dataclass(frozen=True)
class Spec:
    path: Path
    project: LoadedProject | None = None
    """If None, the project is a project.yaml that lists the specification, in its directory or a parent."""
    given_name: str = field(default="", compare=False)
    """The path that the caller gave, or the name by which it was selected from its project."""

    @property
    def label(self) -> str:
        """Its name in summaries, errors, progress events and timings."""
        return self.given_name or format_path(self.path)

    def create_runner(self) -> SpecRunner:
        return SpecRunner(self.path, project=self.project)

    def check(
        self,
        parent: PathLike | None = None,
        *,
        headers: bool | None = None,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Check:
        """Find its errors, reading only the headers of its inputs. `parent` checks a fragment as a layer over it.

        With `headers=False` no input is opened. With `headers=True`, a missing input is an error instead of a warning.
        """
        parent_path = to_absolute_path(parent) if parent else None
        if parent_path and _declares_parent(self.path):
            message = f"`parent` is for a fragment, but {self.label} declares its own parent"
            location = SourceLocation(self.path, path="parent")
            raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message, location))
        validate_flag("headers", headers)
        runner = SpecRunner(self.path, project=self.project, timer=PhaseTimer(progress), parent=parent_path)
        runner.timer.labels[self.path] = self.label
        with limit_threads(threads):
            return runner.check(headers)

    @overload
    def run(
        self, *, inputs: Frames | None = None, stream: Literal[False] = False, **options: Unpack[RunOptions]
    ) -> Run: ...
    @overload
    def run(
        self, *, inputs: Frames | None = None, stream: Literal[True], **options: Unpack[RunOptions]
    ) -> StreamedRun: ...
    def run(
        self, *, inputs: Frames | None = None, stream: bool = False, **options: Unpack[RunOptions]
    ) -> Run | StreamedRun:
        """Build the dataset. `inputs` gives Polars, pandas or Arrow tables to read instead of files.

        With `stream`, the run starts when its output or result is read. The options are `coverage`, `parts`, `client`,
        `threads` and `progress`. A table with a value or type that the language lacks raises.
        """
        settings = RunSettings(**options)
        if not isinstance(inputs := {} if inputs is None else inputs, Mapping):
            message = f"`inputs` must map input names to tables, but is a {type(inputs).__name__}"
            raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message))
        validate_flag("stream", stream)
        if not stream:
            return self._run_with_exact_types(settings, inputs)
        copies = {name: copy_table(table) for name, table in inputs.items()}
        return StreamedRun(self.label, partial(self._run_with_exact_types, settings, copies))

    def _run_with_exact_types(self, settings: RunSettings, inputs: Frames) -> Run:
        run = self._run_graph(settings, InputProvider(inputs, requires_declared_types=True))
        if refusals := [
            each for each in run.errors if each.context.get("dataset") in inputs and "reason" in each.context
        ]:
            raise Error(*refusals, action=f"read {refusals[0].context['dataset']}")
        return run

    def run_with_conversions(self, inputs: Frames) -> Run:
        """Build the dataset, and convert each of `inputs` to its declared types as if it were a Parquet file."""
        return self._run_graph(RunSettings(), InputProvider(inputs))

    def run_with_working_datasets(self) -> Run:
        """Build the dataset and the working datasets that it reads, unpartitioned, so that all can be explained."""
        return self._run_graph(RunSettings(parts=1), InputProvider(), rebuilds_working=True)

    def _run_graph(self, settings: RunSettings, inputs: InputProvider, *, rebuilds_working: bool = False) -> Run:
        graph = DependencyGraph(SpecLoader())
        node = graph.add_spec(self.path, self._project_path, inputs.given)
        settings.timer.labels[self.path] = self.label
        try:
            run = GraphRunner(graph, settings, inputs, rebuilds_working=rebuilds_working).run_graph()[node]
        except Error as error:
            run = Run(node.name, error.errors, settings.timer)
        run.label = self.label
        return run

    def update(self, *, force: bool = False, dry_run: bool = False, **options: Unpack[RunOptions]) -> Update:
        """Rebuild and save the dataset if it is stale, as `yamaa run` does. `dry_run` only reports whether and why."""
        settings = RunSettings(**options)
        force = force or settings.coverage
        graph = DependencyGraph(SpecLoader(), use_records=not force)
        graph.add_spec(self.path, self._project_path)
        settings.timer.labels[self.path] = self.label
        runner = GraphRunner(graph, settings, is_update=True, force=force, dry_run=dry_run)
        return run_update(self.label, runner, "run")

    @property
    def _project_path(self) -> Path | None:
        """A run loads the project again, because its files may have changed since this object was created."""
        return self.project.path if self.project else None

    def plan(self) -> LogicalPlan:
        """Return the logical plan, which needs no data. Raises if the specification has errors."""
        plan, errors, _ = self.create_runner().prepare()
        if errors:
            raise Error(*errors)
        choose_partitioning(plan)
        return plan

    def resolve(self) -> dict[str, Any]:
        """Return the merged specification in `entries[0]["specification"]`. Raises if it has errors."""
        with describe_failure(f"resolve {self.label}"):
            return {"entries": [resolve_specification(self.plan())]}

    def __repr__(self) -> str:
        return f"yamaa spec {self.label}"
