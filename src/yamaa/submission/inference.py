"""Completes the metadata of a dataset from its plan. A field that is declared is never replaced."""

from collections.abc import Iterator
from contextlib import suppress
from copy import replace

from yamaa import formats
from yamaa.compiler.metadata.datasets import complete_dataset_metadata
from yamaa.compiler.metadata.items import ItemDef, find_parent_domain, get_item_defs
from yamaa.compiler.metadata.lineage import FieldSource, Lineage, trace_column
from yamaa.compiler.metadata.origins import PREDECESSOR, validate_origins
from yamaa.compiler.model.checks import NotMissing
from yamaa.compiler.model.spec import Column
from yamaa.compiler.model.submission import ColumnMetadata, Comment, Method
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.describe.definitions import DefinitionDescriber
from yamaa.describe.lines import format_lines
from yamaa.describe.origins import infer_origins
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.runner.inputs import make_scan_options
from yamaa.submission.package import PackageDataset


def infer_metadata(dataset: PackageDataset, plan: LogicalPlan, *, reads_files: bool) -> list[Diagnostic]:
    """Replace the metadata and the items of `dataset`, and return the errors for what cannot be inferred.

    Unless `reads_files`, a label that an input file may supply is assumed to exist.
    """
    spec, describer = plan.loaded.spec, DefinitionDescriber(plan)
    metadata = complete_dataset_metadata(spec, dataset.metadata)
    if not metadata.comment:
        text = LocatedStr.from_text(format_lines(describer.describe_rows()), metadata.location)
        metadata.comment = Comment(text=text, location=metadata.location)
    if spec.model != "ADaM" and not (metadata.domain or metadata.non_standard) and plan.infers_metadata:
        parent = find_parent_domain(spec.domain)
        metadata.domain = LocatedStr.from_text(parent, metadata.location) if parent else None
    items: list[ItemDef] = []
    errors: list[Diagnostic] = []
    for name, column in plan.loaded.output_columns.items():
        if not (column.submission or plan.infers_metadata):  # The package reports that.
            continue
        lineage = trace_column(plan, name)
        label = column.label or _find_copied_label(column, lineage, reads_files=reads_files)
        completed = column.replace(label=label, submission=_complete_column_metadata(column, plan))
        for item in get_item_defs(spec, completed):
            if not item.metadata.method and any(origin.type == "Derived" for origin in item.metadata.origins or []):
                lines = describer.describe_variable(name, includes_rows=bool(dataset.metadata.comment))
                description = LocatedStr.from_text(format_lines(lines), column.name.location)
                method = Method(description=description, location=column.name.location)
                item = replace(item, metadata=item.metadata.replace(method=method))
            items.append(item)
            errors += _validate_inferred_origins(item, lineage)
        errors += _validate_predecessors(column, lineage) if plan.working_plans else []
    dataset.metadata, dataset.items = metadata, items
    return errors


def _complete_column_metadata(column: Column, plan: LogicalPlan) -> ColumnMetadata:
    metadata = (column.submission or ColumnMetadata(location=column.name.location)).replace()
    entries = metadata.value_level
    if not metadata.origins and not (entries and all(entry.origins for entry in entries)):
        metadata.origins = infer_origins(plan, column.name)
    if metadata.mandatory is None and any(
        isinstance(check, NotMissing) and check.severity == "error" for check in column.verifications
    ):
        metadata.mandatory = True
    return metadata


def _find_copied_label(column: Column, lineage: Lineage, *, reads_files: bool) -> LocatedStr | None:
    """Return the label of a variable of the same name that `column` copies."""
    labels: list[str | None] = [each.label for each in lineage.copied_columns if each.name == column.name]
    for field in lineage.sources:
        if isinstance(field, FieldSource) and field.name == column.name and not any(labels):
            labels.append(_read_field_label(field) if reads_files or field.scan.producer else column.name)
    label = next(filter(None, labels), None)
    return LocatedStr.from_text(label, column.name.location) if label else None


def _read_field_label(field: FieldSource) -> str | None:
    if producer := field.scan.producer:
        return producer.output_columns[field.name].label
    with suppress(Error):  # The label is then reported as missing.
        return formats.read_labels(make_scan_options(field.scan)).get(field.name)
    return None


def _validate_inferred_origins(item: ItemDef, lineage: Lineage) -> Iterator[Diagnostic]:
    origins = item.metadata.origins or []
    if item.spec.model == "SDTM" and any(origin.type == "Collected" and not origin.source for origin in origins):
        for field in lineage.sources:
            if isinstance(field, FieldSource) and not field.scan.declared.origin:
                message = f"the origin of the variables that are read from {field.scan.name} cannot be inferred"
                hint = "Give the input an origin, as in origin: {type: Collected, source: Vendor}."
                yield field.scan.declared.make_diagnostic(Condition.ORIGIN_MISSING, message, hint=hint)
                return
    yield from validate_origins(item)


def _validate_predecessors(column: Column, lineage: Lineage) -> Iterator[Diagnostic]:
    """Check a declared Predecessor against the source behind a working dataset, which the compiler does not see."""
    variables = {each.variable if isinstance(each, FieldSource) else None for each in lineage.sources}
    for origin in (column.submission and lineage.copied_columns and column.submission.origins) or []:
        predecessor = origin.type == "Predecessor" and PREDECESSOR.fullmatch(origin.description or "")
        if predecessor and variables != {predecessor[1]} and not predecessor["where"]:
            message, hint = f"{column.name} is not a copy of {predecessor[1]}", "Remove origins, to have it inferred."
            yield origin.make_diagnostic(Condition.ORIGIN_CONTRADICTS_DERIVATION, message, hint=hint)
