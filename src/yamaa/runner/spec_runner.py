"""Plans, checks and executes one specification."""

__lazy_modules__ = [
    "yamaa.compiler.binder.context",
    "yamaa.compiler.plan.nodes",
    "yamaa.compiler.planner",
    "yamaa.engine.analysis.coverage",
    "yamaa.engine.analysis.findings",
    "yamaa.engine.analysis.guard_findings",
    "yamaa.engine.cancellation",
    "yamaa.engine.context",
    "yamaa.engine.executor",
    "yamaa.engine.udf_loader",
]

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from copy import replace
from functools import cached_property, partial
from pathlib import Path
from threading import Event
from typing import Any

from msgspec import Struct, field

from yamaa import formats
from yamaa.compiler.binder.context import Header
from yamaa.compiler.loader.path_validation import validate_local_path
from yamaa.compiler.loader.project_loader import LoadedProject, find_project
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader, UnknownKeyError, read_dataset_name
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.planner import build_plan, find_used_scans
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path, suggest_similar_name
from yamaa.engine.analysis.coverage import Coverage
from yamaa.engine.analysis.findings import sort_findings
from yamaa.engine.analysis.guard_findings import enforce_guards, find_guard_findings
from yamaa.engine.cancellation import CancellationListener
from yamaa.engine.context import ExecutionAborted
from yamaa.engine.executor import Executor
from yamaa.engine.udf_loader import load_udfs
from yamaa.kernels.config import get_config
from yamaa.runner.allowed import get_allowed_guards
from yamaa.runner.dependencies import DependencyTracker
from yamaa.runner.field_types import FieldKey, build_with_fallback_types, make_sas_date_warnings, prefer_sas_numbers
from yamaa.runner.inputs import InputProvider, get_assumed_schema
from yamaa.runner.partition_options import PartitionOptions
from yamaa.runner.results import Check, Run
from yamaa.runner.timing import PhaseTimer
from yamaa.system.paths import is_same_file
from yamaa.types import Type


