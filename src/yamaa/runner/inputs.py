"""Supplies the records of each input: from its file, from the caller's table, or from another run."""

# Dataclasses would otherwise evaluate the annotations, and thereby import the lazy modules.
from __future__ import annotations

__lazy_modules__ = [
    "polars",
    "yamaa.compiler.binder.context",
    "yamaa.compiler.plan.nodes",
    "yamaa.formats.batching",
    "yamaa.formats.dataframe",
    "yamaa.formats.type_coercion",
    "yamaa.kernels.dtypes",
]

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized
from copy import replace
from functools import partial
from typing import Any

import polars as pl
from msgspec import Struct, field

from yamaa import formats
from yamaa.compiler.binder.context import ODM_FIELDS, UNKNOWN_FIELD_TYPE, Header
from yamaa.compiler.plan.nodes import LogicalPlan, Scan
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.formats.batching import parallel_map
from yamaa.formats.dataframe import DataFrameReader
from yamaa.formats.reader import Reader
from yamaa.formats.type_coercion import read_typed_frame
from yamaa.kernels.config import get_config
from yamaa.kernels.dtypes import DTYPES
from yamaa.runner.build_record import find_build_record
from yamaa.runner.partition_options import estimate_record_count
from yamaa.system.files import get_stat_signature
from yamaa.system.hashing import hash_file
from yamaa.types import Type

_ODM_REQUIRED = ("StudyOID", "MetaDataVersionOID", "SubjectKey", "ItemOID")
"""An export may have no events, forms or item groups."""


class BatchedTable(Struct, frozen=True):
    """A table that is produced in batches, because it may not fit in memory."""

    rows: int
    tables: Callable[[], Iterable[pl.DataFrame]]

    def __len__(self) -> int:
        return self.rows


class EncodedTable(Struct, frozen=True):
    """The output of another run, whose low-cardinality text is Categorical with codes of its own."""

    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height


class InputProvider(Struct):
    given: Mapping[str, object] = field(default_factory=dict)
    """The in-memory tables that replace files, by input name."""
    project_inputs: Collection[str] = ()
    """The inputs that the run report describes as in-memory tables, though they are read from files."""
    requires_declared_types: bool = False
    """Whether a given table must already have the types that its input declares, instead of being converted."""
    _converted: dict[str, pl.DataFrame] = field(default_factory=dict)

    def read_schema(self, scan: Scan) -> tuple[Header, dict[str, Type]]:
        """Return the field types, and the fallback types of the fields in use. Raises if the input cannot be opened."""
        is_linked_file = scan.producer and scan.name not in self.given
        if is_linked_file and scan.declared.empty_string == "present" and formats.get_format_name(scan.path) == "csv":
            formats.open_reader(make_scan_options(scan))  # It rejects that option before it opens the file.
        if scan.producer or scan.is_odm:
            return UNKNOWN_FIELD_TYPE, {}
        if scan.name in self.given:
            frame_reader = DataFrameReader(self.given[scan.name], make_scan_options(scan))
            if self.requires_declared_types:
                frame_reader.validate_declared_types()
            reader: Reader = frame_reader
            self._converted[scan.name] = read_typed_frame(reader)
        else:
            reader = formats.open_reader(make_scan_options(scan))
        used_fields = [field for field in reader.fields if field.name in scan.projection]
        fallback_types = {field.name: field.fallback_type for field in used_fields if field.fallback_type}
        return {field.name: field.type for field in reader.fields}, fallback_types

    def read_input(self, scan: Scan) -> pl.DataFrame:
        if scan.name in self._converted:
            return self._converted[scan.name]
        if scan.is_odm:
            return self._read_odm(scan)
        if scan.name in self.given:
            given = self.given[scan.name]
            if isinstance(given, EncodedTable):
                reader = DataFrameReader(given.frame, make_scan_options(scan))
                reader.keeps_categoricals = True
                return _check_table_contract(read_typed_frame(reader, coded=True), scan)
            table = pl.concat(given.tables()) if isinstance(given, BatchedTable) else given
            frame = formats.read_dataframe(table, make_scan_options(scan))
            return _check_table_contract(frame, scan) if scan.producer else frame
        if scan.producer:
            check_contract(scan)
        return formats.read_table(make_scan_options(scan), coded=True)

    def read_all(self, plan: LogicalPlan) -> tuple[dict[str, pl.DataFrame], list[Diagnostic]]:
        """Read the inputs concurrently. Return those that could be read, and the errors of the others."""

        def try_read(scan: Scan) -> pl.DataFrame | Error:
            try:
                return self.read_input(scan)
            except Error as error:
                return error

        results = dict(zip(plan.inputs, parallel_map(try_read, plan.inputs.values()), strict=True))
        errors = [error for result in results.values() if isinstance(result, Error) for error in result.errors]
        return {name: result for name, result in results.items() if not isinstance(result, Error)}, errors

    def with_tables(self, tables: Mapping[str, object]) -> InputProvider:
        return replace(self, given={**self.given, **tables})

    def estimate_record_counts(self, plan: LogicalPlan) -> dict[str, int]:
        """Return the approximate record count of each input."""
        known_counts = {
            name: len(table) for name, table in {**self.given, **self._converted}.items() if isinstance(table, Sized)
        }
        return {name: known_counts.get(name) or estimate_record_count(scan.path) for name, scan in plan.inputs.items()}

    def get_batch_source(self, scan: Scan) -> pl.DataFrame | Callable[[], Iterable[pl.DataFrame]]:
        """Return the records if they are in memory, or else a picklable function that reads them in batches."""
        given = self.given.get(scan.name)
        return (
            partial(_read_batches, scan, given)
            if given is None or isinstance(given, BatchedTable)
            else self.read_input(scan)
        )

    def describe_input(self, scan: Scan) -> dict[str, Any]:
        """Return the input's details for the run report."""
        if scan.name in self.project_inputs:
            return {"path": str(scan.declared.path), "profile": "memory"}
        if scan.name in self.given:
            return {"bytes": None, "path": f"memory:{scan.name}", "profile": "memory"}
        size = signature[2] if (signature := get_stat_signature(scan.path)) else 0  # A deletion fails the run.
        return {"bytes": size, "path": str(scan.declared.path), "profile": formats.get_format_name(scan.path)}

    def _read_odm(self, scan: Scan) -> pl.DataFrame:
        """Read the fields that `odm` needs, matching their names case-insensitively."""
        options, declared = (
            replace(make_scan_options(scan), projection=frozenset(ODM_FIELDS), types={}),
            scan.declared,
        )
        given = scan.name in self.given
        frame = formats.read_dataframe(self.given[scan.name], options) if given else formats.read_table(options)
        stored = [name.lower() for name in (frame.columns if given else formats.read_schema(options))]
        for name in ODM_FIELDS:
            if (count := stored.count(name.lower())) != 1:
                condition = Condition.ODM_SCHEMA_FIELD_AMBIGUOUS if count else Condition.ODM_SCHEMA_FIELD_MISSING
                message = f"{scan.name} must have exactly 1 field named {name}, but has {count}"
                raise Error(declared.make_diagnostic(condition, message))
        for column in frame:
            if column.dtype.to_python() is not str:
                raise Error(
                    declared.make_diagnostic(
                        Condition.ODM_SCHEMA_FIELD_TYPE, f"{column.name} of {scan.name} is not text"
                    )
                )
            if column.has_nulls() and column.name in _ODM_REQUIRED:
                message = f"record {column.is_null().arg_true()[0] + 1} of {scan.name} has no {column.name}"
                raise Error(declared.make_diagnostic(Condition.ODM_SCHEMA_VALUE_MISSING, message))
        return frame


