"""The public `Project` object."""

__lazy_modules__ = ["yamaa.submission.composition"]

import os
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Unpack

from yamaa.api.project_run import ProjectRun, Update, run_project, run_update
from yamaa.api.specification import PathLike, Spec, spec, to_absolute_path, validate_flag
from yamaa.compiler.loader.project_loader import LoadedProject, load_project
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.syntax.document import read_document
from yamaa.diagnostics import Condition, Diagnostic, Error, describe_failure, format_path, suggest_similar_name
from yamaa.kernels.config import limit_threads
from yamaa.runner.graph import DatasetNode, DependencyGraph
from yamaa.runner.graph_runner import GraphRunner
from yamaa.runner.options import RunOptions, RunSettings
from yamaa.runner.results import Check, Run
from yamaa.runner.spec_runner import SpecRunner
from yamaa.runner.timing import PhaseTimer, ProgressCallback
from yamaa.submission.composition import Submission, check_submission_metadata, create_submission


def project(path: PathLike) -> Project:
    """Return the project at `path`. No file is read until a method needs it."""
    return Project(to_absolute_path(path), os.fspath(path))


def load(path: PathLike) -> Spec | Project:
    """Return a specification or a project, by the file's `type`. A directory means its project.yaml or spec.yaml."""
    return open_target(*find_target_file(path))


def find_target_file(path: PathLike) -> tuple[PathLike, str]:
    """Return the file that `path` means, spelled as `path` is, and its `type`."""
    with describe_failure(f"read {path}"):
        file = to_absolute_path(path)
        if os.path.isdir(file):  # noqa: PTH112  pathlib raises for a name that is too long
            names = (name for name in ("project.yaml", "spec.yaml") if os.path.lexists(file / name))
            file /= next(names, "project.yaml")
            path = Path(path, file.name)
        file_type = read_document(file).fields.get("type")
    return path, file_type.text if file_type else ""


def open_target(path: PathLike, file_type: str) -> Spec | Project:
    return project(path) if file_type == "project" else spec(path)


