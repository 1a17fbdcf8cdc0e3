"""The model of one page: a dataset or a benchmark, with its runs, mapping specifications and review hash."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from weakref import WeakKeyDictionary

from yamaa.api.project import Project, load
from yamaa.api.specification import Spec, to_absolute_path
from yamaa.bench.answers import build_case, validate_engine_result
from yamaa.bench.case import TIERS, Case, find_cases
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.diagnostics import Diagnostic, Error, format_path
from yamaa.engine.udf.code import collect_function_code, list_entry_modules
from yamaa.reports.mapping_spec.document import MappingSpec, add_histories, build_document
from yamaa.reports.mapping_spec.plans import hash_plans, list_definition_files, plan_without_data
from yamaa.runner.results import Run
from yamaa.runner.spec_runner import SpecRunner
from yamaa.runner.timing import PhaseTimer

_PLAN_HASHES = WeakKeyDictionary[LogicalPlan, str]()
"""Every page downstream of a dataset needs its hash."""


@dataclass(eq=False)
class ReviewedSpec:
    """A specification with its run and its mapping specification."""

    spec: Spec
    run: Run
    document: MappingSpec | None
    """None if the specification is invalid. The run reports the errors."""

    @property
    def files(self) -> list[Path]:
        files = list_definition_files(self.document.plans[0]) if self.document else []
        return [*dict.fromkeys(map(to_absolute_path, [self.spec.path, *files]))]

    def list_source_files(self) -> list[Path]:
        """Return the files that its run reads, or would read if they existed."""
        files = self.files
        if plan := self.run.plan:
            return [*files, *(scan.path for name, scan in plan.inputs.items() if name not in self.run.producers)]
        with suppress(Error):
            files += self.spec.create_runner().loaded.input_paths
        return files

    @property
    def hash(self) -> str:
        """The mapping specification's hash, combined with those of any project functions and upstream datasets."""
        if not self.document:
            return _combine_hashes([_hash_text_file(self.spec.path)])
        return compute_review_hash(self.document.plans[0], self.run)


@dataclass(eq=False)
class PageModel:
    name: str
    specs: list[ReviewedSpec]
    run_directory: Path
    """The directory of the run. Paths are displayed relative to it."""
    case: Case | None = None
    file: str = ""
    """The page's file name, which the site assigns."""
    mismatches: list[str] = field(default_factory=list)
    """The differences between a benchmark's expected result and the engine's."""
    submission_errors: list[Diagnostic] = field(default_factory=list)
    """The errors from composing a benchmark's define.xml."""

    @property
    def plan(self) -> LogicalPlan | None:
        """The plan of the last specification, or None if it could not be planned."""
        return self.specs[-1].run.plan

    @property
    def title(self) -> str:
        if self.case:
            return self.case.readme.title or self.name
        metadata = self.plan and self.plan.loaded.spec.submission
        return str(metadata.label) if metadata else self.name

    @property
    def description(self) -> str:
        if self.case:
            return self.case.readme.goal
        return f"One row per {', '.join(self.plan.keys)}." if self.plan else ""

    @property
    def standard(self) -> str:
        return self.case.metadata.standard if self.case else (self.plan and self.plan.loaded.spec.model) or ""

    @property
    def dependencies(self) -> list[str]:
        """The inputs: the dataset name of each linked input, and the file name of any other."""
        files = (
            {name: self.format_relative_path(each.path) for name, each in self.plan.inputs.items()} if self.plan else {}
        )
        return [*(files | {name: run.name for name, run in self.specs[-1].run.producers.items()}).values()]

    @property
    def errors(self) -> list[Diagnostic]:
        return [error for reviewed_spec in self.specs for error in reviewed_spec.run.errors] + self.submission_errors

    @property
    def warnings(self) -> list[Diagnostic]:
        return [warning for each in self.specs if not each.run.errors for warning in each.run.warning_diagnostics]

    @property
    def succeeded(self) -> bool:
        return not (self.mismatches if self.case else self.errors)

    @property
    def outcome(self) -> str:
        if not self.succeeded:
            return "Stopped" if self.errors else "Differs from expected"
        return "Built" if not self.case else "Stops as expected" if self.errors else "Equals expected"

    @property
    def hash(self) -> str:
        """The review hash.

        It covers a benchmark's data and text, but not a study's data, which changes with each cut.
        """
        if not (case := self.case):
            return self.specs[0].hash
        files = [case.directory / "README.md", *case.inputs, *case.expected, case.directory / "expected" / "error.yaml"]
        files += [*filter(Path.is_file, map(case.get_prompt_path, TIERS)), *case.solutions.values()]
        return _combine_hashes([*(each.hash for each in self.specs), *case.concerns, *map(_hash_text_file, files)])

    def format_relative_path(self, file: Path) -> str:
        file, directory = to_absolute_path(file), self.case.directory if self.case else self.run_directory
        return file.relative_to(directory).as_posix() if file.is_relative_to(directory) else file.name

    def strip_directories(self, text: object) -> str:
        """Remove the absolute path of `run_directory` from `text`."""
        for directory in self.run_directory, format_path(self.run_directory):
            text = str(text).replace(f"{directory}{os.sep}", "") if str(directory) != "." else text
        return str(text)


def is_benchmark_directory(path: Path) -> bool:
    if (path / "benchmark.yaml").is_file():
        return True
    return not (path / "project.yaml").is_file() and any(path.glob("*/benchmark.yaml"))