def _read_batches(scan: Scan, given: BatchedTable | None) -> Iterator[pl.DataFrame]:
    if given is not None:
        yield from (InputProvider({scan.name: table}).read_input(scan) for table in given.tables())
    elif scan.is_odm:
        yield InputProvider().read_input(scan)
    else:
        if scan.producer:
            check_contract(scan)
        yield from formats.read_batches(make_scan_options(scan), 3 * get_config().partition_rows)


def make_scan_options(scan: Scan) -> formats.ScanOptions:
    declared = scan.declared
    types = {str(name): Type.from_name(type) for name, type in (declared.types or {}).items()}
    if scan.producer and scan.path.suffix.lower() != ".parquet":
        types = scan.header
    keep_empty, encoding, sheet = declared.empty_string == "present", declared.encoding, declared.sheet
    if scan.producer and (encoding or sheet) and find_build_record(scan.path, hash_file(scan.path)):
        encoding = sheet = None  # yamaa writes UTF-8 and one sheet. The file must equal the table passed in memory.
    return formats.ScanOptions(
        scan.path,
        scan.name,
        declared.path.location,
        types,
        frozenset(scan.projection),
        encoding,
        sheet,
        keep_empty=keep_empty,
        includes_precision=True,
        fixed_width=[
            formats.FixedWidthField(str(field.name), positions[0] - 1, positions[1] - positions[0] + 1)
            for field in declared.fixed_width or ()
            if (positions := field.positions)
        ],
        skip_lines=declared.skip or 0,
        is_odm_source=scan.is_odm,
        bound_types=scan.header,
    )


def get_assumed_schema(scan: Scan) -> Header:
    """Return the field types to assume for a file that cannot be opened."""
    return Type.STR if scan.path.name.lower().endswith((".csv", ".csv.gz", ".xml")) else UNKNOWN_FIELD_TYPE


def check_contract(scan: Scan) -> None:
    """Raise unless a linked file has exactly the columns that its producer writes."""
    assert scan.producer
    stored = formats.read_schema(replace(make_scan_options(scan), types={}, projection=frozenset(scan.header)))
    typed = scan.path.suffix.lower() == ".parquet"
    if list(stored) != list(scan.header) or (typed and stored != scan.header):
        raise _make_contract_error(scan, format_path(scan.path))


def _check_table_contract(frame: pl.DataFrame, scan: Scan) -> pl.DataFrame:
    dtypes = {name: pl.String if isinstance(dtype, pl.Categorical) else dtype for name, dtype in frame.schema.items()}
    if any(dtypes.get(name) != DTYPES[scan.header[name]] for name in scan.projection):
        raise _make_contract_error(scan, f"the table given for {scan.name}")
    return frame


def _make_contract_error(scan: Scan, description: str) -> Error:
    assert scan.producer
    message = f"{description} does not have the columns that {format_path(scan.producer.path)} writes"
    return Error(
        Diagnostic(Condition.PRODUCER_CONTRACT_MISMATCH, message, scan.declared.path.location, "Rebuild it.", "ingest")
    )
