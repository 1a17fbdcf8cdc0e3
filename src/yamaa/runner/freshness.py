"""The freshness rule: whether a saved dataset is what its specification would build now.

`yamaa run`, `update()`, linked inputs, submissions and reviews all use `find_stale_reasons`. They differ only in
what they do about each cause.
"""

__lazy_modules__ = ["yamaa.engine.udf.code"]

import os
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.diagnostics import Error, format_path
from yamaa.engine.udf.code import collect_function_code
from yamaa.runner.allowed import get_allowed_guards
from yamaa.runner.build_record import BuildRecord, has_build_record
from yamaa.runner.graph import DatasetNode, DependencyGraph
from yamaa.system.hashing import get_engine_hash
from yamaa.system.paths import get_path_key, is_same_file
from yamaa.version import __version__


class Cause(Enum):
    MISSING_OUTPUT = auto()
    NO_RECORD = auto()
    """yamaa never saved a dataset at this path."""
    EDITED_OUTPUT = auto()
    """The file has a build record, but matches none of its builds."""
    CHANGED_SOURCE = auto()
    """The specification, a project file, function code, an input or an allowed guard differs from the build's."""
    MISSING_INPUT = auto()
    MEMORY_INPUT = auto()
    OTHER_ENGINE = auto()
    OTHER_PROJECT = auto()
    CHANGED_REPORT = auto()
    PARTIAL_REPORT = auto()
    """The report is true, but describes as a file an input that this command passes from its producer."""
    UNTRACKED = auto()
    """A function may depend on something that cannot be fingerprinted."""


REBUILT_IF_POSSIBLE = {Cause.MISSING_OUTPUT, Cause.OTHER_ENGINE, Cause.OTHER_PROJECT, Cause.UNTRACKED}
"""Causes that do not prove an upstream file wrong. It is still read if it was delivered without its own inputs."""
UNVERIFIED_CAUSES = {Cause.EDITED_OUTPUT, Cause.MEMORY_INPUT, Cause.OTHER_ENGINE, Cause.UNTRACKED}


class StaleReason(Struct, frozen=True):
    cause: Cause
    message: str


def find_stale_reasons(
    node: DatasetNode,
    graph: DependencyGraph,
    new_hashes: Mapping[str, str | None] | None = None,
    allowed: Iterable[str] = (),
) -> list[StaleReason]:
    """Return every reason why the dataset's file may differ from a new build. An empty list means that it is fresh.

    The producers are not examined, so call this in topological order. `new_hashes` maps the name of each input whose
    producer has just been rebuilt to the hash of its new content. `allowed` names the guards that the caller allows.
    """
    if not (loaded := node.loaded) or node.project_errors:
        return [StaleReason(Cause.CHANGED_SOURCE, "its specification or project has errors")]
    output = format_path(loaded.output_path)
    if not graph.files.get_hash(loaded.output_path):
        return [StaleReason(Cause.MISSING_OUTPUT, f"{output} does not exist")]
    if not (record := graph.files.get_record(loaded.output_path)):
        if has_build_record(loaded.output_path):
            return [StaleReason(Cause.EDITED_OUTPUT, f"{output} was modified after it was built")]
        return [StaleReason(Cause.NO_RECORD, f"{output} has no build record")]
    if not is_same_file(record.specification, node.path):
        return [StaleReason(Cause.CHANGED_SOURCE, f"{output} was built from {format_path(record.specification)}")]
    return [
        *_compare_definitions(record, loaded, graph),
        *_compare_inputs(record, node, graph, new_hashes or {}),
        *_compare_guards(record, get_allowed_guards(loaded, node.project, allowed)),
        *_compare_engine(record),
        *_compare_project(record, node),
        *_compare_report(record, node, loaded.report_path, graph),
    ]


