"""Finds the files to lint, runs each check on them, and applies the fixes that it can verify."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from yamaa.api.resolution import resolve_specification
from yamaa.api.specification import PathLike, to_absolute_path
from yamaa.compiler.loader.layers import LayerReader
from yamaa.compiler.loader.project_loader import LoadedProject, find_project, load_project
from yamaa.compiler.loader.rules.expansion import RuleExpander
from yamaa.compiler.loader.spec_loader import SPEC_FILE_TYPE, SpecLoader
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.planner import bind_without_schema
from yamaa.compiler.syntax.document import DocumentStore, LocatedStr, YamlNode, read_document
from yamaa.compiler.syntax.sources import SourceStore
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, describe_failure
from yamaa.formats.files import write_file
from yamaa.qc.lint import authoring
from yamaa.qc.lint.portability import check_portability
from yamaa.qc.lint.result import LintResult
from yamaa.qc.lint.spelling import Respelling, find_long_forms, find_numbers_for_text
from yamaa.qc.lint.suppression import remove_suppressed
from yamaa.qc.lint.yaml_edit import comment_out_declaration

# The limits of SAS Transport version 5.
NAME_BYTE_LIMIT = 8
LABEL_BYTE_LIMIT = 40

_SECTIONS = {"column": "columns", "intermediate": "intermediates", "input": "input"}
_UNUSED_CONDITIONS = {
    "column": Condition.UNUSED_COLUMN,
    "intermediate": Condition.UNUSED_INTERMEDIATE,
    "input": Condition.UNUSED_INPUT,
}


@dataclass(eq=False)
class _LintedSpec:
    """A specification with its plan, or with the errors that prevent planning."""

    path: Path
    study: LoadedProject | None
    plan: LogicalPlan | None = None
    errors: tuple[Diagnostic, ...] = ()
    loader: SpecLoader = field(default_factory=SpecLoader)

    def __post_init__(self) -> None:
        try:
            self.study = self.study or find_project(self.path, self.loader.documents)
            self.plan, findings = bind_without_schema(self.loader.load_spec(self.path), self.study, self.loader)
            self.errors = tuple(findings)
        except Error as error:
            self.errors = tuple(error.errors)

    @cached_property
    def layers(self) -> list[YamlNode]:
        return LayerReader(SPEC_FILE_TYPE, self.loader.documents).read_layers(self.path)

    @property
    def respellings(self) -> list[Respelling]:
        if self.errors or not self.plan:
            return []
        return [*find_long_forms(self.layers[-1]), *find_numbers_for_text(self.layers[-1], self.plan.loaded.spec)]

    @cached_property
    def layer_paths(self) -> set[Path]:
        """With symbolic links resolved."""
        return {path.resolve() for path in self.plan.loaded.layer_paths} if self.plan else set()

    @cached_property
    def unused(self) -> list[tuple[str, LocatedStr]]:
        """The kind and name of each unused declaration. Readers precede the declarations that they may read."""
        if not (plan := self.plan) or self.errors:
            return []
        spec = plan.loaded.spec
        declarations = [
            *(("column", each.name) for each in spec.columns if each.name not in plan.columns),
            *(("intermediate", each.id) for each in spec.intermediates if each not in plan.intermediates),
            *(("input", name) for name in spec.input if name not in plan.inputs),
        ]
        return [(kind, name) for kind, name in declarations if not name.location.rules]  # a rule may offer more


def lint(paths: PathLike | Iterable[PathLike], fix: bool = False, *, portable: bool = False) -> LintResult:
    """Return the findings in the specifications, projects and directories in `paths`. No data is read.

    With `fix`, the automatic fixes are applied first. With `portable`, each use of an addition to yamaa 1.0.0 is a
    finding too.
    """
    studies: dict[Path, LoadedProject | None] = {}
    checked_paths: list[Path] = []
    for given in paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]:
        with describe_failure(f"lint {given}"):
            if not os.path.exists(path := to_absolute_path(given)):  # noqa: PTH110  pathlib can raise
                raise Error(Diagnostic(Condition.RESOURCE_PATH_MISSING, f"{given} does not exist"))
            checked_paths += filter(_read_file_type, _find_yaml_files(path, "**/*")) if path.is_dir() else [path]
            for file, study in _find_specifications(path):
                studies[file] = study or studies.get(file)
    requested = {file: _LintedSpec(file, study) for file, study in studies.items()}
    # A declaration that one specification does not use may be used by another that shares its layer.
    directories, pattern = {file.parent for file in requested}, "**/*" if fix else "*"
    neighbours = {
        file: None
        for directory in directories
        for file in _find_yaml_files(directory, pattern)
        if _read_file_type(file) == "spec"
    }
    projects = {linted.study.path: linted.study for linted in requested.values() if linted.study}.values()
    listed = {each.resolved_path: project for project in projects for each in project.spec_paths}
    all_specs = {
        file: _LintedSpec(file, study) for file, study in (neighbours | listed).items() if file not in requested
    } | requested
    parent_paths = {path for file, each in all_specs.items() for path in each.layer_paths - {file.resolve()}}
    findings, fixed = list[Diagnostic](), list[str]()
    for file, linted in requested.items():
        has_children = file.resolve() in parent_paths
        if fix and _fix_file(linted, removes_unused=not has_children):
            fixed.append(str(file))
            linted = all_specs[file] = _LintedSpec(file, linted.study)
        if linted.errors or not linted.plan:
            findings += [] if has_children else linted.errors
        else:
            findings += [
                *_check_unused(linted, lambda _: all_specs.values()),
                *_check_specification(linted, linted.plan),
            ]
            if portable:
                loaded = linted.plan.loaded
                findings += check_portability(
                    [loaded.spec], loaded.layer_paths, linted.loader.documents, linted.layers, linted.plan
                )
    for project in projects:
        members = [path.resolved_path for path in project.spec_paths]
        plans = [plan for path in members if path in requested and (plan := requested[path].plan)]
        if len(plans) == len(members):
            findings += authoring.check_uncalled_functions(project, plans)
        if portable:
            roots = [project.file, *project.codelist_sources, *project.functions.values()]
            files = [*project.layer_paths, *(root.location.file for root in roots)]
            findings += check_portability(roots, files, DocumentStore())
    findings = remove_suppressed(list(dict.fromkeys(findings)))
    findings.sort(key=lambda finding: finding.location[:3] if finding.location else ())
    return LintResult(findings, fixed, [*checked_paths, *requested])


def lint_specification(
    path: Path, study: LoadedProject | None, loader: SpecLoader, list_entries: Callable[[Path], Iterable[Path]]
) -> list[Diagnostic]:
    """Return the warnings of one specification, or none if it has errors.

    `list_entries` returns the specifications that have a file as a layer. They are planned only as far as needed.
    """
    linted = _LintedSpec(path, study, loader=loader)
    if linted.errors or not linted.plan:
        return []
    plan_spec = cache(lambda other: linted if other == path else _LintedSpec(other, None, loader=loader))
    findings = [
        *_check_unused(linted, lambda file: map(plan_spec, list_entries(file))),
        *_check_specification(linted, linted.plan),
    ]
    return remove_suppressed(findings, loader.documents.sources)


def _check_specification(linted: _LintedSpec, plan: LogicalPlan) -> Iterator[Diagnostic]:
    yield from _check_metadata(plan)
    yield from (respelling.finding for respelling in linted.respellings)
    layers = [*map(RuleExpander(linted.layers).expand_layer, linted.layers)]
    yield from authoring.check_restated_values(linted.loader.expand_copies(layers, linted.path), linted.layers[-1])
    yield from authoring.check_empty_text_comparisons(plan)
    yield from authoring.check_window_ties(plan)


def _find_specifications(path: Path) -> Iterator[tuple[Path, LoadedProject | None]]:
    """Yield the specifications under `path`. A YAML file that cannot be parsed counts as one."""
    if path.is_dir():
        files = [file for file in _find_yaml_files(path, "**/*") if _read_file_type(file) in ("spec", "project", None)]
        if not files:
            raise Error(
                Diagnostic(
                    Condition.RESOURCE_PATH_MISSING, "this directory contains no specification", SourceLocation(path)
                )
            )
        yield from (found for file in files for found in _find_specifications(file))
    elif _read_file_type(path) == "project":
        study = load_project(path)
        yield from ((each.resolved_path, study) for each in study.spec_paths)
    elif _read_file_type(path) not in ("codelists", "function", "analysis_results"):
        yield path, None


def _find_yaml_files(directory: Path, pattern: str) -> list[Path]:
    files = sorted(file for suffix in ("yaml", "yml") for file in directory.glob(f"{pattern}.{suffix}"))
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(directory).parts)]


def _read_file_type(file: Path) -> str | None:
    """Return the file's `type` field, an empty string if it has none, or None if it is not valid YAML."""
    with suppress(Error):
        fields = read_document(file).fields
        return fields["type"].text if "type" in fields else ""
    return None


