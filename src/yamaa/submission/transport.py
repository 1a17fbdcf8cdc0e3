"""Validate and serialize the transport files of a package, and measure their text lengths."""

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial

import polars as pl

from yamaa import formats
from yamaa.compiler.metadata.items import ItemDef, get_define_type
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.engine.verification import get_entry_mask
from yamaa.formats.dataset_json.writer import JsonColumn, serialize_json
from yamaa.formats.sas.xpt_writer import XptVariable, serialize_xpt, validate_xpt
from yamaa.formats.transport import validate_text_values
from yamaa.submission.package import PackageDataset, SubmissionPackage, make_oid

_SHARED_DATA_TYPES = ("integer", "float", "date", "datetime", "time", "URI")
"""The data types of Define-XML that are also a `dataType` of Dataset-JSON. Any other becomes `string`."""


def iter_item_values(dataset: PackageDataset) -> Iterator[tuple[ItemDef, pl.Series]]:
    """Yield each item with its values in their transport type. An entry has those of the rows that it selects."""
    frame = _build_output_dataset(dataset).frame
    stored_frame = frame if dataset.frame is None else dataset.frame  # Where clauses compare the column types.
    batch = Batch(len(frame), {values.name: Vector(values) for values in stored_frame})
    for item in dataset.items:
        values = frame[item.column.name]
        yield item, values.filter(get_entry_mask(item.entry, batch)) if item.entry and len(frame) else values


def measure_items(datasets: list[PackageDataset]) -> tuple[dict[ItemDef, int], set[ItemDef]]:
    """Return the maximum byte length of each text item, and the items that have no value.

    Columns with the same name share their length, except in SUPP-- datasets.
    """
    max_lengths: dict[object, int] = {}
    length_keys: dict[ItemDef, object] = {}
    items_without_data = set()
    for dataset in datasets:
        has_rows = dataset.frame is not None and len(dataset.frame) > 0
        for item, values in iter_item_values(dataset):
            if has_rows and values.null_count() == len(values):
                items_without_data.add(item)
            if _is_text(item):
                key = length_keys[item] = item if item.entry or dataset.name.startswith("SUPP") else item.name
                length = values.str.len_bytes().max()
                max_lengths[key] = max(max_lengths.get(key, 1), length if isinstance(length, int) else 0)
    return {item: max_lengths[key] for item, key in length_keys.items()}, items_without_data


def validate_transport(dataset: PackageDataset, package: SubmissionPackage) -> Iterator[Diagnostic]:
    """Report what the transport format cannot store. A diagnostic about a column is located at that column."""
    output, location = _build_output_dataset(dataset), dataset.metadata.location
    diagnostics: list[Diagnostic] = []
    if package.section.transport == "xpt" and not dataset.metadata.has_no_data:
        diagnostics = validate_xpt(output, _build_xpt_variables(dataset, package), location)
    elif package.section.context == "Submission":
        diagnostics = list(validate_text_values(output, location, ascii=True, xpt=False))
    for diagnostic in _merge_text_errors(diagnostics):
        column = dataset.loaded.output_columns.get(str(diagnostic.context.get("column")))
        yield replace(diagnostic, location=column.name.location) if column else diagnostic


def _merge_text_errors(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Replace the errors for invalid text by one that lists every column."""
    text_errors = [each for each in diagnostics if each.condition == Condition.TRANSPORT_TEXT_INVALID and each.context]
    if len(text_errors) < 2:
        return diagnostics
    merged = replace(
        text_errors[0],
        message="; ".join(error.message for error in text_errors),
        examples=tuple(f"{error.context['column']}, {error.examples[0]}" for error in text_errors),
        context={
            **text_errors[0].context,
            "columns": [*dict.fromkeys(error.context["column"] for error in text_errors)],
        },
    )
    return [merged, *(diagnostic for diagnostic in diagnostics if diagnostic not in text_errors)]


def make_transport_serializer(dataset: PackageDataset, package: SubmissionPackage) -> Callable[[], Iterator[bytes]]:
    if package.section.transport == "xpt":
        return partial(
            serialize_xpt, _build_output_dataset(dataset), _build_xpt_variables(dataset, package), package.created
        )
    members = {
        "datasetJSONCreationDateTime": package.created_text,
        "fileOID": f"{package.file_oid}.{dataset.name}",
        "originator": package.section.originator,
        "sourceSystem": {"name": package.source_system, "version": package.system_version},
        "studyOID": package.study_oid,
        "metaDataVersionOID": package.version_oid,
        "metaDataRef": package.path.name,
        "itemGroupOID": f"IG.{dataset.name}",
    }
    columns = [_build_json_column(item, package) for item in dataset.columns]
    lines = package.section.transport == "dataset_ndjson"
    return partial(serialize_json, _build_output_dataset(dataset), columns, package.created, members, lines=lines)


def _is_text(item: ItemDef) -> bool:
    return not get_define_type(item.column.type).is_numeric and not item.date_format


def _build_output_dataset(dataset: PackageDataset) -> formats.OutputDataset:
    """Return the rows in their transport types: SDTM and SEND dates become text."""
    frame = pl.DataFrame(schema=[item.name for item in dataset.columns]) if dataset.frame is None else dataset.frame
    frame = frame.cast({item.name: pl.String for item in dataset.columns if _is_text(item)})
    return formats.OutputDataset(dataset.name, frame, label=dataset.metadata.label)


def _build_xpt_variables(dataset: PackageDataset, package: SubmissionPackage) -> list[XptVariable]:
    return [
        XptVariable(item.name, item.label or "", package.measured_lengths.get(item, 1), item.display_format or "")
        for item in dataset.columns
    ]


def _build_json_column(item: ItemDef, package: SubmissionPackage) -> JsonColumn:
    data_type = get_define_type(item.column.type).data_type if item.date_format else item.data_type
    return JsonColumn(
        make_oid("IT", item),
        item.name,
        item.label or "",
        data_type if data_type in _SHARED_DATA_TYPES else "string",
        "integer" if item.date_format else None,
        package.get_length(item),
        item.display_format,
        item.key_sequence,
    )
