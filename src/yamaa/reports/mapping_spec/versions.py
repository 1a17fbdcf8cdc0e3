"""Loads the rules of a specification or project as they are in the working tree, or were at a git commit."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from yamaa.api.project import Project
from yamaa.api.specification import Spec
from yamaa.compiler.loader.project_loader import LoadedProject, load_project
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.document import DocumentStore
from yamaa.diagnostics import Error
from yamaa.reports.mapping_spec.plans import hash_plans, list_definition_files, plan_without_data
from yamaa.reports.mapping_spec.repository import Commit, GitError, GitRepository
from yamaa.reports.mapping_spec.rule_tables import list_rule_inputs
from yamaa.reports.mapping_spec.sheets import Sheet, build_sheets
from yamaa.runner.spec_runner import SpecRunner


class SpecVersion:
    """One version of the rules. Versions are compared by plans without data, which earlier versions lack."""

    def __init__(self, target: Spec | Project, plans: Sequence[LogicalPlan], files: Iterable[Path]) -> None:
        self.target, self.hash, self.files = target, hash_plans(plans), {target.path, *files}
        self._plans = plans

    @cached_property
    def plans(self) -> Sequence[LogicalPlan]:
        return self._plans

    @cached_property
    def sheets(self) -> list[Sheet]:
        return build_sheets(self.plans, is_project=isinstance(self.target, Project))


class WorkingVersion(SpecVersion):
    """Created from plans that have read the data. It is planned again only if there is a version to compare it with."""

    def __init__(self, target: Spec | Project, runners: Sequence[SpecRunner], plans: Sequence[LogicalPlan]) -> None:
        files = (file for plan in plans for file in _list_source_files(plan, runners[0].loader))
        super().__init__(target, plans, files)
        self._runners = runners

    @cached_property
    def plans(self) -> Sequence[LogicalPlan]:
        return [*map(plan_without_data, self._runners)]


def _list_source_files(plan: LogicalPlan, loader: SpecLoader) -> list[Path]:
    """Return all files that `plan` depends on, with every function file: one invalid function invalidates a project."""
    functions = plan.study.functions.values() if plan.study else ()
    return [
        *(file for each in (plan, *plan.list_working_plans()) for file in list_definition_files(each)),
        *(scan.path for scan in list_rule_inputs(plan)),
        *loader.list_transitive_layers(plan.loaded),
        *(each.location.file for each in functions),
    ]


class Checkout:
    """One commit at a time of the repository of `directory`. What is loaded from it is kept until its files change."""

    def __init__(self, directory: Path, checkout_directory: Path) -> None:
        self.repository = GitRepository(directory, checkout_directory.resolve())
        self.head = self.repository.resolve_revision("HEAD")
        self._loader = SpecLoader()
        self._projects: dict[Path, tuple[LoadedProject, DocumentStore]] = {}
        self._plans: dict[tuple[Path, Path | None], tuple[LogicalPlan, list[Path]]] = {}
        """By the paths of a specification and of its project, its plan and the files that the plan depends on."""

    def switch_commit(self, commit: str, extra_paths: Iterable[str]) -> None:
        if changed := self.repository.checkout_commit(commit, extra_paths):
            self._loader = SpecLoader()
            self._projects = {path: each for path, each in self._projects.items() if each[1].is_unchanged()}
            self._plans = {
                key: each
                for key, each in self._plans.items()
                if changed.isdisjoint(self.repository.get_relative_paths(each[1]))
            }

    def load_project(self, path: Path) -> LoadedProject:
        if path not in self._projects:
            self._projects[path] = load_project(path, documents := DocumentStore()), documents
        return self._projects[path][0]

    def load_version(self, target: Spec | Project) -> SpecVersion:
        if isinstance(target, Project):  # Listed order needs no dependency graph, which would load every specification.
            study = self.load_project(target.path)
            entries = [self._load_plan(listed.resolved_path, study) for listed in study.spec_paths]
        else:
            entries = [self._load_plan(target.path, target.project)]
        version = SpecVersion(target, [plan for plan, _ in entries], (file for _, files in entries for file in files))
        _ = version.sheets  # The next checkout replaces the files.
        return version

    def _load_plan(self, path: Path, study: LoadedProject | None) -> tuple[LogicalPlan, list[Path]]:
        if (key := (path, study.path if study else None)) not in self._plans:
            plan = plan_without_data(SpecRunner(path, self._loader, study))
            self._plans[key] = plan, _list_source_files(plan, self._loader)
        return self._plans[key]


class VersionLoader:
    """Loads earlier versions of one specification or project, following renames of the entry file."""

    def __init__(self, working_version: WorkingVersion, checkout: Checkout) -> None:
        self._working_version, self._checkout, self._repository = working_version, checkout, checkout.repository
        self._commit, path = checkout.head, working_version.target.path
        self._tracked_paths = self._repository.get_relative_paths(working_version.files)
        if not (entry := self._repository.get_relative_paths([path])):
            raise GitError(f"{path.name} is a link to a file outside the repository")
        self._entry_path = entry[0]

    @property
    def exists(self) -> bool:
        return (self._repository.checkout_directory / self._entry_path).is_file()

    def find_last_change(self) -> Commit | None:
        """Return the commit that made the version that was loaded last. Earlier renames are traced from that commit."""
        change = self._repository.find_last_commit(self._commit, self._tracked_paths) if self.exists else None
        self._commit = change.id if change else self._commit
        return change

    def load_commit(self, commit: str) -> SpecVersion | None:
        """Return the version at `commit`, or None if it is invalid or does not exist."""
        repository, working_version = self._repository, self._working_version
        self._checkout.switch_commit(commit, self._tracked_paths)
        if not self.exists:
            self._entry_path = repository.find_previous_path(self._entry_path, commit, self._commit)
        self._commit, self._tracked_paths = commit, [*self._tracked_paths, self._entry_path]
        if repository.matches_working_tree(working_version.files):
            self._tracked_paths = repository.get_relative_paths(working_version.files)
            return working_version
        try:
            version = self._checkout.load_version(self._load_target())
        except Error:
            return None
        checked_out_paths, self._tracked_paths = self._tracked_paths, repository.get_relative_paths(version.files)
        # Only the specification names the rule tables of this version, so a new one needs a second checkout.
        new_paths = {*self._tracked_paths} - {*checked_out_paths}
        is_complete = all((repository.checkout_directory / name).exists() for name in new_paths)
        return version if is_complete else self.load_commit(commit)

    def _load_target(self) -> Spec | Project:
        target, directory = self._working_version.target, self._repository.checkout_directory
        if isinstance(target, Project):
            return Project(directory / self._entry_path)
        names = self._repository.get_relative_paths([target.project.path] if target.project else [])
        study = next(
            (self._checkout.load_project(file) for name in names if (file := directory / name).is_file()), None
        )
        return Spec(directory / self._entry_path, study)