def _check_unused(linted: _LintedSpec, list_specs: Callable[[Path], Iterable[_LintedSpec]]) -> Iterator[Diagnostic]:
    """`list_specs` returns at least the specifications that have the given file as a layer."""
    for kind, name in linted.unused:
        path = (file := name.location.file).resolve()
        sharing = (other for other in list_specs(file) if path in other.layer_paths and not other.errors)
        if all((kind, name) in other.unused for other in sharing):
            yield _make_unused_finding(kind, name)


def _make_unused_finding(kind: str, name: LocatedStr) -> Diagnostic:
    message = f"nothing reads the {kind} {name}, so it is not evaluated"
    hint = "Remove it, or list it in output.columns." if kind == "column" else "Remove it."
    return Diagnostic(_UNUSED_CONDITIONS[kind], message, name.location, hint, severity="warning")


def _check_metadata(plan: LogicalPlan) -> Iterator[Diagnostic]:
    spec, columns = plan.loaded.spec, plan.loaded.output_columns.values()
    for column in columns:
        if not (spec.working or (column.label and column.label.strip())):
            yield Diagnostic(
                Condition.MISSING_LABEL, f"{column.name} has no label", column.name.location, severity="warning"
            )
    labels = [*(column.label for column in columns), spec.submission and spec.submission.label]
    names = [spec.domain, *(column.name for column in columns)]
    for kind, texts, byte_limit, condition in (
        ("name", names, NAME_BYTE_LIMIT, Condition.NAME_TOO_LONG),
        ("label", labels, LABEL_BYTE_LIMIT, Condition.LABEL_TOO_LONG),
    ):
        for text in texts:
            if isinstance(text, LocatedStr) and (size := len(text.encode())) > byte_limit:
                message = f"this {kind} has {size} bytes, but a submission allows at most {byte_limit}"
                yield Diagnostic(condition, message, text.location, severity="warning")


