"""The two versions of a study that `diff` compares. Each is a directory, or a git revision in a temporary checkout."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from yamaa.api.project import Project, load
from yamaa.api.specification import Spec
from yamaa.compiler.plan.nodes import LogicalPlan, Scan
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.engine.udf.code import FunctionCode, collect_function_code, list_entry_modules
from yamaa.reports.mapping_spec.plans import create_runners, plan_without_data
from yamaa.reports.mapping_spec.repository import GitError, GitRepository
from yamaa.runner.spec_runner import SpecRunner
from yamaa.system.paths import get_path_key, make_relative_path

_SOURCE_SUFFIXES = (".yaml", ".yml", ".py", ".lock")
_SYMLINK_MODE, _SUBMODULE_MODE = "120000", "160000"


class InputFile(NamedTuple):
    """An input that no dataset of the study builds."""

    dataset: str
    scan: Scan
    """Its `path` is the file that holds the records in this version."""
    name: str
    """The declared path, relative to the study's directory."""
    is_untracked: bool = False
    """Whether the revision lacks the file, so that it is read from the working tree."""


@dataclass(eq=False)
class StudyVersion:
    label: str
    target: Spec | Project
    working_directory: Path
    """The study's directory in the working tree."""
    temporary_directory: Path | None = None
    data_paths: dict[Path, Path] = field(default_factory=dict)
    """For a revision, the file to read for each declared path."""
    untracked_paths: set[Path] = field(default_factory=set)

    @cached_property
    def runners(self) -> dict[str, SpecRunner]:
        """A runner for each dataset of the target, and for each working dataset that these read."""
        runners = {runner.name: runner for runner in create_runners(self.target)}
        working_runners = {
            plan.name: SpecRunner(plan.loaded.path, runner.loader, runner.study)
            for runner in runners.values()
            if isinstance(self.target, Spec)
            for plan in plan_without_data(runner).list_working_plans()
        }
        return working_runners | runners

    @cached_property
    def plans(self) -> dict[str, LogicalPlan]:
        return {name: plan_without_data(runner) for name, runner in self.runners.items()}

    @cached_property
    def producers(self) -> dict[Scan, str]:
        """The dataset that builds each input that is not an `InputFile`."""
        names = {get_path_key(plan.loaded.output_path): name for name, plan in self.plans.items()}
        scans = (scan for plan in self.plans.values() for scan in plan.inputs.values())
        return {scan: name for scan in scans if (name := names.get(get_path_key(scan.path)))}

    @cached_property
    def input_files(self) -> dict[tuple[str, str], InputFile]:
        """By dataset and input name."""
        return {
            (dataset, str(name)): InputFile(
                dataset,
                scan.replace(path=self.data_paths.get(scan.path, scan.path)),
                make_relative_path(scan.path, self.target.path.parent),
                scan.path in self.untracked_paths,
            )
            for dataset, plan in self.plans.items()
            for name, scan in plan.inputs.items()
            if scan not in self.producers
        }

    @cached_property
    def function_code(self) -> dict[str, FunctionCode]:
        return {
            str(name): collect_function_code(list_entry_modules([function]), plan.study.path.parent)
            for plan in self.plans.values()
            if plan.study
            for name, function in plan.functions.items()
        }

    def get_function_sources(self, name: str) -> dict[str, bytes]:
        """Return the code of each module of a function, with the line endings that git stores."""
        modules = self.function_code[name].modules
        return {module_name: module.source.replace(b"\r\n", b"\n") for module_name, module in modules.items()}

    def find_counterpart(self, file: InputFile) -> InputFile | None:
        """Return this version's input with the dataset and input name of `file`, or else one with its path."""
        same_path = (each for each in self.input_files.values() if each.name == file.name)
        return self.input_files.get((file.dataset, str(file.scan.name))) or next(same_path, None)

    def format_error(self, error: Diagnostic) -> str:
        """Return the location and message of `error`. A path in the temporary checkout is made relative to it."""
        text, directory = error.headline.removesuffix(f" [{error.condition}]"), self.target.path.parent
        for prefix in (str(directory), format_path(directory)) if self.temporary_directory else ():
            text = text.replace(prefix + os.sep, "")
        return text

    @contextmanager
    def explain_errors(self) -> Iterator[None]:
        """Name the revision in an `Error`, because the file that it points to is about to be deleted."""
        try:
            yield
        except Error as error:
            if not self.temporary_directory:
                raise
            raise Error(
                *(
                    Diagnostic(each.condition, f"at revision {self.label}: {self.format_error(each)}", None, each.hint)
                    for each in error.errors
                )
            ) from None


def load_directory_version(path: Path) -> StudyVersion:
    target = load(path)
    return StudyVersion(path.name if path == Path.cwd() else format_path(path), target, target.path.parent)


