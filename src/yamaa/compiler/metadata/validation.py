"""Validate the submission metadata of one specification, without reading data."""

__lazy_modules__ = [
    "yamaa.compiler.metadata.datasets",
    "yamaa.compiler.metadata.iso8601",
    "yamaa.compiler.metadata.origins",
]

from collections.abc import Iterator

from yamaa.compiler.loader.project_loader import find_duplicates, find_empty_strings
from yamaa.compiler.metadata.datasets import complete_dataset_metadata
from yamaa.compiler.metadata.iso8601 import ISO_PATTERNS
from yamaa.compiler.metadata.items import ItemDef, get_define_type, get_item_defs, is_reproduced
from yamaa.compiler.metadata.origins import find_origin_conflicts, validate_origins
from yamaa.compiler.model.spec import Specification
from yamaa.compiler.model.submission import DatasetMetadata
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.diagnostics import Condition, Diagnostic, suggest_similar_name

_TABULATION_CLASSES = (
    "EVENTS", "FINDINGS", "FINDINGS ABOUT", "INTERVENTIONS", "RELATIONSHIP", "SPECIAL PURPOSE", "STUDY REFERENCE",
    "TRIAL DESIGN",
)  # fmt: skip


def validate_metadata(plan: LogicalPlan) -> Iterator[Diagnostic]:
    spec = plan.loaded.spec
    columns = [column for column in spec.columns if column.name in plan.columns and column.submission]
    is_partial = (plan.infers_metadata or spec.working) and not is_reproduced(spec)
    if spec.submission and not spec.working:
        yield from validate_dataset_fields(spec, spec.submission, is_partial=is_partial)
    if not spec.model and spec.working:
        return
    if not spec.model:
        if metadata := spec.submission or next((column.submission for column in columns), None):
            hint = "Add model: SDTM, SEND or ADaM to the specification."
            yield metadata.make_diagnostic(
                Condition.MISSING_REQUIRED_FIELD,
                "model is required because the specification has submission metadata",
                hint=hint,
            )
        return
    column_items: list[ItemDef] = []
    for column in columns:
        if column.name not in spec.output.columns:
            hint = "Add it to output.columns, or remove its submission."
            yield column.make_diagnostic(
                Condition.SUBMISSION_NOT_OUTPUT_COLUMN,
                f"{column.name} has submission metadata but is not in output.columns",
                "submission",
                hint,
            )
            continue
        if is_reproduced(spec):  # The package validates reproduced metadata, which has no effect on a run.
            continue
        items = get_item_defs(spec, column)
        column_items.append(items[0])
        yield from find_empty_strings(items[0].metadata)
        yield from find_origin_conflicts(items, plan)
        for item in items:
            yield from (*_validate_core_and_role(item), *_validate_data_type(item, is_partial=is_partial))
            yield from validate_origins(item, is_partial=is_partial or plan.infers_origins)
    if spec.submission and not (is_reproduced(spec) or spec.working):
        yield from (
            *find_empty_strings(spec.submission),
            *_validate_dataset_metadata(spec, spec.submission),
            *_validate_required_fields(spec, [] if is_partial else column_items),
        )


def validate_dataset_fields(spec: Specification, dataset: DatasetMetadata, *, is_partial: bool) -> Iterator[Diagnostic]:
    """Report each required field that is neither declared nor, with `is_partial`, inferred."""
    completed = complete_dataset_metadata(spec, dataset) if is_partial else dataset
    hint = "It cannot be inferred from the names of the dataset and its columns." if is_partial else None
    fields = {"class": completed.class_, "structure": completed.structure, "repeating": completed.repeating}
    for name in (name for name, value in fields.items() if value is None):
        message = f"submission lacks the required field {name}"
        yield dataset.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, hint=hint)


def _validate_dataset_metadata(spec: Specification, dataset: DatasetMetadata) -> Iterator[Diagnostic]:
    if dataset.class_ and (dataset.class_ in _TABULATION_CLASSES) == (spec.model == "ADaM"):
        yield dataset.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, f"class {dataset.class_} is not valid for {spec.model}", "class"
        )
    if dataset.domain and spec.model == "ADaM":
        yield dataset.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, "submission.domain is not allowed for ADaM", "domain", "Remove it."
        )
    if dataset.non_standard and spec.model == "ADaM":
        message = "non_standard is not allowed for ADaM"
        yield dataset.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "non_standard", "Remove it.")
    elif dataset.non_standard and dataset.standard:
        message = f"a dataset with non_standard: true cannot follow the standard {dataset.standard}"
        yield dataset.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "standard", "Remove one of them.")
    yield from find_duplicates(dataset.key_variables or [])
    for name in dataset.key_variables or []:
        if name not in spec.output.columns:
            message = f"key_variables names {name}, which is not in output.columns"
            hint = suggest_similar_name(name, spec.output.columns)
            yield Diagnostic(Condition.UNKNOWN_FIELD, message, name.location, hint)
    if dataset.reference_data and dataset.repeating:
        message = "reference_data: true cannot be combined with repeating: true"
        yield dataset.make_diagnostic(
            Condition.REFERENCE_DATA_REPEATING_CONFLICT, message, "repeating", "Set repeating: false."
        )
    for column in spec.columns if spec.model != "ADaM" else []:
        if not get_define_type(column.type).is_tabulation_type and column.name in spec.output.columns:
            hint = f"Use type: str with data_type: {get_define_type(column.type).data_type}."
            yield column.make_diagnostic(
                Condition.VALUE_NOT_PERMITTED,
                f"{column.name} has type {column.type}, which {spec.model} stores as text",
                "type",
                hint,
            )


