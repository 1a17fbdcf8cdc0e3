"""Binds `expand` and the visits of `locf`. Each lowers to a `Repeat`, and to expressions of its index."""

from typing import NamedTuple

from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.binder.expressions import bind_constant, bind_expression, reject_fields, require_bound
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.loader.project_loader import find_duplicates
from yamaa.compiler.model.ops.choice import FirstAvailable
from yamaa.compiler.model.ops.windows import RowNumber, Window
from yamaa.compiler.model.spec import Grid, RecordExpansion
from yamaa.compiler.plan import nodes, series
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.compiler.syntax.operators import unite_types
from yamaa.diagnostics import Condition, Error
from yamaa.types import Type

_RANGE_FIELDS = ("start", "end", "every", "unit", "frequency")


class BoundGrid(NamedTuple):
    repeat: nodes.Repeat
    fields: dict[LocatedStr, Expr]
    """The value of each new field on a copy."""


def bind_grid(grid: Grid, name: str, source: nodes.Relation, table: nodes.Relation | None, scope: Scope) -> BoundGrid:
    """Repeat the records of `source`, which `scope` resolves. `table` is the relation that `grid.dataset` names."""
    written_index = grid.index if isinstance(grid, RecordExpansion) else None
    location, no_count = grid.location, Constant(value=0, location=grid.location)
    repeat = nodes.Repeat(name=name, input=source, count=no_count, index_name=written_index or "n", location=location)
    index = repeat.make_index_reference(location)
    if errors := list(find_duplicates(grid.field_names)):
        raise Error(*errors)
    if table:
        reject_fields(grid, ("values", *_RANGE_FIELDS), "without `dataset`")
        repeat.count, fields = _bind_table(grid, table, index, scope.context)
    else:
        reject_fields(grid, ("fields",), "with `dataset`")
        if not grid.field:
            raise Error(grid.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, "`field` is required without `dataset`"))
        if isinstance(grid, RecordExpansion) and grid.values is None:
            repeat.count, value = _bind_date_range(grid, index, scope)
        else:
            reject_fields(grid, _RANGE_FIELDS, "without `values`")
            repeat.count, value = _bind_list(grid, index)
        fields = {grid.field: value}
    return BoundGrid(repeat, fields | ({written_index: index} if written_index else {}))


def _bind_list(grid: Grid, index: Expr) -> tuple[Expr, Expr]:
    values = [bound for value in grid.values or [] if (bound := bind_constant(value))]
    dtype = Type.FLOAT if unite_types(*values) == Type.NUMBER else unite_types(*values)
    distinct_values = {constant.value for constant in values} - {None}
    if not values or len(distinct_values) < len(values) or dtype.is_union or dtype is Type.BOOL:
        message = "`values` must list at least one value, all distinct, and either all numbers or all text"
        raise Error(grid.make_diagnostic(Condition.INVALID_FIELD_TYPE, message, "values"))
    count = Constant(value=len(values), dtype=Type.INT, location=grid.location)
    return count, series.ListElement(values=values, index=index, dtype=dtype, location=grid.location)


def _bind_date_range(grid: RecordExpansion, index: Expr, scope: Scope) -> tuple[Expr, Expr]:
    location = grid.location
    if not grid.start or not grid.end:
        message = "`expand` requires `values`, `dataset`, or both `start` and `end`"
        raise Error(grid.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message))
    start = require_bound(bind_expression(grid.start, scope, Type.TEMPORAL, "`start`"))
    end = require_bound(bind_expression(grid.end, scope, start.dtype & Type.TEMPORAL or Type.TEMPORAL, "`end`"))
    if not start.dtype:
        raise Error(grid.make_diagnostic(Condition.INCOMPATIBLE_INPUT_TYPE, "`start` cannot be NULL", "start"))
    length = series.RangeLength(start=start, end=end, unit=grid.unit or "day", dtype=Type.INT, location=location)
    if grid.frequency:
        reject_fields(grid, ("every", "unit"), "without `frequency`")
        length.frequency = require_bound(bind_expression(grid.frequency, scope, Type.STR, "`frequency`"))
    else:
        every = grid.every or Constant(value=1, location=location)
        length.every = require_bound(bind_expression(every, scope, Type.INT, "`every`"))
    element = series.RangeElement(**vars(length), index=index)
    return length, element.replace(dtype=start.dtype)


def _bind_table(
    grid: Grid, table: nodes.Relation, index: Expr, context: BindContext
) -> tuple[Expr, dict[LocatedStr, Expr]]:
    """Copy number `n` looks up record number `n` of `table`."""
    location, names = grid.location, [*filter(None, [grid.field]), *grid.fields]
    if not names:
        message = f"`fields` must list the fields to take from {table.name}"
        raise Error(grid.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "dataset"))
    zero, one = (Constant(value=value, dtype=Type.INT, location=location) for value in (0, 1))
    every_record = nodes.JoinCondition(relation=table, key=[], location=location)
    count = nodes.AggregateCall(function="COUNT", argument=one, records=every_record, dtype=Type.INT, location=location)
    row_number = RowNumber(window=Window(ties="stored_order", location=location), dtype=Type.INT, location=location)
    step = nodes.NamedExpr(name="record number", key=f"{table.name}:record number", value=row_number, location=location)
    numbered = nodes.Window(name=table.name, input=table, steps={step.name: step}, location=location)
    number = nodes.FieldRef(relation=numbered, name=step.name, key=step.key, dtype=Type.INT, location=location)
    key = [nodes.EquiJoinKey(right=number, left=index, location=location)]
    match = nodes.JoinCondition(relation=numbered, key=key, location=location)
    lookup = nodes.Lookup(name=table.name, match=match, location=location)
    fields = {name: context.resolve_field(table, name, name.location, table.name) for name in names}
    return FirstAvailable(sources=[count, zero], dtype=Type.INT, location=location), {
        name: nodes.LookupField(lookup=lookup, field=field, dtype=field.dtype, location=name.location)
        for name, field in fields.items()
    }