def load_revision_version(
    revision: str, working_target: Spec | Project, temporary_directory: Path, data_directory: Path | None
) -> StudyVersion:
    """Check out the study of `working_target` at `revision`.

    A data file that the revision lacks is read from `data_directory`, or else from the working tree.
    """
    try:
        checkout = _RevisionCheckout(revision, working_target.path.parent, temporary_directory)
        entry_path = checkout.find_entry_path(working_target.path)
        target = type(working_target)(entry_path)
        version = StudyVersion(revision, target, working_target.path.parent, temporary_directory)
        with version.explain_errors():
            _locate_data_files(version, checkout, data_directory)
            if any(code.untracked_reason for code in version.function_code.values()):  # It may read any file.
                checkout.extract_directory(entry_path.parent)
    except GitError as error:
        message = f"{revision!r} is neither an existing path nor a git revision of the study: {error}"
        hint = "Name a directory, or a commit, tag or branch of the repository that contains the study."
        raise Error(Diagnostic(Condition.UNKNOWN_REVISION, message, None, hint)) from None
    return version


def _locate_data_files(version: StudyVersion, checkout: _RevisionCheckout, data_directory: Path | None) -> None:
    specs = [runner.loaded for runner in version.runners.values()]
    outputs = {loaded.output_path for loaded in specs}
    declarations = [
        (declared, path)
        for loaded in specs
        for declared, path in zip(loaded.spec.input.values(), loaded.input_paths, strict=True)
        if path not in outputs
    ]
    tracked = checkout.extract_files(path for _, path in declarations)
    for declared, path in declarations:
        if path in tracked:
            version.data_paths[path] = tracked[path]
            continue
        source = checkout.get_working_path(path)
        archived = data_directory and data_directory / make_relative_path(path, version.target.path.parent)
        if archived and archived.is_file():
            source = archived
        else:
            version.untracked_paths.add(path)
        version.data_paths[path] = source
        # The mapping specification reads a rule table at its declared path.
        if declared.rule_table and source.is_file() and path.resolve().is_relative_to(checkout.temporary_directory):
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, path)


class _RevisionCheckout:
    """Extracts files of one commit through a temporary index, so that git applies filters such as LFS.

    The checkout repeats the repository's absolute path, so that a relative path that leaves it can be mapped back.
    """

    def __init__(self, revision: str, directory: Path, temporary_directory: Path) -> None:
        self.temporary_directory = temporary_directory
        self._repository = GitRepository(directory, temporary_directory)
        self._root, self._commit = self._repository.root, self._repository.resolve_revision(revision)
        self._tree_directory = temporary_directory / "tree"
        self._checkout_root = self._tree_directory.joinpath(*self._root.parts[1:])
        self._run_with_index("read-tree", self._commit)
        entries = (os.fsdecode(entry).partition("\t") for entry in self._run_with_index("ls-files", "-sz").split(b"\0"))
        self._modes = {name: fields[:6] for fields, _, name in entries if name and fields[:6] != _SUBMODULE_MODE}
        self._extract_names(
            name
            for name, mode in self._modes.items()
            if mode == _SYMLINK_MODE or name.lower().endswith(_SOURCE_SUFFIXES)
        )

    def find_entry_path(self, working_path: Path) -> Path:
        """Return the checkout's copy of the project or specification file, which may have been renamed since."""
        if not (name := self._get_name(working_path)):
            raise GitError(f"{working_path.name} is a link to a file outside the repository")
        if name not in self._modes:
            name = self._repository.find_previous_path(name, self._commit, "HEAD")
        if name not in self._modes:
            raise GitError(f"that revision has no {name}")
        self._extract_names([name])
        return self._checkout_root / name

    def get_working_path(self, path: Path) -> Path:
        """Return the file outside the checkout that `path` stands for, after following the checkout's links."""
        path = path.resolve()
        is_inside = path.is_relative_to(self._tree_directory)
        return Path(self._root.anchor, path.relative_to(self._tree_directory)) if is_inside else path

    def extract_files(self, paths: Iterable[Path]) -> dict[Path, Path]:
        """Extract those of `paths` that the commit has, and return the copy of each."""
        names = {path: name for path in paths if (name := self._get_name(self.get_working_path(path), follow=False))}
        names = {path: name for path, name in names.items() if name in self._modes}
        self._extract_names(names.values())
        return {path: self._checkout_root / name for path, name in names.items()}

    def extract_directory(self, directory: Path) -> None:
        self._extract_names(name for name in self._modes if (self._checkout_root / name).is_relative_to(directory))

    def _get_name(self, working_path: Path, *, follow: bool = True) -> str | None:
        path = working_path.resolve() if follow else working_path
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else None

    def _extract_names(self, names: Iterable[str]) -> None:
        pending = (name for name in dict.fromkeys(names) if not os.path.lexists(self._checkout_root / name))
        stdin = b"".join(os.fsencode(name) + b"\0" for name in pending)
        self._run_with_index(
            "checkout-index", f"--prefix={self._checkout_root.as_posix()}/", "-z", "--stdin", stdin=stdin
        )

    def _run_with_index(self, *arguments: str, stdin: bytes = b"") -> bytes:
        # These settings would write to the repository, start a program, or omit files.
        settings = ["core.splitIndex=false", "core.fsmonitor=false", "core.sparseCheckout=false"]
        options = [word for setting in (*settings, f"core.hooksPath={os.devnull}") for word in ("-c", setting)]
        variables = {"GIT_INDEX_FILE": str(self.temporary_directory / "index")}
        return self._repository.run_git(*options, *arguments, stdin=stdin, variables=variables)