def _validate_required_fields(spec: Specification, columns: list[ItemDef]) -> Iterator[Diagnostic]:
    """Yield one diagnostic per missing field, because one `copy` entry or layer can omit it for many columns."""
    required_fields = {"core": ", ".join(_get_allowed_cores(spec))}
    if spec.model == "ADaM":
        required_fields["mandatory"] = "true, false"
    for field, values in required_fields.items():
        if incomplete_items := [item for item in columns if getattr(item.metadata, field) is None]:
            message = f"{field} is not declared for {', '.join(item.name for item in incomplete_items)}"
            hint = f"Add {field} ({values}) to the submission of each column, or of its copy entry."
            yield incomplete_items[0].metadata.make_diagnostic(Condition.CORE_MANDATORY_CONFLICT, message, hint=hint)


def _get_allowed_cores(spec: Specification) -> tuple[str, ...]:
    return ("Req", "Cond" if spec.model == "ADaM" else "Exp", "Perm")


def _validate_core_and_role(item: ItemDef) -> Iterator[Diagnostic]:
    metadata, model = item.metadata, item.spec.model
    if metadata.core and metadata.core not in (cores := _get_allowed_cores(item.spec)):
        yield metadata.make_diagnostic(
            Condition.CORE_MANDATORY_CONFLICT,
            f"core must be one of {', '.join(cores)} in {model}, not {metadata.core}",
            "core",
        )
    if metadata.mandatory is False and item.is_key:
        yield metadata.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, f"{item.name} is a key, so mandatory cannot be false", "mandatory"
        )
    elif metadata.mandatory is False and metadata.core == "Req" and model != "ADaM":
        yield metadata.make_diagnostic(
            Condition.CORE_MANDATORY_CONFLICT, f"{item.name} has core: Req, so mandatory cannot be false", "mandatory"
        )
    if metadata.role and model == "ADaM":
        yield metadata.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, "role is not allowed for ADaM", "role", "Remove it."
        )


def _validate_data_type(item: ItemDef, *, is_partial: bool) -> Iterator[Diagnostic]:
    metadata, name, type = item.metadata, item.name, item.column.type
    allowed_types = [item.default_data_type, *([*ISO_PATTERNS, "URI"] if type == "str" else [])]
    if item.data_type not in allowed_types:
        message, hint = (
            f"{name} has type {type}, so its data_type cannot be {item.data_type}",
            f"Use {', '.join(allowed_types)}.",
        )
        yield metadata.make_diagnostic(Condition.SUBMISSION_DATA_TYPE_NOT_ADMITTED, message, "data_type", hint)
        return
    if metadata.display_format not in (None, item.display_format):
        message = f"the display_format of an ADaM {type} is always {item.display_format}"
        yield metadata.make_diagnostic(
            Condition.VALUE_NOT_PERMITTED, message, "display_format", "Remove display_format."
        )
    if any(limit != metadata.length for limit in item.length_limits) and metadata.length is not None:
        yield metadata.make_diagnostic(
            Condition.DECLARED_LENGTH_CONFLICT,
            f"length {metadata.length} of {name} differs from its max_length verification",
            "length",
            "Remove one of them.",
        )
    has_length = item.data_type in ("text", "integer", "float") and not get_define_type(type).adam_format
    for field, minimum, is_required in (("length", 1, has_length), ("significant_digits", 0, type == "float")):
        value = getattr(metadata, field)
        if value is not None and value < minimum:
            yield metadata.make_diagnostic(
                Condition.SUBMISSION_LENGTH_INVALID, f"{field} must be at least {minimum}, not {value}", field
            )
        if not item.spec.submission:
            continue
        # A transport measures the length of text, so the package decides whether it is required.
        if is_required and value is None and type != "str" and not is_partial:
            hint = f"Add {field} to its submission."
            yield metadata.make_diagnostic(
                Condition.SUBMISSION_LENGTH_MISSING,
                f"{field} is required because {name} has the data type {item.data_type}",
                hint=hint,
            )
        elif value is not None and not is_required:
            is_inherited = item.entry and getattr(item.entry, field) is None
            hint = "Replace the length of the column by a max_length verification." if is_inherited else "Remove it."
            message = f"{field} does not apply to {name}, which is {item.data_type if type == 'str' else type}"
            yield metadata.make_diagnostic(Condition.SUBMISSION_LENGTH_NOT_APPLICABLE, message, field, hint)