def _compare_definitions(record: BuildRecord, loaded: LoadedSpec, graph: DependencyGraph) -> list[StaleReason]:
    changed = [path for path, known in record.definitions.items() if not known or known != graph.files.get_hash(path)]
    if not changed and record.resolved:
        changed = [loaded.path] * (graph.files.get_document_hash(loaded) not in record.resolved.values())
        changed += [path for path, known in record.resolved.items() if known != _find_document_hash(path, graph)]
    return [StaleReason(Cause.CHANGED_SOURCE, f"{format_path(path)} has changed") for path in dict.fromkeys(changed)]


def _find_document_hash(spec_path: Path, graph: DependencyGraph) -> str | None:
    try:
        return graph.files.get_document_hash(graph.loader.load_spec(spec_path))
    except Error:
        return None


def _compare_inputs(
    record: BuildRecord, node: DatasetNode, graph: DependencyGraph, new_hashes: Mapping[str, str | None]
) -> Iterator[StaleReason]:
    declared_keys = {get_path_key(each.path) for each in node.inputs}
    new_hashes_by_key = {
        get_path_key(each.path): new_hashes[each.name] for each in node.inputs if each.name in new_hashes
    }
    for path, known in record.inputs.items():
        key = get_path_key(path)
        if key not in declared_keys:
            yield StaleReason(
                Cause.CHANGED_SOURCE, f"it was built from {format_path(path)}, which is no longer an input"
            )
        elif key not in new_hashes_by_key and not os.path.exists(path):  # noqa: PTH110  pathlib can raise
            yield StaleReason(Cause.MISSING_INPUT, f"the input {format_path(path)} does not exist")
        elif not known or known != (new_hashes_by_key[key] if key in new_hashes_by_key else graph.files.get_hash(path)):
            yield StaleReason(Cause.CHANGED_SOURCE, f"the input {format_path(path)} has changed")
    for name in record.given:
        yield StaleReason(Cause.MEMORY_INPUT, f"it was built from an in-memory table for the input {name}")


def _compare_guards(record: BuildRecord, allowed: set[str]) -> Iterator[StaleReason]:
    for name, was_allowed in record.guards.items():
        if was_allowed != (name in allowed):
            yield StaleReason(
                Cause.CHANGED_SOURCE, f"it was built {'with' if was_allowed else 'without'} {name} allowed"
            )


def _compare_engine(record: BuildRecord) -> Iterator[StaleReason]:
    if record.engine != __version__:
        yield StaleReason(Cause.OTHER_ENGINE, f"it was built by yamaa {record.engine}, and this is {__version__}")
    elif record.engine_hash != get_engine_hash():
        yield StaleReason(Cause.OTHER_ENGINE, f"it was built by another revision of yamaa {__version__} or of Polars")


def _compare_project(record: BuildRecord, node: DatasetNode) -> Iterator[StaleReason]:
    if not record.project:
        return
    if not (node.project and is_same_file(record.project, node.project.path)):
        yield StaleReason(Cause.OTHER_PROJECT, f"it was built in the project {format_path(record.project)}")
    elif record.modules or record.untracked:
        # A new file or another Python path can change what an import resolves to, though no recorded file changed.
        code = collect_function_code(record.modules, node.project.path.parent)
        recorded_keys = set(map(get_path_key, record.definitions))
        for path in (path for path in code.paths if get_path_key(path) not in recorded_keys):
            yield StaleReason(Cause.CHANGED_SOURCE, f"its functions now import {format_path(path)}")
        if reason := record.untracked or code.untracked_reason:
            yield StaleReason(Cause.UNTRACKED, f"{reason}, so its results cannot be fingerprinted")


def _compare_report(
    record: BuildRecord, node: DatasetNode, report_path: Path | None, graph: DependencyGraph
) -> Iterator[StaleReason]:
    if not report_path:
        return
    if graph.files.get_hash(report_path) not in set(record.saved.values()) - {None}:
        yield StaleReason(Cause.CHANGED_REPORT, f"{format_path(report_path)} is not the report of that build")
    elif any(producer.is_target and name not in record.passed for name, producer in node.producers.items()):
        yield StaleReason(Cause.PARTIAL_REPORT, f"{format_path(report_path)} is the report of a partial run")
