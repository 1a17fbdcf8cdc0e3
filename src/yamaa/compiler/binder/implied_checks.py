"""Creates the verifications that a column's submission metadata implies."""

__lazy_modules__ = ["yamaa.compiler.metadata.iso8601", "yamaa.compiler.metadata.value_level"]

import re
from collections.abc import Callable, Iterator
from functools import partial

from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.metadata.iso8601 import ISO_PATTERNS
from yamaa.compiler.metadata.items import ItemDef, get_define_type, get_item_defs, is_reproduced
from yamaa.compiler.metadata.value_level import validate_value_entries
from yamaa.compiler.model import checks
from yamaa.compiler.model.spec import Column
from yamaa.compiler.model.submission import ValueMetadata
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition, Diagnostic, Error

Requirement = tuple[object, checks.ColumnCheck]
"""A key that is equal for equal requirements, and the check of the requirement."""
Rule = Callable[[ItemDef, BindContext], Requirement | None]


def bind_implied_checks(column: Column, context: BindContext) -> Iterator[checks.Check]:
    if is_reproduced(context.spec) or not (items := get_item_defs(context.spec, column)):
        return
    if not (entries := [item.entry for item in items if item.entry]):
        yield from (requirement[1] for rule in _RULES if (requirement := rule(items[0], context)))
        return
    if errors := list(validate_value_entries(column, entries, context.loaded, context.study)):
        raise Error(*errors)
    location = items[0].metadata.get_field_location("value_level")
    selectors = _bind_selector_columns(entries, context)
    yield checks.DisjointEntriesCheck(entries=entries, selector_columns=selectors, location=location)
    for entry in entries:
        selectors = _bind_selector_columns([entry], context)
        yield checks.EntryMatchedCheck(
            entries=[entry], selector_columns=selectors, severity="warning", location=entry.location
        )
    for rule in _RULES:
        yield from _apply_rule(rule, items, context)


def _apply_rule(rule: Rule, items: list[ItemDef], context: BindContext) -> Iterator[checks.Check]:
    """An entry whose requirement differs from its column's gets its own check, and the column's skips its rows."""
    column_requirement, *entry_requirements = [rule(item, context) for item in items]
    overriding: list[ValueMetadata] = []
    groups: dict[object, tuple[checks.ColumnCheck, list[ValueMetadata]]] = {}
    for item, requirement in zip(items[1:], entry_requirements, strict=True):
        if item.entry and (requirement and requirement[0]) != (column_requirement and column_requirement[0]):
            overriding.append(item.entry)
            if requirement:  # entries with the same codelist share a check
                key = requirement[0] if isinstance(requirement[1], checks.AllowedValues) else item
                groups.setdefault(key, (requirement[1], []))[1].append(item.entry)
    column_groups = [(column_requirement[1], overriding)] if column_requirement else []
    for check, entries in [*column_groups, *groups.values()]:
        if selectors := _bind_selector_columns(entries, context):
            outside = entries is overriding
            yield checks.RestrictedCheck(
                check=check, entries=entries, selector_columns=selectors, outside=outside, location=check.location
            )
        else:
            yield check


def _bind_selector_columns(entries: list[ValueMetadata], context: BindContext) -> list[Expr]:
    names = dict.fromkeys(name for entry in entries for name in entry.where_)
    return [context.resolve_column(name, name.location) for name in names]


def _make_presence_check(item: ItemDef, context: BindContext) -> Requirement | None:
    location = item.metadata.get_field_location("mandatory" if item.metadata.mandatory else "core")
    return (True, checks.NotMissing(location=location)) if item.mandatory and not item.is_key else None


def _make_length_check(item: ItemDef, context: BindContext) -> Requirement | None:
    if item.column.type != "str" or item.length_limits or not item.length:
        return None
    return item.length, checks.MaxLength(max=item.length, location=item.metadata.get_field_location("length"))


def _make_width_check(field: str, item: ItemDef, context: BindContext) -> Requirement | None:
    """`field` is `length`, `significant_digits` or `display_format`. A named format, such as BEST12., has no width."""
    if (declared := getattr(item.metadata, field)) is None:
        return None
    width = re.fullmatch(r"([0-9]{1,18})(?:\.([0-9]{0,4}))?", str(declared))
    if not (width and get_define_type(item.column.type).is_numeric) or (field == "display_format") != ("." in width[0]):
        return None
    location, decimals = item.metadata.get_field_location(field), int(width[2] or 0)
    return declared, checks.NumericWidthCheck(
        field=field,
        declared=declared,
        max_width=int(width[1]),
        decimals=decimals,
        severity="warning",
        location=location,
    )


def _make_format_check(item: ItemDef, context: BindContext) -> Requirement | None:
    if item.column.type != "str" or item.data_type not in ISO_PATTERNS:
        return None
    return item.data_type, checks.Iso8601FormatCheck(
        form=item.data_type, location=item.metadata.get_field_location("data_type")
    )


def _make_inventory_check(item: ItemDef, context: BindContext) -> Requirement | None:
    if not item.metadata.inventory_vocabulary:
        return None
    location = item.metadata.get_field_location("inventory_vocabulary")
    if item.column.type != "str":
        raise Error(
            Diagnostic(
                Condition.SUBMISSION_DATA_TYPE_NOT_ADMITTED,
                f"`inventory_vocabulary` requires {item.name} to have type str",
                location,
            )
        )
    if not context.study:
        raise Error(context.make_missing_project_error(f"the terminology of {item.name}", location))
    specs = [context.loader.load_spec(path.resolved_path, path.location).spec for path in context.study.spec_paths]
    domains = [spec.domain for spec in specs if not spec.working]
    return True, checks.AllowedValues(
        values=[_set_constant_dtype(Constant(value=str(name), location=location)) for name in domains],
        location=location,
    )


def _make_codelist_check(item: ItemDef, context: BindContext) -> Requirement | None:
    if not (name := item.metadata.codelist):
        return None
    codelist = context.resolve_codelist(name)
    if codelist.data_type != get_define_type(item.column.type).data_type:
        message = f"{name} holds {codelist.data_type}, but {item.column.name} is {item.column.type}"
        raise Error(Diagnostic(Condition.CODELIST_TYPE_MISMATCH, message, name.location))
    values = [_set_constant_dtype(term.value) for term in codelist.items or []]
    return (name, checks.AllowedValues(values=values, location=name.location)) if values else None


def _set_constant_dtype(constant: Constant) -> Constant:
    return constant.replace(dtype=constant.infer_type())


_RULES: tuple[Rule, ...] = (
    _make_presence_check,
    _make_length_check,
    *(partial(_make_width_check, field) for field in ("length", "significant_digits", "display_format")),
    _make_format_check,
    _make_inventory_check,
    _make_codelist_check,
)
