"""Validates the options of an input that depend on its format."""

from collections.abc import Iterator

from yamaa.compiler.loader.project_loader import find_duplicates
from yamaa.compiler.model.spec import Input
from yamaa.diagnostics import Condition, Diagnostic

MAX_POSITION = 16 << 20
"""The size limit of a record."""


def validate_fixed_width(declared: Input) -> Iterator[Diagnostic]:
    if declared.skip is not None and (declared.fixed_width is None or declared.skip < 0):
        message = f"`skip` requires `fixed_width` and must be at least 0, but is {declared.skip}"
        hint = "The header of a delimited file is found without `skip`." * (declared.fixed_width is None) or None
        yield declared.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "skip", hint)
    if declared.fixed_width is None:
        return
    if not declared.fixed_width or declared.schema or not declared.path.lower().endswith((".csv", ".csv.gz")):
        message = "`fixed_width` requires at least one field, a path that ends in .csv, and no `schema`"
        yield declared.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "fixed_width")
    yield from find_duplicates([field.name for field in declared.fixed_width])
    previous_last = 0
    for field in declared.fixed_width:
        if not field.name.strip():
            yield field.make_diagnostic(Condition.PATTERN_MISMATCH, "`name` is empty", "name")
        if not (positions := field.positions):
            message = f"`columns` must be two positions from 1 joined by a hyphen, but is {field.columns!r}"
            condition = Condition.INVALID_FIELD_TYPE if field.columns.isdigit() else Condition.PATTERN_MISMATCH
            yield field.make_diagnostic(condition, message, "columns", "Write 5-7, or 4-4.")
        elif max(positions) > MAX_POSITION:
            message = f"`columns` is {field.columns}, but a position is at most {MAX_POSITION:,}"
            yield field.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "columns")
        else:
            if not previous_last < positions[0] <= positions[1]:
                reason = "is reversed" if positions[0] > positions[1] else f"does not start after {previous_last}"
                message = f"`columns` of {field.name} is {field.columns}, which {reason}"
                hint = "List the fields from left to right, without overlap. Both positions are included."
                yield field.make_diagnostic(Condition.FIXED_WIDTH_COLUMNS_INVALID, message, "columns", hint)
            previous_last = max(positions)