@dataclass(frozen=True)
class Project:
    path: Path
    given_name: str = field(default="", compare=False)
    """The path as the caller gave it."""
    _cache: list[tuple[LoadedProject, SpecLoader]] = field(default_factory=list, init=False, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy starts with an empty cache."""
        return Project, (self.path, self.given_name)

    @property
    def label(self) -> str:
        """Its name in summaries and errors."""
        return self.given_name or format_path(self.path)

    @property
    def names(self) -> list[str]:
        """The datasets, in run order."""
        with describe_failure(f"read {self.label}"):
            return list(self.specs())

    def specs(self, section: str | None = None) -> dict[str, Spec]:
        nodes = self._load_graph(section).sort_topologically()
        return {node.name: Spec(node.path, node.project, node.name) for node in nodes}

    def spec(self, name: str) -> Spec:
        with describe_failure(f"select {name}"):
            specs = self.specs()
            _require_dataset(name, specs)
        return specs[name]

    def check(
        self, *, headers: bool | None = None, threads: int | None = None, progress: ProgressCallback | None = None
    ) -> Check:
        """Find the errors of every specification and of each define.xml. `headers` is as for `Spec.check`."""
        validate_flag("headers", headers)
        result = Check(self.label, timer=PhaseTimer(progress))
        with limit_threads(threads):
            try:
                runners = self.create_runners(None, result.timer)
            except Error as error:
                result.errors = error.errors
                return result
            checks = [runner.check(headers) for _, runner in runners]
        result.errors = list(dict.fromkeys(error for check in checks for error in check.errors))
        result.planning_warnings = [warning for check in checks for warning in check.planning_warnings]
        result.unverified_fields = [row for check in checks for row in check.unverified_fields]
        loaded_project, loader = self._cache[0]
        if not result.errors and any(section.define for section in loaded_project.file.sections.values()):
            result.errors = list(dict.fromkeys(check_submission_metadata(loaded_project, loader)))
        for path in loader.documents.list_changed_paths():
            message = f"{format_path(path)} was modified during the check"
            result.errors.append(Diagnostic(Condition.RESOURCE_PATH_CONTENT_CHANGED, message, None, "Check again."))
        return result

    def run(self, section: str | None = None, **options: Unpack[RunOptions]) -> ProjectRun:
        """Build each dataset after those that it reads. A failure stops only the datasets that read the failed one.

        The options are `coverage`, `parts`, `client`, `threads` and `progress`.
        """
        settings = RunSettings(**options)
        try:
            graph = self._load_graph(section)
        except Error as error:
            return ProjectRun(self._format_name(section), _get_reportable_errors(error), settings.timer)
        return run_project(self._format_name(section), GraphRunner(graph, settings))

    def update(
        self, section: str | None = None, *, force: bool = False, dry_run: bool = False, **options: Unpack[RunOptions]
    ) -> Update:
        """Rebuild and save the stale datasets, as `yamaa run` does. `dry_run` only reports which they are, and why."""
        settings = RunSettings(**options)
        force = force or settings.coverage
        try:
            graph = self._load_graph(section, use_records=not force)
        except Error as error:
            return Update(self._format_name(section), _get_reportable_errors(error), settings.timer)
        return run_update(
            self._format_name(section), GraphRunner(graph, settings, is_update=True, force=force, dry_run=dry_run)
        )

    def submission(
        self,
        section: str | None = None,
        *,
        created: str | datetime | None = None,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Submission:
        """Compose Define-XML and transport files for the saved datasets."""
        name = self._format_name(section)
        with limit_threads(threads), describe_failure(f"select section {section}" if section else f"read {name}"):
            result = create_submission(name, self._load_project, section, created=created, progress=progress)
        result.threads = threads
        return result

    def resolve(self) -> dict[str, Any]:
        return {"entries": [entry for spec in self.specs().values() for entry in spec.resolve()["entries"]]}

    def create_runners(self, section: str | None, timer: PhaseTimer) -> list[tuple[DatasetNode, SpecRunner]]:
        """Return each dataset in run order, with a runner that can plan or check it."""
        graph = self._load_graph(section)
        nodes = graph.sort_topologically()
        return [(node, SpecRunner(node.path, graph.loader, node.project, timer=timer)) for node in nodes]

    def run_dataset(self, name: str) -> Run:
        """Build one dataset and those that it reads, unpartitioned. Raises if one of the latter fails."""
        graph = self._load_graph(None)
        nodes = {node.name: node for node in graph.sort_topologically()}
        _require_dataset(name, nodes)
        *upstream_runs, run = GraphRunner(graph, RunSettings(parts=1)).run_graph([nodes[name]]).values()
        if errors := next((each.errors for each in upstream_runs if each.errors), None):
            raise Error(*errors)
        return run

    def _format_name(self, section: str | None) -> str:
        return f"{self.label}, section {section}" if section else self.label

    def _load_project(self) -> tuple[LoadedProject, SpecLoader]:
        """Reuse the specifications and plans of the previous call, unless one of their files has changed."""
        if not (self._cache and self._cache[0][1].documents.is_unchanged()):
            loader = SpecLoader()
            self._cache[:] = [(load_project(self.path, loader.documents), loader)]
        return self._cache[0]

    def _load_graph(self, section: str | None, *, use_records: bool = False) -> DependencyGraph:
        loaded_project, loader = self._load_project()
        graph = DependencyGraph(loader, use_records=use_records)
        with describe_failure(f"select section {section}") if section else nullcontext():
            graph.add_project(loaded_project, [section] if section else None)
        return graph

    def __repr__(self) -> str:
        return f"yamaa project {self.label}"


def _require_dataset(name: str, names: Collection[str]) -> None:
    if name not in names:
        message = f"the project has no dataset {name}; it has {', '.join(names) or 'none'}"
        hint, context = suggest_similar_name(str(name), names), {"name": name, "names": list(names)}
        raise Error(Diagnostic(Condition.UNKNOWN_SPECIFICATION_NAME, message, None, hint, context=context))


def _get_reportable_errors(error: Error) -> list[Diagnostic]:
    """Return the errors for a failed result. An unknown section is a usage error, and is raised again."""
    if error.errors[0].condition == Condition.UNKNOWN_SECTION:
        raise error
    return error.errors
