"""Tracks the files that one run reads, for its build record."""

__lazy_modules__ = ["yamaa.engine.udf.code", "yamaa.engine.udf.r_host"]

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread

from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader
from yamaa.compiler.plan.nodes import LogicalPlan, Scan
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.engine.udf.code import FunctionCode, collect_function_code, list_entry_modules
from yamaa.engine.udf.r_host import find_r_host
from yamaa.kernels.config import get_config
from yamaa.runner.build_record import BuildRecord, FileHashes
from yamaa.runner.file_state import FileState
from yamaa.system.files import get_stat_signature
from yamaa.system.hashing import get_engine_hash, hash_bytes, hash_file
from yamaa.version import __version__

_COARSE_TIMESTAMP_NS = 10_000_000
"""A change time that is a multiple of this suggests FAT, HFS+ or an old file server."""
_MAX_TIMESTAMP_RESOLUTION_NS = 2_000_000_000


class DependencyTracker:
    """Create it before any input is opened, so that it detects every later write."""

    def __init__(self, loaded: LoadedSpec, loader: SpecLoader) -> None:
        self._loader = loader
        self._signatures = _get_stable_signatures(loaded.input_paths)
        self._file_inputs: list[Scan] = []
        self._hashing: Thread | None = None
        self.code: FunctionCode | None = None
        self.definitions: FileHashes = {}
        self.input_hashes: FileHashes = {}
        self.given: list[str] = []
        self.passed: list[str] = []
        self.guards: dict[str, bool] = {}

    def add_definitions(self, plan: LogicalPlan, given: Collection[str]) -> None:
        """Hash the YAML text that was parsed and the code that will run. `given` names the in-memory inputs."""
        self.given = [name for name in plan.inputs if name in given]
        layers = [path for loaded in _list_specs(plan) for path in loaded.layer_paths]
        for path in dict.fromkeys([*layers, *plan.resources, *_list_project_files(plan, self._loader)]):
            content = self._loader.documents.get_content(path)
            self.definitions[path] = hash_file(path) if content is None else hash_bytes(content)
        if plan.functions and plan.study and find_r_host(plan.functions.values()):
            self.code = FunctionCode(
                plan.study.path.parent, [], untracked_reason="a function runs in R", runs_in_r=True
            )
        elif plan.functions and plan.study:
            self.code = collect_function_code(list_entry_modules(plan.functions.values()), plan.study.path.parent)
            self.definitions |= {module.path: hash_bytes(module.source) for module in self.code.modules.values()}

    def start_hashing(self, file_inputs: Iterable[Scan], hash_input: Callable[[Path], str | None]) -> None:
        """Hash the input files in a background thread while the run reads them, unless threads are bounded."""

        def hash_inputs() -> None:
            for path in self.input_hashes:
                with suppress(Error):  # A cluster failure also fails the run.
                    self.input_hashes[path] = hash_input(path)

        self._file_inputs = list(file_inputs)
        self.input_hashes = dict.fromkeys(scan.path for scan in self._file_inputs)
        if get_config().max_threads:
            hash_inputs()
        else:
            self._hashing = Thread(target=hash_inputs, daemon=True)
            self._hashing.start()

    def find_changed_inputs(self) -> list[Diagnostic]:
        """Wait for the hashes, and return an error for each input file that was written during the run."""
        if self._hashing:
            self._hashing.join()
            self._hashing = None
        return [
            Diagnostic(
                Condition.INPUT_CHANGED,
                f"the input {scan.name} ({format_path(scan.path)}) was modified while it was being read",
                scan.declared.path.location,
                "Wait until the program that writes it has finished, then run again.",
                "ingest",
            )
            for scan in self._file_inputs
            if get_stat_signature(scan.path) != self._signatures[scan.path] and not scan.path.is_fifo()
        ]

    def make_record(self, plan: LogicalPlan, produced: FileHashes, saved: FileHashes) -> BuildRecord:
        """`produced` has the hashes of the linked inputs that came from another run instead of their files."""
        files = FileState()
        return BuildRecord(
            dataset=plan.name,
            specification=plan.loaded.path,
            project=next(_list_project_files(plan, self._loader), None),
            definitions=self.definitions,
            inputs=self.input_hashes | produced,
            linked=[scan.path for name, scan in plan.inputs.items() if scan.producer and name not in self.given],
            given=self.given,
            passed=self.passed,
            guards=self.guards,
            saved=saved,
            engine=__version__,
            engine_hash=get_engine_hash(),
            resolved={loaded.path: files.get_document_hash(loaded) for loaded in _list_specs(plan)},
            modules=self.code.entry_modules if self.code else [],
            untracked=self.code.untracked_reason if self.code else None,
        )


def _get_stable_signatures(paths: list[Path]) -> dict[Path, tuple[int, ...]]:
    """Return stat signatures that any later write will change.

    With coarse timestamps, a write in the same interval as the previous one is invisible, so wait for its end.
    """
    change_times = [signature[1] for signature in map(get_stat_signature, paths) if signature]
    ages = [time.time_ns() - change_time for change_time in change_times if change_time % _COARSE_TIMESTAMP_NS == 0]
    if recent_ages := [age for age in ages if 0 <= age < _MAX_TIMESTAMP_RESOLUTION_NS]:
        time.sleep((_MAX_TIMESTAMP_RESOLUTION_NS - min(recent_ages)) / 1e9)
    return {path: get_stat_signature(path) for path in paths}


def _list_specs(plan: LogicalPlan) -> list[LoadedSpec]:
    """Return the plan's specification and its direct producers, which supply the types and labels of its inputs."""
    return [plan.loaded, *(scan.producer for scan in plan.inputs.values() if scan.producer)]


def _list_project_files(plan: LogicalPlan, loader: SpecLoader) -> Iterator[Path]:
    """Yield the files that the plan takes from its project, starting with the project file."""
    metadata = [column.declared.submission for column in plan.columns.values() if column.declared.submission]
    if not (project := plan.study) or not (plan.functions or metadata or plan.decoded_codelists):
        return
    yield from reversed(project.layer_paths)
    yield from (function.location.file for function in plan.functions.values())
    if plan.functions and (environments := project.file.environments) and environments.python:
        yield environments.python.lock.resolved_path
    if metadata or plan.decoded_codelists:
        yield from (source.location.file for source in project.codelist_sources)
    if any(item.inventory_vocabulary for column in metadata for item in [column, *(column.value_level or [])]):
        yield from (layer for path in project.spec_paths for layer in loader.load_spec(path.resolved_path).layer_paths)
