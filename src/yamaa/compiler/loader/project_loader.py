"""Loads and validates a project file, with its codelists and function definitions."""

from __future__ import annotations  # A Struct would otherwise resolve the lazy imports in its annotations.

__lazy_modules__ = [
    "yamaa.compiler.loader.functions",
    "yamaa.compiler.loader.project_layers",
    "yamaa.compiler.model.analysis_results",
    "yamaa.compiler.model.project",
]

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from yamaa.compiler.loader.decode import decode_file
from yamaa.compiler.loader.functions import validate_function_file
from yamaa.compiler.loader.project_layers import load_project_file, read_listed_paths
from yamaa.compiler.model.analysis_results import AnalysisResultsFile, AnalysisResultsSource
from yamaa.compiler.model.project import Codelist, CodelistFile, CodelistSource, FunctionFile, ProjectFile
from yamaa.compiler.syntax.document import DocumentStore, LocatedStr
from yamaa.compiler.syntax.node import Constant, Node
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.system.paths import resolve_path

_TERM_CLASSES = {"text": (str,), "integer": (int,), "float": (int, float)}


class LoadedProject(Struct, frozen=True, eq=False, dict=True):
    path: Path
    layer_paths: list[Path]
    file: ProjectFile
    codelist_sources: list[CodelistSource]
    codelists: dict[str, Codelist]
    functions: dict[str, FunctionFile]
    analysis_results: list[AnalysisResultsSource]

    @property
    def spec_paths(self) -> list[LocatedStr]:
        """The paths of the specifications, in listing order."""
        return [path for section in self.file.sections.values() for path in section.specs]

    def infers_metadata(self, spec_path: Path) -> bool:
        """Return whether a section with `infer_metadata` lists the specification."""
        return bool(self._inferred_paths) and resolve_path(spec_path) in self._inferred_paths

    @cached_property
    def _inferred_paths(self) -> set[Path]:
        sections = [section for section in self.file.sections.values() if section.infer_metadata]
        return {resolve_path(path.resolved_path) for section in sections for path in section.specs}


def load_project(path: Path, documents: DocumentStore | None = None) -> LoadedProject:
    documents = documents or DocumentStore()
    read = documents.read
    file, layer_paths = load_project_file(path, documents)
    sources = [
        decode_file(read(entry.resolved_path, entry.location), "codelists", CodelistFile)
        if isinstance(entry, LocatedStr)
        else entry
        for entry in file.codelists
    ]
    functions = [
        decode_file(read(entry.resolved_path, entry.location), "function", FunctionFile) for entry in file.functions
    ]
    analysis_results = [
        decode_file(read(entry.resolved_path, entry.location), "analysis_results", AnalysisResultsFile)
        if isinstance(entry, LocatedStr)
        else entry
        for entry in (file.adam.analysis_results if file.adam else [])
    ]
    codelists = [codelist for source in sources for codelist in source.codelists]
    errors = [
        *(
            error
            for source in sources  # A later source may replace a codelist of an earlier one.
            for error in find_duplicates([each.id for each in source.codelists], Condition.DUPLICATE_DEFINE_IDENTIFIER)
        ),
        *find_duplicates([function.name for function in functions], Condition.FUNCTION_FILE_INVALID),
        *(
            error
            for source in sources
            for codelist in source.codelists
            for error in _validate_codelist(codelist, source)
        ),
        *(error for root in (file, *sources, *analysis_results) for error in find_empty_strings(root)),
        *(error for function in functions for error in validate_function_file(function)),
    ]
    if errors:
        raise Error(*errors)
    codelists_by_id, functions_by_name = {str(c.id): c for c in codelists}, {str(f.name): f for f in functions}
    return LoadedProject(path, layer_paths, file, sources, codelists_by_id, functions_by_name, analysis_results)


def find_project(spec_path: Path, documents: DocumentStore | None = None) -> LoadedProject | None:
    """Load the nearest project.yaml that lists `spec_path`, from its directory or an ancestor of that."""
    documents = documents or DocumentStore()
    for candidate in (directory / "project.yaml" for directory in spec_path.parents):
        try:
            listed_paths = read_listed_paths(candidate, documents) if documents.sources.is_file(candidate) else []
        except OSError:  # an unreadable project.yaml may be unrelated to this specification
            continue
        if resolve_path(spec_path) in map(resolve_path, listed_paths):
            return load_project(candidate, documents)
    return None


def find_duplicates(
    names: list[LocatedStr], condition: Condition = Condition.DUPLICATE_IDENTIFIER
) -> Iterator[Diagnostic]:
    seen_names: set[str] = set()
    for name in names:
        if name in seen_names:
            yield Diagnostic(condition, f"{name} is used twice", name.location)
        seen_names.add(name)


def find_empty_strings(root: Node) -> Iterator[Diagnostic]:
    """An error for each empty string in the metadata under `root`, which define.xml cannot represent."""
    for node in root.walk():
        for field, value in vars(node).items():
            if value == "" and not isinstance(node, Constant):
                is_system = field == "source_system_version"
                condition = Condition.SOURCE_SYSTEM_INCOMPLETE if is_system else Condition.MINIMUM_LENGTH
                yield node.make_diagnostic(condition, f"{field} is empty", field)


def _validate_codelist(codelist: Codelist, source: CodelistSource) -> Iterator[Diagnostic]:
    terms = codelist.items or []
    if bool(terms) == bool(codelist.external):
        message = f"the codelist {codelist.id} must have exactly one of items and external"
        yield codelist.make_diagnostic(Condition.CODELIST_SHAPE_INVALID, message)
    is_text = codelist.data_type == "text"
    if codelist.format_name and codelist.format_name.startswith("$") != is_text and not codelist.verbatim:
        requirement = (
            "must start with $ for a text codelist" if is_text else "cannot start with $ for a numeric codelist"
        )
        message = f"format_name {requirement}, but is {codelist.format_name}"
        yield codelist.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "format_name")
    for field in ("decode", "rank", "order"):
        if len({getattr(term, field) is None for term in terms}) > 1:
            message, hint = f"only some items of {codelist.id} have {field}", "Give it for all items or for none."
            yield codelist.make_diagnostic(Condition.CODELIST_PARTIAL_ITEM_FIELD, message, "items", hint)
    seen_values = set()
    for term in terms:
        if type(value := term.value.value) not in _TERM_CLASSES[codelist.data_type]:
            message = f"{value} is not of the codelist's data_type, {codelist.data_type}"
            quote_hint = "Put it in quotes." if codelist.data_type == "text" else None
            yield term.make_diagnostic(Condition.CODELIST_SHAPE_INVALID, message, "value", quote_hint)
        elif value in seen_values:
            yield term.make_diagnostic(Condition.CODELIST_DUPLICATE_VALUE, f"{value} is listed twice", "value")
        seen_values.add(value)
        if term.extended and not (codelist.extensible and source.standard):
            message = f"{value} is extended, which requires an extensible codelist with a standard"
            yield term.make_diagnostic(Condition.CODELIST_EXTENSION_NOT_ADMITTED, message, "extended")
        if term.extended and term.alias:
            message = f"{value} is extended, so it cannot have an NCI code as its alias"
            yield term.make_diagnostic(Condition.CODELIST_EXTENDED_ALIAS, message, "alias")
