"""Reads the saved dataset of a specification, and checks it against its metadata and its run report."""

__lazy_modules__ = ["polars", "yamaa.runner.inputs", "yamaa.submission.row_checks"]

import re
from collections.abc import Iterator
from copy import replace
from pathlib import Path
from typing import Any

import polars as pl

from yamaa import formats
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.model.project import Section
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.planner import bind_without_schema
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.diagnostics import Condition, Diagnostic, Error, format_count, format_path
from yamaa.runner.inputs import InputProvider
from yamaa.submission.package import PackageDataset
from yamaa.submission.provenance import RUN_HINT, ProvenanceChecker, make_stale_error
from yamaa.submission.row_checks import validate_saved_rows
from yamaa.types import Type


def load_saved_dataset(dataset: PackageDataset, section: Section, provenance: ProvenanceChecker) -> list[Diagnostic]:
    """Return the dataset's errors. Set `dataset.frame` if a transport file, inference or a check needs the rows."""
    loaded, has_transport = dataset.loaded, bool(section.transport)
    if errors := provenance.check_dataset(loaded):
        return errors
    is_unrecorded = provenance.is_unrecorded(loaded)
    has_file = loaded.output_path.exists() or not dataset.metadata.has_no_data
    if not ((has_file and (has_transport or section.infer_metadata)) or loaded.report_path or is_unrecorded):
        return []
    plan = bind_without_schema(loaded, provenance.graph.project, provenance.graph.loader)[0] if is_unrecorded else None
    try:
        frame = dataset.frame = _read_dataset(loaded)
        if provenance.has_changed(loaded):
            message = f"{format_path(loaded.output_path)} was modified while it was being read"
            raise Error(loaded.spec.output.make_diagnostic(Condition.INPUT_CHANGED, message, "path", RUN_HINT))
        if loaded.report_path:
            _check_run_report(loaded, loaded.report_path, frame.height, plan)
    except Error as error:
        return error.errors
    errors = list(_validate_row_count(dataset, frame.height, has_transport))
    if plan:
        errors += validate_saved_rows(plan, frame)
    return errors


def _validate_row_count(dataset: PackageDataset, row_count: int, has_transport: bool) -> Iterator[Diagnostic]:
    loaded, metadata = dataset.loaded, dataset.metadata
    if metadata.has_no_data == (row_count == 0):
        return
    message = f"{format_path(loaded.output_path)} has {format_count(row_count, 'row')}"
    hint = "Remove has_no_data." if metadata.has_no_data else "Declare has_no_data, with a comment that says why."
    if loaded.report_path or metadata.has_no_data:
        yield metadata.make_diagnostic(
            Condition.STALE_ARTIFACT, f"{message}, contrary to its metadata", "has_no_data", hint
        )
    if has_transport and not metadata.has_no_data:
        message = f"{message}, and a transport file cannot be empty"
        yield metadata.make_diagnostic(Condition.TRANSPORT_DATASET_EMPTY, message, "has_no_data", hint)


def _make_scan_options(loaded: LoadedSpec, path: Path, field: str) -> formats.ScanOptions:
    if not path.is_file():
        message = f"{format_path(path)} has not been saved"
        raise Error(loaded.spec.output.make_diagnostic(Condition.RESOURCE_PATH_MISSING, message, field, RUN_HINT))
    return formats.ScanOptions(path, loaded.spec.domain, loaded.spec.output.get_field_location(field))


def _read_dataset(loaded: LoadedSpec) -> pl.DataFrame:
    types = {str(name): Type.from_name(column.type or "str") for name, column in loaded.output_columns.items()}
    options = _make_scan_options(loaded, loaded.output_path, "path")
    is_parquet = formats.get_format_name(loaded.output_path) == "parquet"
    stored_types = formats.read_schema(options)
    if list(stored_types) != list(types) or (is_parquet and stored_types != types):
        raise Error(make_stale_error(loaded, "it does not have the columns that the specification writes"))
    return formats.read_table(replace(options, keep_empty=True) if is_parquet else replace(options, types=types))


def _check_run_report(loaded: LoadedSpec, report_path: Path, row_count: int, plan: LogicalPlan | None) -> None:
    """Raise unless the saved report records a successful run with `row_count` rows and the inputs' current sizes.

    `plan` is given if no build record vouches for the dataset. The inputs' record counts are then compared too.
    """
    options, report = _make_scan_options(loaded, report_path, "report"), format_path(report_path)
    is_report = {"KIND", "OUTCOME"} <= formats.read_schema(options).keys()
    rows = formats.read_table(options).to_dicts() if is_report else []
    entries = {(row["KIND"], row.get("NAME")): row for row in rows if row["KIND"] in ("run", "input")}
    run_entry = entries.pop(("run", None), {})
    if run_entry.get("OUTCOME") != "succeeded":
        raise Error(make_stale_error(loaded, f"{report} records no successful run"))
    if plan and run_entry.get("ARTIFACT") != str(loaded.spec.output.path):
        raise Error(make_stale_error(loaded, f"{report} records a run that wrote {run_entry.get('ARTIFACT')}"))
    if str(run_entry.get("COUNT")) != str(row_count):
        reason = f"it has {format_count(row_count, 'row')}, but {report} records {run_entry.get('COUNT')}"
        raise Error(make_stale_error(loaded, reason))
    for (_, name), entry in entries.items():
        declared = loaded.spec.input.get(LocatedStr(name))
        size = re.search(r'"bytes":(\d+)', str(entry.get("DETAILS")))
        path = declared and declared.resolve_path(declared.path, loaded.path)
        if size and path and path.exists() and path.stat().st_size != int(size[1]):
            raise Error(make_stale_error(loaded, f"the input {name} has changed since {report} was written"))
    if plan:
        _check_record_counts(plan, {str(name): entry.get("COUNT") for (_, name), entry in entries.items()}, report)


def _check_record_counts(plan: LogicalPlan, recorded_counts: dict[str, Any], report: str) -> None:
    """Raise unless `recorded_counts` has each input of `plan`, with the record count of its file if that exists."""
    for name, scan in plan.inputs.items():
        if name not in recorded_counts:
            raise Error(make_stale_error(plan.loaded, f"{report} does not record the input {name}"))
        if not scan.path.exists():
            continue
        try:
            record_count = InputProvider().read_input(scan).height
        except Error as error:
            raise Error(make_stale_error(plan.loaded, f"the input {name} cannot be read"), *error.errors) from None
        if str(record_count) != str(recorded_counts[name]):
            reason = f"the input {name} has {format_count(record_count, 'record')}, but {report} records"
            raise Error(make_stale_error(plan.loaded, f"{reason} {recorded_counts[name]}"))