def _fix_file(linted: _LintedSpec, *, removes_unused: bool) -> bool:
    """Apply each fix that keeps the resolved specification, or that only quotes a number. Return whether any did."""
    if linted.errors or not linted.plan:
        return False
    path, current = linted.path, linted
    text = original = path.read_bytes().decode()
    # Later edits come first, so that the locations of the others stay valid. An edit's range may contain another's.
    edited_start: tuple[int, ...] = (len(text) + 1,)
    for edit in sorted(linted.respellings, key=lambda edit: edit.location[1:3], reverse=True):
        if edit.location[3:5] <= edited_start and remove_suppressed([edit.finding]):
            candidate = _load_candidate(candidate_text := edit.apply_edit(text), linted)
            changes_value = edit.finding.condition is Condition.NUMBER_FOR_TEXT
            if not candidate.errors and (changes_value or _resolve_document(candidate) == _resolve_document(current)):
                text, current, edited_start = candidate_text, candidate, edit.location[1:3]
    for kind, name in linted.unused if removes_unused else []:
        if name.location.file == path and remove_suppressed([_make_unused_finding(kind, name)]):
            candidate_text = comment_out_declaration(text, _SECTIONS[kind], name)
            if _resolve_document(_load_candidate(candidate_text, linted)) == _resolve_document(current):
                text = candidate_text
    if text != original:
        write_file(path, [text.encode()])
    return text != original


def _load_candidate(text: str, linted: _LintedSpec) -> _LintedSpec:
    """Plan `linted` as if its file contained `text`."""
    sources = SourceStore()
    sources.set_overlay(linted.path, text)
    return _LintedSpec(linted.path, linted.study, loader=SpecLoader(sources))


def _resolve_document(linted: _LintedSpec) -> object:
    """Return the resolved specification, which determines a run, or None if it is invalid."""
    if linted.errors or not linted.plan:
        return None
    document = resolve_specification(linted.plan)["specification"]
    for template in document.get("rows", []):
        template.setdefault("derivations", {})
    return {"intermediates": []} | document
