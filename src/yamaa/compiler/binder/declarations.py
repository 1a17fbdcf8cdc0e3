"""Validates the declarations of a specification, apart from their expressions."""

from collections.abc import Iterator

from yamaa.compiler.binder.input_options import validate_fixed_width
from yamaa.compiler.loader.project_loader import find_duplicates
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.spec import Specification
from yamaa.compiler.model.submission import ColumnMetadata, DatasetMetadata
from yamaa.compiler.plan.nodes import Scan
from yamaa.compiler.syntax.node import Identifier
from yamaa.diagnostics import Condition, Diagnostic, suggest_similar_name
from yamaa.system.paths import get_path_key

MAX_DECIMALS = 18

_RESERVED_DATASET_KEYS = set(get_fields(DatasetMetadata)) - {"domain_description", "key_variables"}
_RESERVED_COLUMN_KEYS = {"origin", *get_fields(ColumnMetadata)} - {"origins", "has_no_data"}


def validate_declarations(loaded: LoadedSpec) -> Iterator[Diagnostic]:
    yield from _validate_names(loaded.spec)
    yield from _validate_column_lists(loaded.spec)
    yield from _validate_row_construction(loaded.spec)
    yield from _validate_output(loaded)
    yield from _validate_metadata_keys(loaded.spec)


def _validate_names(spec: Specification) -> Iterator[Diagnostic]:
    datasets = [*spec.input, *(intermediate.id for intermediate in spec.intermediates)]
    for names in ([spec.domain, *datasets], spec.keys, spec.output.columns):
        yield from find_duplicates(names)
    for name in [spec.domain, *datasets, *(column.name for column in spec.columns)]:
        if not name.isidentifier():
            hint = "Use letters, digits and underscores, and do not start with a digit."
            yield Diagnostic(Condition.PATTERN_MISMATCH, f"{name!r} is not a valid name", name.location, hint)
    for name in datasets:
        if name == "SELF":
            yield Diagnostic(
                Condition.DUPLICATE_IDENTIFIER, "the name SELF is reserved for the output rows", name.location
            )


def _validate_column_lists(spec: Specification) -> Iterator[Diagnostic]:
    declared = [column.name for column in spec.columns]
    for field, names in (("keys", spec.keys), ("output", spec.output.columns)):
        if not names:
            yield spec.make_diagnostic(Condition.INVALID_FIELD_TYPE, f"`{field}` must list at least one column", field)
    listed = [*spec.keys, *spec.output.columns, *(name for template in spec.rows for name in template.derivations)]
    sorted_by = [term.variable for term in spec.output.order_by if isinstance(term.variable, Identifier)]
    for name, location, condition in [
        *(
            (name, name.location, Condition.UNDECLARED_COLUMN if name.isidentifier() else Condition.PATTERN_MISMATCH)
            for name in listed
        ),
        *((str(name), name.location, Condition.UNDECLARED_COLUMN) for name in sorted_by),
    ]:
        if name not in declared:
            hint = suggest_similar_name(name, declared) or "Declare it under `columns`."
            yield Diagnostic(condition, f"{name} is not a declared column", location, hint)
    for key in spec.keys:
        if key in declared and key not in spec.output.columns:
            yield Diagnostic(
                Condition.INTERNAL_COLUMN_IN_KEYS, f"the key {key} is not in `output.columns`", key.location
            )


def _validate_row_construction(spec: Specification) -> Iterator[Diagnostic]:
    datasets = [*spec.input, *(intermediate.id for intermediate in spec.intermediates)]
    if spec.rows and spec.base and spec.base not in datasets:
        message, hint = f"{spec.base} is not an input or an intermediate", suggest_similar_name(spec.base, datasets)
        yield Diagnostic(Condition.DRIVER_UNAVAILABLE, message, spec.base.location, hint)
    if spec.filter and spec.rows:
        message, hint = "`filter` cannot be combined with `rows`", "Give each template its own `filter`."
        yield spec.make_diagnostic(Condition.CONFLICTING_ROW_CONSTRUCTION, message, "filter", hint)


def _validate_output(loaded: LoadedSpec) -> Iterator[Diagnostic]:
    output = loaded.spec.output
    orders: dict[str, tuple[str, bool]] = {}
    for term in output.order_by:
        order = term.direction, term.nulls_last
        if isinstance(term.variable, Identifier) and orders.setdefault(str(term.variable), order) != order:
            message = f"`order_by` already sorts by {term.variable} in another way"
            yield term.make_diagnostic(Condition.DUPLICATE_ORDER_TERM, message, hint="Remove one of the two terms.")
    if output.decimals is not None and not 0 <= output.decimals <= MAX_DECIMALS:
        message = f"`decimals` must be from 0 to {MAX_DECIMALS}, but is {output.decimals}"
        yield output.make_diagnostic(Condition.INVALID_FIELD_TYPE, message, "decimals")
    if loaded.report_path and get_path_key(loaded.report_path) == get_path_key(loaded.output_path):
        yield output.make_diagnostic(
            Condition.ARTIFACT_PATH_COLLISION, "`report` and `path` name the same file", "report"
        )


def _validate_metadata_keys(spec: Specification) -> Iterator[Diagnostic]:
    keys = [key for key in spec.metadata if key in _RESERVED_DATASET_KEYS]
    keys += [key for column in spec.columns for key in column.metadata if key in _RESERVED_COLUMN_KEYS]
    for key in keys:
        yield Diagnostic(
            Condition.RESERVED_METADATA_KEY, f"`{key}` belongs under `submission`, not `metadata`", key.location
        )


def validate_input(scan: Scan) -> Iterator[Diagnostic]:
    declared = scan.declared
    yield from validate_fixed_width(declared)
    if declared.ordinal and declared.ordinal in scan.header:
        message = f"`ordinal` is {declared.ordinal}, but {scan.name} already has a field of that name"
        yield declared.make_diagnostic(Condition.ORDINAL_FIELD_COLLISION, message, "ordinal")
    if scan.is_odm and (declared.types or declared.ordinal):
        message = "an input that `odm` reads has eleven fixed text fields, so it takes no `types` or `ordinal`"
        yield declared.make_diagnostic(Condition.ODM_SCHEMA_FIELD_TYPE, message)
    if not (producer := scan.producer):
        return
    if declared.types:
        message = f"`types` cannot be combined with `schema`: the types come from {declared.schema}"
        yield declared.make_diagnostic(Condition.REDUNDANT_FIELD_TYPE, message, "types")
    if producer.spec.output.missing:
        message = f"{producer.spec.domain} sets `output.missing`, so its file cannot be read as an input"
        hint = "Remove `output.missing`, or write that file from a separate specification."
        yield declared.make_diagnostic(Condition.MISSING_TEXT_NOT_APPLICABLE, message, "schema", hint)
    for name, column in producer.output_columns.items():
        if not column.type or not (column.label or producer.spec.working):
            message = f"{name} requires `type` and `label`, because another specification reads {producer.spec.domain}"
            yield column.make_diagnostic(Condition.INVALID_PRODUCER_CONTRACT, message, "name")
