"""Validate reproduced metadata, and refuse its fields in validated metadata."""

import re
from collections.abc import Iterator

from yamaa.compiler.binder.declarations import validate_declarations
from yamaa.compiler.loader.project_loader import find_empty_strings
from yamaa.compiler.metadata.value_level import validate_value_entries
from yamaa.compiler.model.analysis_results import AnalysisDataset, AnalysisResult, ResultDisplay
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.submission import (
    ColumnMetadata,
    Comment,
    DatasetMetadata,
    ItemMetadata,
    Method,
    ValueMetadata,
    WhereClause,
)
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic, suggest_similar_name
from yamaa.submission.package import PackageDataset, SubmissionPackage

_REPRODUCED_FIELDS: dict[type[Node], tuple[str, ...]] = {
    DatasetMetadata: ("artifact", "codelists"),
    ColumnMetadata: ("key_sequence", "has_no_data", "order", "omitted"),
    ValueMetadata: ("key_sequence", "has_no_data", "oid", "name", "sas_field_name", "where_oid"),
    Method: ("oid",),
    Comment: ("oid",),
}
_OID_PREFIXES: dict[type[Node], dict[str, str]] = {
    Method: {"oid": "MT."},
    Comment: {"oid": "COM."},
    ValueMetadata: {"oid": "IT.", "where_oid": "WC."},
    AnalysisDataset: {"where_oid": "WC."},
    ResultDisplay: {"oid": "RD."},
    AnalysisResult: {"oid": "AR."},
}
_MINIMUM_VALUES = {"length": 1, "significant_digits": 0, "key_sequence": 1, "order": 1}
REPRODUCED_HINT = "Remove it, or set submission.mode: reproduced."


def find_reproduced_fields(dataset: PackageDataset) -> Iterator[Diagnostic]:
    """Report each field of a validated dataset that only reproduced metadata may declare."""
    for node in dataset.walk_metadata():
        for field in _REPRODUCED_FIELDS.get(type(node), ()):
            if getattr(node, field) is not None:
                message = f"{field} is allowed only in reproduced metadata"
                yield node.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, field, REPRODUCED_HINT)


def validate_declared_oids(package: SubmissionPackage) -> Iterator[Diagnostic]:
    version = package.section.metadata_version
    if version and version.oid and not package.has_reproduced_dataset:
        message = "metadata_version.oid is allowed only in a section with reproduced metadata"
        yield version.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "oid", REPRODUCED_HINT)
    for node in package.walk_metadata():
        allows_spaces = isinstance(node, ResultDisplay | AnalysisResult)
        for field, prefix in _OID_PREFIXES.get(type(node), {}).items():
            pattern = re.escape(prefix) + ("[ -~]*[!-~]" if allows_spaces else "[!-~]+")
            if (oid := getattr(node, field)) and not re.fullmatch(pattern, oid):
                characters = "printable ASCII" + ("" if allows_spaces else " without spaces")
                message = f"{field} must be {prefix} followed by {characters}, but is {oid!r}"
                yield node.make_diagnostic(Condition.PATTERN_MISMATCH, message, field)


def validate_reproduced_dataset(dataset: PackageDataset, package: SubmissionPackage) -> Iterator[Diagnostic]:
    """Report what would make define.xml invalid. The derivations and the data are not examined."""
    yield from validate_declarations(dataset.loaded)
    yield from _validate_section_settings(dataset.metadata, package)
    yield from find_empty_strings(dataset.metadata)
    yield from _validate_column_order(dataset)
    codelist_ids = [*(dataset.metadata.codelists or []), *(item.metadata.codelist for item in dataset.items)]
    for id in filter(None, codelist_ids):
        if id not in package.study.codelists:
            hint = suggest_similar_name(id, package.study.codelists)
            yield Diagnostic(Condition.UNKNOWN_CODELIST, f"the project has no codelist {id}", id.location, hint)
    for column in dataset.loaded.output_columns.values():
        if not (metadata := column.submission):
            continue
        yield from find_empty_strings(metadata)
        yield from _validate_column_metadata(column.name, metadata, has_described_column=bool(dataset.columns))
        yield from validate_value_entries(column, metadata.value_level or [], dataset.loaded, package.study)
        for entry in metadata.value_level or []:
            yield from _validate_minimum_values(entry)
            yield from validate_qualified_columns(entry.clauses, package, Condition.VALUE_LEVEL_WHERE_INVALID)


def validate_qualified_columns(
    clauses: list[WhereClause], package: SubmissionPackage, condition: Condition
) -> Iterator[Diagnostic]:
    """Report each where column of the form DATASET.VARIABLE that define.xml does not define."""
    for name in (clause.column for clause in clauses if "." in clause.column):
        dataset_name, _, variable = name.partition(".")
        dataset = package.datasets_by_name.get(dataset_name)
        if not (dataset and any(item.name == variable for item in dataset.columns)):
            yield Diagnostic(condition, f"where names {name}, which {package.name} does not define", name.location)


def _validate_section_settings(metadata: DatasetMetadata, package: SubmissionPackage) -> Iterator[Diagnostic]:
    section = package.section
    if section.transport:
        message = f"mode: {metadata.mode} cannot be combined with transport, because the data is not checked"
        yield metadata.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "mode", "Remove one of them.")
    elif metadata.mode == "reproduced" and (section.define_version, section.context) != ("2.0.0", "Other"):
        message = "mode: reproduced requires define_version: 2.0.0 and context: Other"
        hint = "Set them, or use mode: verbatim, which allows any version and context."
        yield metadata.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "mode", hint)


def _validate_column_metadata(
    name: str, metadata: ColumnMetadata, *, has_described_column: bool
) -> Iterator[Diagnostic]:
    if not metadata.omitted:
        yield from _validate_minimum_values(metadata)
        for field in ("data_type", "mandatory"):
            if getattr(metadata, field) is None:
                message = f"reproduced metadata requires the {field} of {name}"
                yield metadata.make_diagnostic(Condition.SUBMISSION_METADATA_MISSING, message)
    elif any(getattr(metadata, field) is not None for field in get_fields(ColumnMetadata) if field != "omitted"):
        message = f"{name} is omitted, so its submission cannot have another field"
        yield metadata.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "omitted")
    elif not has_described_column:
        message = "every column is omitted, but a dataset of define.xml requires at least one variable"
        yield metadata.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "omitted")


def _validate_minimum_values(metadata: ItemMetadata) -> Iterator[Diagnostic]:
    for field, minimum in _MINIMUM_VALUES.items():
        if (value := getattr(metadata, field, None)) is not None and value < minimum:
            message = f"{field} must be at least {minimum}, not {value}"
            yield metadata.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, field)


def _validate_column_order(dataset: PackageDataset) -> Iterator[Diagnostic]:
    """The schema requires distinct order numbers and key sequences in one dataset."""
    if any(item.order is not None for item in dataset.columns):
        for item in dataset.columns:
            if item.order is None:
                message = f"{item.name} has no order, although other columns of {dataset.name} have one"
                yield item.metadata.make_diagnostic(Condition.SUBMISSION_METADATA_MISSING, message)
    for field in ("order", "key_sequence"):
        seen_numbers = set()
        for item in dataset.columns:
            if (number := getattr(item, field)) is not None and number in seen_numbers:
                message = f"{field} {number} is used twice in {dataset.name}"
                yield item.metadata.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, field)
            seen_numbers.add(number)
