"""Visits each node of a dependency graph after its producers, and builds the datasets that need it."""

from __future__ import annotations  # A Struct would otherwise resolve the lazy imports in its annotations.

__lazy_modules__ = ["yamaa.runner.freshness", "yamaa.runner.scheduling", "yamaa.system.console"]

import os
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from threading import Event

from msgspec import Struct, field

from yamaa.compiler.model.ops.choice import Function
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.kernels.config import get_thread_count, limit_threads
from yamaa.runner.build_record import FileHashes
from yamaa.runner.freshness import REBUILT_IF_POSSIBLE, UNVERIFIED_CAUSES, Cause, StaleReason, find_stale_reasons
from yamaa.runner.graph import DatasetNode, DependencyGraph
from yamaa.runner.inputs import InputProvider
from yamaa.runner.options import RunSettings
from yamaa.runner.results import Run
from yamaa.runner.scheduling import Job, Scheduler, Task, TaskKind, ThreadSafeCallback
from yamaa.runner.spec_runner import SpecRunner
from yamaa.system.console import quote_argument
from yamaa.system.files import get_stat_signature
from yamaa.system.paths import get_path_key


class GraphRunner(Struct):
    """Independent datasets are built concurrently, with the results of a sequential visit in topological order."""

    graph: DependencyGraph
    settings: RunSettings
    inputs: InputProvider | None = None
    """The in-memory inputs, if there is a single target."""
    is_update: bool = False
    """Whether to skip fresh targets, and to stage the file of each dataset that is built."""
    force: bool = False
    dry_run: bool = False
    rebuilds_working: bool = False
    """Whether to build each working dataset upstream in memory, even if its file is up to date."""
    runs: dict[DatasetNode, Run] = field(default_factory=dict)
    """The result for each target, and for each upstream dataset whose file is not read as it is."""
    reasons: dict[DatasetNode, list[StaleReason]] = field(default_factory=dict)
    _buildable: dict[DatasetNode, bool] = field(default_factory=dict)
    _read_nodes: set[DatasetNode] = field(default_factory=set)
    _started_runs: list[Run] = field(default_factory=list)
    _cancellation: Event = field(default_factory=Event)

    def run_graph(self, roots: Collection[DatasetNode] | None = None) -> dict[DatasetNode, Run]:
        """Visit `roots` (default: all nodes) and their ancestors. Only a cycle raises; a run holds its own errors."""
        self.graph.add_upstream()
        with limit_threads(self.settings.partition_options.threads):
            nodes = self.graph.sort_topologically(roots)
            self._read_nodes = {producer for node in nodes for producer in node.producers.values()}
            for calls_functions, group in groupby(nodes, _may_call_functions):
                self._visit_nodes([*group], 1 if calls_functions else self._get_thread_count())
        self.runs = {node: self.runs[node] for node in nodes if node in self.runs}
        self.reasons = {node: self.reasons[node] for node in nodes if node in self.reasons}
        return self.runs

    def _get_thread_count(self) -> int:
        """A `progress` callback gets the events of one dataset after another, unless it accepts any order."""
        progress = self.settings.timer.progress
        if progress and not isinstance(progress, ThreadSafeCallback):
            return 1
        core_count = os.process_cpu_count() or 1
        # A build often waits for the GIL or for the threads of Polars, so one more fills the idle time.
        return get_thread_count(self.settings.partition_options.threads or core_count + (core_count > 1))

    def _visit_nodes(self, nodes: list[DatasetNode], thread_count: int) -> None:
        if thread_count == 1 or len(nodes) == 1:
            for task in chain.from_iterable(self._visit_node(node, 1) for node in nodes):
                task.function()
            return
        indices, jobs = {node: index for index, node in enumerate(nodes)}, list[Job]()
        for node in nodes:
            dependencies = {indices[producer] for producer in node.producers.values() if producer in indices}
            cost = max([_get_input_size(node), *(jobs[index].cost for index in dependencies)])
            jobs.append(Job(self._visit_node(node, thread_count), dependencies, cost))
        timings, labels = self.settings.timer.rows, self.settings.timer.labels
        first_timing = len(timings)
        positions = {labels.get(node.path) or node.name: index for node, index in indices.items()}
        Scheduler(jobs, thread_count, self._cancellation).run_jobs()
        timings[first_timing:] = sorted(timings[first_timing:], key=lambda row: positions.get(row["name"], len(nodes)))

    def _visit_node(self, node: DatasetNode, thread_count: int) -> Iterator[Task]:
        """Decide whether to build `node`, and yield the tasks that do. Each must finish before the next is taken."""
        upstream = {name: self.runs[producer] for name, producer in node.producers.items() if producer in self.runs}
        rebuilt = {name: run for name, run in upstream.items() if not run.unchanged}
        if any(run.errors for run in rebuilt.values()):
            self.runs[node] = self._skip_node(node, rebuilt)
            return
        is_forced = node.is_target and (self.force or not self.is_update)
        if self.rebuilds_working and node.loaded and node.loaded.spec.working:
            is_forced = is_forced or self.can_build(node)
        reasons = self.reasons[node] = [] if is_forced else self._find_reasons(node, rebuilt)
        if is_forced or (reasons and (node.is_target or self._needs_rebuild(node))):
            if self.dry_run:
                run = self._predict_node(node)
            else:
                run, task = self._prepare_build(node, rebuilt, thread_count)
                yield task
            run.stale_reasons = ["the rebuild is forced"] if is_forced else [reason.message for reason in reasons]
            self.runs[node] = run
            if thread_count > 1 and self.is_update and run.is_executed and not run.partitioned_run:
                yield Task(partial(_compute_saved_results, run), TaskKind.BACKGROUND)
        elif node.is_target:
            self.runs[node] = Run(node.name, timer=self.settings.timer, unchanged=True)

    def build_node(self, node: DatasetNode, producers: dict[str, Run]) -> Run:
        """Build one dataset. The outputs of `producers` replace the files of the linked inputs with those names."""
        run, task = self._prepare_build(node, producers, 1)
        task.function()
        return run

    def _prepare_build(self, node: DatasetNode, producers: dict[str, Run], thread_count: int) -> tuple[Run, Task]:
        """Plan the dataset. The task completes its run, and uses no state that other tasks share."""
        if node.loaded and node.project_errors:
            return Run(node.name, list(node.project_errors), self.settings.timer), Task(lambda: None)
        runner = SpecRunner(node.path, self.graph.loader, node.project, timer=self.settings.timer, producers=producers)
        runner.partition_options, runner.allowed = self.settings.partition_options, self.settings.allowed
        if node.is_target:
            runner.inputs, runner.coverage = self.inputs or InputProvider(), self.settings.coverage
        runner.project_inputs = {name for name, producer in node.producers.items() if producer.is_target}
        runner.cancellation = self._cancellation
        run, upstream_warnings = runner.prepare_run(), [*self._check_upstream_files(node)]
        self._started_runs += [run] if self.is_update else []

        def complete_run() -> None:
            runner.execute_run(run)
            run.planning_warnings += upstream_warnings
            if self.is_update and not run.errors:
                try:
                    run.stage_dataset()
                except Error as error:
                    run.errors = error.errors
            if node in self._read_nodes and not run.errors:
                _ = run.linked_rows  # It is cached, so that consumers do not use the vectors while the warnings do.

        is_exclusive = runner.requires_exclusive_run(run, thread_count)
        return run, Task(complete_run, TaskKind.EXCLUSIVE if is_exclusive else TaskKind.SHARED)

    def discard_staged_datasets(self) -> None:
        """Delete the temporary files of an update that have not been published."""
        for run in self._started_runs:
            run.discard_staged_dataset()

    def can_build(self, node: DatasetNode) -> bool:
        """Return whether each input exists or can be built. Call it in topological order to avoid deep recursion."""
        if node not in self._buildable:
            self._buildable[node] = all(
                os.path.exists(each.path)  # noqa: PTH110  pathlib can raise
                or (each.name in node.producers and self.can_build(node.producers[each.name]))
                for each in self.graph.get_used_inputs(node)
            )
        return self._buildable[node]

    def find_conflicts(self) -> Iterator[Diagnostic]:
        """Yield an error for each file of which two datasets depend on different versions."""
        versions: dict[str, tuple[str, DatasetNode]] = {}
        staged = {node: run.output_hash for node, run in self.runs.items() if run.output_hash and self.is_update}
        writers = {get_path_key(node.loaded.output_path): node for node in staged if node.loaded}
        for node in self.reasons:
            for path, content_hash in self._get_source_hashes(node).items():
                if not content_hash:
                    continue
                key = get_path_key(path)
                first_hash, first_node = versions.setdefault(key, (content_hash, node))
                if (writer := writers.get(key)) and staged[writer] != content_hash:
                    message = f"{node.name} reads {format_path(path)} without a link, and this run rebuilds that file"
                    hint = f"Link it with schema: {writer.path.name}, so that it is built first."
                    yield Diagnostic(Condition.UNLINKED_PRODUCER, message, None, hint)
                elif first_hash != content_hash and not writer:
                    message = f"{format_path(path)} was modified between its use by {first_node.name} and {node.name}"
                    yield Diagnostic(Condition.INPUT_CHANGED, message, None, "Run again.", "ingest")

    def find_untracked_reads(self) -> dict[DatasetNode, list[Path]]:
        """Before saving, map each dataset with untracked code to the other outputs whose content is about to change."""
        built = {node: run for node, run in self.runs.items() if run.output_hash and node.loaded}
        untracked = [
            node
            for node, run in built.items()
            if run.dependencies and run.dependencies.code and run.dependencies.code.untracked_reason
        ]
        changed_paths = {
            node: node.loaded.output_path
            for node, run in built.items()
            if untracked and node.loaded and run.output_hash != self.graph.files.get_hash(node.loaded.output_path)
        }
        return {node: [path for other, path in changed_paths.items() if other is not node] for node in untracked}

    def recheck_untracked(self, untracked_reads: Mapping[DatasetNode, list[Path]]) -> None:
        """After saving, build each such dataset again, and fail it if its functions read a file that was replaced."""
        for node, paths in untracked_reads.items():
            run = self.runs[node]
            if not paths or (new_hash := self.build_node(node, run.producers).hash_output()) == run.output_hash:
                continue
            # A function with random results differs in every build, which proves nothing.
            if self.build_node(node, run.producers).hash_output() == new_hash:
                names = ", ".join(map(format_path, paths))
                message = f"{node.name} was saved, but is already out of date: its functions may read {names}"
                hint = "Run again. To avoid this, pass the values as arguments from a linked input."
                run.errors = [Diagnostic(Condition.INPUT_CHANGED, message, None, hint, "ingest")]

    def _get_source_hashes(self, node: DatasetNode) -> FileHashes:
        """Return the hashes of the files that the dataset was built from, in this run or in its fresh build."""
        if (run := self.runs.get(node)) and run.dependencies:
            return run.dependencies.definitions | run.dependencies.input_hashes
        record = node.loaded and not self.reasons[node] and self.graph.files.get_record(node.loaded.output_path)
        return record.definitions | record.inputs if record and (not run or run.unchanged) else {}

    def _find_reasons(self, node: DatasetNode, rebuilt: dict[str, Run]) -> list[StaleReason]:
        if not self.dry_run:
            new_hashes = {name: run.hash_output() for name, run in rebuilt.items()}
            return find_stale_reasons(node, self.graph, new_hashes, self.settings.allowed)
        reasons = find_stale_reasons(node, self.graph, allowed=self.settings.allowed)
        if names := ", ".join(dict.fromkeys(run.name for run in rebuilt.values())):
            reasons.append(StaleReason(Cause.CHANGED_SOURCE, f"it reads {names}, which may change"))
        return reasons

    def _needs_rebuild(self, node: DatasetNode) -> bool:
        """Decide for an upstream dataset. A file that yamaa did not write is always read as it is."""
        causes = {reason.cause for reason in self.reasons[node]}
        if Cause.CHANGED_SOURCE in causes:
            return True
        is_doubtful = causes & REBUILT_IF_POSSIBLE or (self.is_update and Cause.MEMORY_INPUT in causes)
        return bool(is_doubtful) and self.can_build(node)

    def _predict_node(self, node: DatasetNode) -> Run:
        run = Run(node.name, list(node.project_errors), self.settings.timer, outdated=True)
        if not node.loaded:
            run.errors = SpecRunner(node.path, self.graph.loader, node.project).check().errors
        return run

    def _skip_node(self, node: DatasetNode, producers: dict[str, Run]) -> Run:
        run = Run(node.name, timer=self.settings.timer, producers=producers)
        for name, declaration, _ in node.inputs:
            if not (name in producers and producers[name].errors):
                continue
            if self.is_update or node.producers[name].is_target:
                run.skipped = True
            else:  # That run is not part of the caller's result.
                run.errors += [error for error in producers[name].errors if error not in run.errors]
            message = f"{node.name} is not built, because its input {name} could not be built"
            run.errors.append(declaration.make_diagnostic(Condition.PRODUCER_NOT_COMPLETED, message))
        return run

    def _check_upstream_files(self, node: DatasetNode) -> Iterator[Diagnostic]:
        """Yield a warning for each linked file that stays out of date, or was read though it may be."""
        for name, declaration, path in node.inputs:
            if not (producer := node.producers.get(name)) or producer.is_target:
                continue
            hint = f"To update the file: yamaa run {quote_argument(format_path(producer.path))}"
            if not (run := self.runs.get(producer)):
                if reason := next((each for each in self.reasons[producer] if each.cause in UNVERIFIED_CAUSES), None):
                    message = f"the input {name} was read as it is, although {reason.message}"
                    yield declaration.make_diagnostic(Condition.UNVERIFIED_DATASET, message, "path", hint).as_warning()
            elif not self.is_update and run.hash_output() != self.graph.files.get_hash(path):
                message = f"{format_path(path)} is out of date, so {run.name} was rebuilt in memory"
                yield declaration.make_diagnostic(Condition.STALE_INPUT, message, "path", hint).as_warning()


def _compute_saved_results(run: Run) -> object:
    """Compute the cached properties that saving reads."""
    return run.warning_diagnostics, run.plan and run.plan.loaded.report_path and run.report


def _may_call_functions(node: DatasetNode) -> bool:
    """A function may have any side effect, so its dataset is built after all earlier ones and before any later one."""
    if not (node.loaded and node.project and node.project.functions):
        return False
    return any(isinstance(part, Function) for part in node.loaded.spec.walk())


def _get_input_size(node: DatasetNode) -> int:
    return sum(signature[2] if (signature := get_stat_signature(each.path)) else 1 for each in node.inputs)
