"""Validate Analysis Results Metadata against the datasets of its section."""

import re
from collections.abc import Iterator

from yamaa.compiler.loader.project_loader import find_duplicates
from yamaa.compiler.metadata.value_level import validate_where_clause
from yamaa.compiler.model.analysis_results import AnalysisDataset, AnalysisResult
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic, suggest_similar_name
from yamaa.submission.package import PackageDataset, SubmissionPackage
from yamaa.submission.reproduced import validate_qualified_columns

_DISPLAY_ID = re.compile(r"\w[\w.-]*", re.ASCII)
_RESULT_ID = re.compile(r"\w[\w-]*", re.ASCII)


def validate_analysis_results(package: SubmissionPackage) -> Iterator[Diagnostic]:
    for source in package.analysis_results:
        yield from _require_field(source, "displays")
    for field in ("id", "name"):
        names = [getattr(display, field) for display in package.displays]
        yield from find_duplicates(names, Condition.DUPLICATE_DEFINE_IDENTIFIER)
    for display in package.displays:
        yield from _validate_id(display.id, _DISPLAY_ID, "_ . -")
        yield from _require_field(display, "results")
        yield from find_duplicates([result.id for result in display.results])
        for result in display.results:
            yield from _validate_result(result, package)


def _require_field(node: Node, field: str, hint: str | None = None) -> Iterator[Diagnostic]:
    if not getattr(node, field):
        yield node.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, f"{field} is missing or empty", field, hint)


def _validate_id(id: LocatedStr, pattern: re.Pattern[str], punctuation: str) -> Iterator[Diagnostic]:
    if not pattern.fullmatch(id):
        hint = f"Use only letters, digits and {punctuation}"
        yield Diagnostic(Condition.PATTERN_MISMATCH, f"the id {id!r} is not valid", id.location, hint)


def _validate_result(result: AnalysisResult, package: SubmissionPackage) -> Iterator[Diagnostic]:
    yield from _validate_id(result.id, _RESULT_ID, "_ -")
    yield from _require_field(result, "datasets")
    if len(result.datasets) > 1:
        yield from _require_field(result, "join", "Describe how the datasets are joined.")
    elif result.join:
        message = f"join requires two or more datasets, but {result.id} has {len(result.datasets)}"
        yield result.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "join", "Remove it.")
    if (program := result.programming_code) and program.code:
        yield from _require_field(program, "context", "Name the language and its version, such as R 4.5.")
    elif program and not program.documents:
        yield from _require_field(program, "code", "Add code or documents.")
    for name, analysis_dataset in result.datasets.items():
        if dataset := package.datasets_by_name.get(name):
            yield from _validate_variables(analysis_dataset, dataset)
            yield from _validate_where(analysis_dataset, dataset, package)
        else:
            hint = f"Its datasets are {', '.join(package.datasets_by_name)}."
            yield Diagnostic(Condition.UNKNOWN_DATASET, f"{package.name} has no dataset {name}", name.location, hint)
    if result.datasets and not any(each.variables for each in result.datasets.values()):
        message = f"the result {result.id} has no analysis variable"
        yield result.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "datasets", "Add variables.")


def _validate_variables(analysis_dataset: AnalysisDataset, dataset: PackageDataset) -> Iterator[Diagnostic]:
    yield from find_duplicates(analysis_dataset.variables, Condition.ANALYSIS_DATASET_INVALID)
    names = [item.name for item in dataset.columns]
    for name in analysis_dataset.variables:
        if name not in names:
            message, hint = f"{dataset.name} has no variable {name} in define.xml", suggest_similar_name(name, names)
            yield Diagnostic(Condition.ANALYSIS_DATASET_INVALID, message, name.location, hint)


def _validate_where(
    analysis_dataset: AnalysisDataset, dataset: PackageDataset, package: SubmissionPackage
) -> Iterator[Diagnostic]:
    condition = Condition.ANALYSIS_DATASET_INVALID
    if analysis_dataset.where_ == {}:
        yield analysis_dataset.make_diagnostic(condition, "where must name at least one column", "where")
    for clause in analysis_dataset.clauses:
        for message, hint in validate_where_clause(clause, dataset.loaded, package.study):
            yield Diagnostic(condition, message, clause.column.location, hint)
    yield from validate_qualified_columns(analysis_dataset.clauses, package, condition)
    if analysis_dataset.where_oid and not (dataset.is_reproduced and analysis_dataset.where_):
        message = "where_oid requires where, and a dataset with reproduced metadata"
        yield analysis_dataset.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "where_oid", "Remove it.")