def iter_benchmark_pages(directory: Path, errors: list[Diagnostic]) -> Iterator[PageModel]:
    """Yield a page model for each benchmark in `directory`, and append loading errors to `errors`.

    Each benchmark runs in a temporary copy, which exists until the next model is requested.
    """
    for case in find_cases(directory):
        try:
            _ = case.readme, case.prompts, case.error
            with build_case(case) as result:
                model = PageModel(case.name, [], result.directory, case)
                try:
                    model.mismatches += validate_engine_result(case, result)
                except Error as error:
                    model.mismatches.append(str(error).replace(f"{format_path(case.directory)}{os.sep}", ""))
                runs = [
                    (entry.load_spec(case.directory), entry.load_spec(result.directory).run(coverage=True, parts=1))
                    for entry in case.entries[: len(result.outputs) + 1]
                ]
                model.specs = _describe_runs(runs, SpecLoader())
                model.submission_errors = [] if model.errors else result.issues
                yield model
        except Error as error:
            errors += error.errors


def load_study_pages(path: Path, errors: list[Diagnostic]) -> list[PageModel]:
    """Return a page model for each dataset, and append to `errors` those that belong to no dataset."""
    target = load(path)
    if isinstance(target, Project):
        runners, runs = target.create_runners(None, PhaseTimer()), target.run(coverage=True, parts=1)
        specs = {node.name: Spec(node.path, node.project) for node, _ in runners}
        loader = runners[0][1].loader if runners else SpecLoader()
        reviewed_specs = _describe_runs([(specs[name], run) for name, run in runs.runs.items()], loader)
        errors += runs.errors if not any(run.errors for run in runs.runs.values()) else []
    else:
        reviewed_specs = _describe_runs([(target, target.run(coverage=True, parts=1))], SpecLoader())
    return [PageModel(each.run.name, [each], target.path.parent) for each in reviewed_specs]


def _describe_runs(runs: Iterable[tuple[Spec, Run]], loader: SpecLoader) -> list[ReviewedSpec]:
    reviewed_specs = [ReviewedSpec(spec, run, None) for spec, run in runs]
    for each in reviewed_specs:
        with suppress(Error):
            each.document = build_document(each.spec, [SpecRunner(each.spec.path, loader, each.spec.project)])
    add_histories([each.document for each in reviewed_specs if each.document])
    return reviewed_specs


def compute_review_hash(plan: LogicalPlan, run: Run | None = None) -> str:
    """Return the hash that a review of the dataset records. `run` supplies the plans of its producers, if any."""
    spec_hash, *dependency_hashes = _iter_dependency_hashes(plan, run)
    return _combine_hashes([spec_hash, *dependency_hashes]) if dependency_hashes else spec_hash


def _iter_dependency_hashes(root: LogicalPlan, root_run: Run | None) -> Iterator[str]:
    """Yield the hashes of `root` and its function files, then those of each upstream dataset, depth first."""
    pending, visited_paths = list[tuple[LogicalPlan, Run | None, str]](), set[Path]()

    def visit_plan(plan: LogicalPlan, run: Run | None) -> list[str]:
        if plan not in _PLAN_HASHES:
            _PLAN_HASHES[plan] = hash_plans([plan])
        hashes = [_PLAN_HASHES[plan], *map(_hash_text_file, _list_function_files(plan))]
        pending.extend((plan, run, name) for name in sorted(plan.inputs, reverse=True))
        return hashes

    yield from visit_plan(root, root_run)
    while pending:
        plan, run, name = pending.pop()
        if not (producer := plan.inputs[name].producer) or (path := producer.path.resolve()) in visited_paths:
            continue
        visited_paths.add(path)
        producer_run = run.producers.get(name) if run else None
        try:
            upstream = producer_run and not producer_run.errors and producer_run.plan
            yield from visit_plan(upstream or _plan_producer(path, plan), producer_run)
        except Error:  # the producer's page reports its errors
            yield from map(_hash_text_file, producer.layer_paths)


def _plan_producer(path: Path, consumer: LogicalPlan) -> LogicalPlan:
    study = consumer.study
    is_listed = study and any(each.resolved_path.resolve() == path for each in study.spec_paths)
    return plan_without_data(Spec(path, study if is_listed else None).create_runner())


def _list_function_files(plan: LogicalPlan) -> list[Path]:
    """Return each function's definition and its module or package, then any other project code that they import.

    The order is part of the hash of every saved review.
    """
    if not (plan.study and plan.functions):
        return []
    directory, paths = plan.study.path.parent, []
    for _, function in sorted(plan.functions.items()):
        paths.append(function.location.file)
        if target := function.implementations.get(LocatedStr("python")):
            package = directory / target.partition(".")[0]
            paths += filter(Path.is_file, [directory / f"{package.name}.py", *sorted(package.rglob("*.py"))])
    code = collect_function_code(list_entry_modules(plan.functions.values()), directory)
    return [*paths, *(path for path in code.list_importable_files() if path not in paths)]


def _hash_text_file(path: Path) -> str:
    """Hash the file with normalized line endings, which differ between checkouts."""
    return sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if path.is_file() else ""


def _combine_hashes(hashes: list[str]) -> str:
    return sha256("\0".join(hashes).encode()).hexdigest()
