"""One state of the workspace, compiled on demand by the loader and binder of `yamaa check`."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from yamaa.compiler.loader.decode import decode_file
from yamaa.compiler.loader.project_loader import LoadedProject, find_project, load_project
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader, UnknownKeyError
from yamaa.compiler.model.json_schema import FILE_MODELS
from yamaa.compiler.planner import bind_without_schema
from yamaa.compiler.syntax.document import YamlNode
from yamaa.diagnostics import Diagnostic, Error
from yamaa.lsp.buffers import Buffers, Cursor, Edit, locate_span
from yamaa.lsp.catalog import Catalog
from yamaa.lsp.headers import CachedHeaders
from yamaa.lsp.sites import Site, list_leaves
from yamaa.qc.lint.authoring import check_uncalled_functions
from yamaa.qc.lint.linter import lint_specification
from yamaa.qc.lint.suppression import remove_suppressed
from yamaa.runner.graph import DependencyGraph
from yamaa.runner.results import Check
from yamaa.runner.spec_runner import SpecRunner
from yamaa.submission.composition import check_submission_metadata

MAX_REPAIRS = 8
"""The limit on attempts to load a half-written file without its invalid lines."""


@dataclass(eq=False)
class Snapshot:
    """It caches what it compiles, so it belongs to one thread."""

    buffers: Buffers
    catalog: Catalog
    is_outdated: bool = False
    """Set by another thread after an edit, to end the check of a project early."""
    _projects: dict[Path, LoadedProject] = field(default_factory=dict)
    _checks: dict[Path, Check] = field(default_factory=dict)

    @cached_property
    def loader(self) -> SpecLoader:
        return SpecLoader(self.buffers)

    def apply_edits(self, edits: list[Edit]) -> Snapshot:
        return Snapshot(self.buffers.apply_edits(edits), self.catalog)

    def read_document(self, path: Path) -> YamlNode | None:
        with suppress(Error):
            return self.loader.documents.read(path)
        return None

    def list_leaves(self, path: Path, cursor: Cursor | None = None) -> list[Site]:
        """Return nothing unless `path` is a yamaa file and valid YAML."""
        file_type = self.catalog.get_type(path)
        return list_leaves(document, file_type, cursor) if file_type and (document := self.read_document(path)) else []

    def load_spec(self, path: Path) -> LoadedSpec | None:
        """Return the specification with its unknown keys corrected, or None if it cannot be loaded."""
        try:
            return self.loader.load_spec(path)
        except UnknownKeyError as error:
            return error.recovered_spec if error.recovered_spec.path == path else None
        except Error:
            return None

    def load_project(self, path: Path) -> LoadedProject:
        if path not in self._projects:
            self._projects[path] = load_project(path, self.loader.documents)
        return self._projects[path]

    def find_project(self, spec_path: Path) -> LoadedProject | None:
        """Return the project that `yamaa check` finds, or else any valid one that lists `spec_path`."""
        with suppress(Error):
            if project := find_project(spec_path, self.loader.documents):
                return self._projects.setdefault(project.path, project)
            return next(map(self.load_project, self.catalog.list_projects(spec_path)), None)
        return None

    def create_runner(self, path: Path) -> SpecRunner:
        return SpecRunner(path, self.loader, self.find_project(path), CachedHeaders())

    def repair(self, path: Path) -> Snapshot:
        """Return a snapshot in which the lines that keep `path` from loading are blank, if that is enough.

        No other line moves, so its locations hold for the actual text.
        """
        snapshot, parsed = self, None
        for _ in range(MAX_REPAIRS):
            if not (errors := snapshot._find_load_errors(path)):
                return snapshot
            parsed = parsed or (snapshot if snapshot.read_document(path) else None)
            if not (location := errors[0].location) or not location.line:
                break
            file, lines = location.file, snapshot.buffers.get_lines(location.file)
            numbers = [number for number, line in enumerate(lines[: location.line], 1) if line.strip()]
            # The YAML parser may report an error only on the next line that has content.
            candidates = [
                snapshot.apply_edits([Edit(locate_span(file, number, 1, len(lines[number - 1])), "")])
                for number in reversed(numbers[-2:])
            ]
            if not candidates:
                break
            snapshot = next((each for each in reversed(candidates) if not each._find_load_errors(path)), candidates[0])
        return parsed or self

    def _find_load_errors(self, path: Path) -> list[Diagnostic]:
        try:
            self.loader.documents.read(path)
            for entry in self.catalog.list_entries(path)[:1]:
                if self.catalog.get_type(entry) == "spec":
                    self.loader.load_spec(entry)
        except Error as error:
            return [] if isinstance(error, UnknownKeyError) else error.errors
        return []

    def check_entry(self, path: Path) -> list[Diagnostic]:
        """Return the errors, warnings and lint findings of an entry file. A project's omit its specifications'."""
        try:
            match file_type := self.catalog.get_type(path):
                case "spec":
                    return self._check_spec(path)
                case "project":
                    return self._check_project(self.load_project(path))
                case _:
                    decode_file(self.loader.documents.read(path), file_type, FILE_MODELS[file_type])
                    return []
        except Error as error:
            return error.errors

    def _get_check(self, path: Path) -> Check:
        if path not in self._checks:
            self._checks[path] = self.create_runner(path).check()
        return self._checks[path]

    def _check_spec(self, path: Path) -> list[Diagnostic]:
        check = self._get_check(path)
        findings = lint_specification(path, self.find_project(path), self.loader, self.catalog.list_entries)
        return [*check.errors, *check.planning_warnings, *findings]

    def _check_project(self, project: LoadedProject) -> list[Diagnostic]:
        graph = DependencyGraph(self.loader)
        graph.add_project(project)
        nodes = graph.sort_topologically()
        has_define = any(section.define for section in project.file.sections.values())
        if not (has_define or project.functions) or any(
            self.is_outdated or self._get_check(node.path).errors for node in nodes
        ):
            return []
        plans = [bind_without_schema(node.loaded, project, self.loader)[0] for node in nodes if node.loaded]
        findings = remove_suppressed([*check_uncalled_functions(project, plans)], self.buffers)
        return [*(check_submission_metadata(project, self.loader) if has_define else ()), *findings]