class SpecRunner(Struct, dict=True):
    """It reads linked files as they are. `GraphRunner` decides which of them must be rebuilt first."""

    path: Path
    loader: SpecLoader = field(default_factory=SpecLoader)
    project: LoadedProject | None = None
    inputs: InputProvider = field(default_factory=InputProvider)
    timer: PhaseTimer = field(default_factory=PhaseTimer)
    parent: Path | None = None
    coverage: bool = False
    partition_options: PartitionOptions = field(default_factory=PartitionOptions)
    producers: dict[str, Run] = field(default_factory=dict)
    """The runs whose outputs replace the files of linked inputs, by input name."""
    project_inputs: Collection[str] = ()
    """The linked inputs whose producers are targets of the same command. The run report describes them as passed in
    memory even if they were read from files, so that its bytes do not depend on which datasets were rebuilt."""
    allowed: Collection[str] = ()
    """The guards that the caller allows."""
    cancellation: Event = field(default_factory=Event)
    """Another thread sets it to stop `execute_run`, which then raises `ExecutionCancelled`."""
    _record_counts: dict[str, int] = field(default_factory=dict)
    _sas_dates: list[FieldKey] = field(default_factory=list)
    """The SAS numbers with a date or time format that `prepare` found in use."""

    @cached_property
    def _allowed_guards(self) -> set[str]:
        return get_allowed_guards(self.loaded, self.study, self.allowed)

    @cached_property
    def loaded(self) -> LoadedSpec:
        return self.loader.load_spec(self.path, parent=self.parent)

    @cached_property
    def study(self) -> LoadedProject | None:
        return self.project or find_project(self.path, self.loader.documents)

    @cached_property
    def name(self) -> str:
        try:
            return str(self.loaded.spec.domain)
        except Error:
            return read_dataset_name(self.path)

    @property
    def label(self) -> str:
        return self.timer.labels.get(self.path) or self.name

    def prepare(self, *, reads_headers: bool = True) -> tuple[LogicalPlan, list[Diagnostic], list[Diagnostic]]:
        """Return the plan, the specification's errors, and the errors from opening its inputs.

        The plan has those of its working datasets, each with its own errors.
        """
        plan, errors, input_errors = self._plan_specification(reads_headers=reads_headers)
        self.add_working_plans(plan, lambda runner: runner._plan_specification(reads_headers=reads_headers)[0])
        return plan, errors, input_errors

    def add_working_plans(self, plan: LogicalPlan, make_plan: Callable[[SpecRunner], LogicalPlan]) -> None:
        """Set `working_plans` of `plan`, and of each of those plans in turn."""
        pending, plans = [plan], {plan.loaded: plan}
        for consumer in pending:
            for name, scan in consumer.inputs.items():
                if (producer := scan.producer) and scan.is_working:
                    if producer not in plans:
                        plans[producer] = make_plan(SpecRunner(producer.path, self.loader, self.study))
                        pending.append(plans[producer])
                    consumer.working_plans[name] = plans[producer]

    def _plan_specification(self, *, reads_headers: bool) -> tuple[LogicalPlan, list[Diagnostic], list[Diagnostic]]:
        """A first plan without headers finds the fields in use, which readers need to detect an irregular header."""
        scans, _ = find_used_scans(self.loaded, self.study, self.loader)
        headers: dict[str, Header] = {}
        fallback_types: dict[FieldKey, Type] = {}
        input_errors: list[Diagnostic] = []
        for name, scan in scans.items():
            try:
                if name not in self.inputs.given:
                    validate_local_path(scan.declared.path)
                if reads_headers or scan.producer or scan.is_odm:
                    headers[name], types = self.inputs.read_schema(scan)
                    fallback_types |= {(name, field): type for field, type in types.items()}
            except Error as error:
                input_errors += error.errors
            if name not in headers:
                headers[name] = get_assumed_schema(scan)
        self._sas_dates = [key for key, dtype in fallback_types.items() if dtype is Type.FLOAT]
        if Condition.SAS_DATE_AS_NUMBER in self._allowed_guards:
            prefer_sas_numbers(self._sas_dates, headers, fallback_types)
        build = partial(build_plan, self.loaded, self.study, self.loader)
        plan, errors = build_with_fallback_types(build, headers, fallback_types)
        return plan, [*errors, *self._validate_paths(plan)], input_errors

    def check(self, headers: bool | None = None) -> Check:
        """With `headers` false no input is opened, and with true a missing input is an error instead of a warning."""
        try:
            with self.timer.time_phase(self.label, "preparation"):
                plan, errors, input_errors = self.prepare(reads_headers=headers is not False)
        except Error as error:
            return Check(self.label, self._list_all_errors(error), self.timer)
        missing = [
            error for error in input_errors if error.condition == Condition.RESOURCE_PATH_MISSING and not headers
        ]
        errors = [*errors, *(error for error in input_errors if error not in missing)]
        warnings = [*(error.as_warning() for error in missing), *plan.warnings]
        unverified = [
            {"name": self.label, "dataset": str(name), "field": str(field_name)}
            for name, scan in plan.inputs.items()
            if scan.default_type is not None and not (scan.producer or scan.is_odm)
            for field_name in sorted(scan.projection)
        ]
        return Check(self.label, errors, self.timer, unverified, planning_warnings=warnings)

    def run(self) -> Run:
        self.execute_run(run := self.prepare_run())
        return run

    def prepare_run(self) -> Run:
        """Return a run for `execute_run`. Only this step uses the loader, which is not thread-safe."""
        run = Run(self.name, timer=self.timer, producers=self.producers, partition_options=self.partition_options)
        try:
            with self.timer.time_phase(self.label, "preparation"):
                tracker = DependencyTracker(self.loaded, self.loader)
                run.plan, errors, input_errors = self.prepare()
                if errors or input_errors:
                    raise Error(*errors, *input_errors)
            run.dependencies = tracker
            self._prepare_inputs(run.plan, tracker)
        except Error as error:
            run.errors = self._list_all_errors(error)
        return run

    def requires_exclusive_run(self, run: Run, thread_count: int) -> bool:
        """Return whether the prepared `run` calls functions, or is too large to run beside others of its size."""
        if run.errors or not run.plan:
            return False
        if run.plan.functions or self.partition_options.client is not None or (self.partition_options.parts or 1) > 1:
            return True
        return sum(self._record_counts.values()) * thread_count >= get_config().min_partitioned_rows

    def execute_run(self, run: Run) -> None:
        if not (run.plan and run.dependencies):
            return
        try:
            if not run.errors:
                self._execute_plan(run, run.plan, run.dependencies)
        except Error as error:
            run.errors = error.errors
        # Other errors may only be symptoms of a half-written input.
        run.errors = run.dependencies.find_changed_inputs() or run.errors

    def _list_all_errors(self, error: Error) -> list[Diagnostic]:
        """After an unknown key, also bind the specification with that key corrected, to find independent errors."""
        if isinstance(error, UnknownKeyError) and is_same_file(error.recovered_spec.path, self.path):
            recovered = replace(self)
            recovered.loaded = error.recovered_spec
            with suppress(Error):
                return list(dict.fromkeys([*error.errors, *recovered.prepare()[1]]))
        return error.errors

    def _prepare_inputs(self, plan: LogicalPlan, tracker: DependencyTracker) -> None:
        tracker.add_definitions(plan, self.inputs.given)
        tracker.passed = [name for name in plan.inputs if name in self.producers or name in self.project_inputs]
        tables = {name: each.linked_rows for name, each in self.producers.items()}
        inputs = self.inputs = self.inputs.with_tables(tables)
        inputs.project_inputs = tracker.passed
        file_inputs = [scan for name, scan in plan.inputs.items() if name not in inputs.given]
        tracker.start_hashing(file_inputs, self.partition_options.hash_file)  # This overlaps the import of Polars.
        self._record_counts = inputs.estimate_record_counts(plan)

    def _execute_plan(self, run: Run, plan: LogicalPlan, tracker: DependencyTracker) -> None:
        if not self.coverage:
            run.partitioned_run = self.partition_options.create_partitioned_run(
                plan, self._record_counts, tracker.code, run.planning_warnings
            )
        (self._run_partitioned if run.partitioned_run else self._run_unpartitioned)(run, plan, self.inputs, tracker)
        if run.executor and run.executor.log.errors:
            raise Error(*(error.to_diagnostic(plan.keys) for error in run.executor.log.errors))
        tracker.guards = {each.condition: True for each in run.executor.log.allowed_findings} if run.executor else {}
        if self._sas_dates:
            is_allowed = tracker.guards[Condition.SAS_DATE_AS_NUMBER] = (
                Condition.SAS_DATE_AS_NUMBER in self._allowed_guards
            )
            run.planning_warnings += make_sas_date_warnings(self._sas_dates, plan) if is_allowed else []

    def _activate_functions(self, plan: LogicalPlan, tracker: DependencyTracker) -> dict[str, Any]:
        """Import and test the project functions that the plan calls, before any record is read."""
        if not tracker.code:
            return {}
        with self.timer.time_phase(self.label, "activation"):
            return load_udfs(plan, tracker.code)

    def _run_unpartitioned(
        self, run: Run, plan: LogicalPlan, inputs: InputProvider, tracker: DependencyTracker
    ) -> None:
        executor = run.executor = Executor(plan, [CancellationListener(self.cancellation)])
        executor.execution.functions = self._activate_functions(plan, tracker)
        with self.timer.time_phase(self.label, "input"):
            run.input_frames, errors = inputs.read_all(plan)
            for name, frame in run.input_frames.items():
                run.input_details[name] = frame.height, inputs.describe_input(plan.inputs[name])
            if errors:
                raise Error(*errors)
        with self.timer.time_phase(self.label, "admission"):
            if self.coverage:
                run.coverage_counter = Coverage(plan)
                executor.listeners.append(run.coverage_counter)
        with suppress(ExecutionAborted):
            executor.run(run.input_frames, lambda phase: self.timer.time_phase(self.label, phase))
            enforce_guards(executor, sort_findings(find_guard_findings(executor)), self._allowed_guards)

    def _run_partitioned(self, run: Run, plan: LogicalPlan, inputs: InputProvider, tracker: DependencyTracker) -> None:
        def report_progress(number: int, rows: int | None) -> None:
            self.timer.emit_event(name=self.label, phase="derivation", kind="partition", number=number, rows=rows)

        assert run.partitioned_run
        run.executor = run.partitioned_run.executor
        self._activate_functions(plan, tracker)
        with self.timer.time_phase(self.label, "input"):
            sources = {name: inputs.get_batch_source(scan) for name, scan in plan.inputs.items()}
            shuffled = run.partitioned_run.partition_inputs(sources)
        with self.timer.time_phase(self.label, "admission"):
            for name, record_count in shuffled.record_counts.items():
                run.input_details[name] = record_count, inputs.describe_input(plan.inputs[name])
            if shuffled.errors:
                raise Error(*shuffled.errors)
        with self.timer.time_phase(self.label, "derivation"):
            run.executor = run.partitioned_run.execute_partitions(shuffled, self._allowed_guards, report_progress)

    def _validate_paths(self, plan: LogicalPlan) -> Iterator[Diagnostic]:
        loaded, output = self.loaded, self.loaded.spec.output
        read_paths = [*loaded.layer_paths, *plan.resources, *loaded.input_paths]
        for declared, path, text_options in (
            (output.path, loaded.output_path, (output.decimals, output.missing)),
            (output.report, loaded.report_path, (None, None)),
        ):
            if not (declared and path):
                continue
            try:
                formats.validate_output_path(path, declared.location, *text_options)
            except Error as error:
                yield from error.errors
            if any(is_same_file(path, other) for other in read_paths):
                message = f"{format_path(path)} is read by this specification, so it cannot be written too"
                yield Diagnostic(Condition.ARTIFACT_PATH_COLLISION, message, declared.location)
        for name in self.inputs.given.keys() - loaded.spec.input.keys():
            message = f"`inputs` has a table for {name}, but the specification has no such input"
            yield Diagnostic(Condition.UNKNOWN_FIELD, message, None, suggest_similar_name(name, loaded.spec.input))
