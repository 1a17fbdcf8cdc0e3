"""Binds a template with `dataset: SELF`, which builds its rows from those of the earlier templates."""

__lazy_modules__ = ["yamaa.compiler.binder.aggregates", "yamaa.compiler.binder.grids"]

from msgspec import field

from yamaa.compiler.binder.aggregates import bind_column_aggregate, bind_reduction, find_source_relation
from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.binder.expressions import bind_filter, bind_order, reject_fields
from yamaa.compiler.binder.grids import bind_grid
from yamaa.compiler.binder.inheritance import Inheritance
from yamaa.compiler.binder.intermediates import bind_relation
from yamaa.compiler.binder.joins import SOURCE_SELECTION_FIELDS, validate_selection
from yamaa.compiler.binder.row_scopes import RowScope
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.binder.typecheck import add_cast, require_type, unify_types
from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.model.ops.records import Aggregate, Odm, Source
from yamaa.compiler.model.spec import Grid, Pivot, RowTemplate
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr, Identifier
from yamaa.compiler.syntax.operators import Comparison, IsMissing, LogicalExpr, Not
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.types import Type


class _SourceRowScope(RowScope):
    """The rows of the earlier templates. An unqualified name, or `SELF.COLUMN`, is one of their columns."""

    source: nodes.FinishedRows

    def resolve_source_column(self, name: str, location: SourceLocation) -> nodes.FieldRef:
        with self.context.enter_clause(Clause.TEMPLATE_DERIVATION):
            self.require_column(name, location, [])
        self.source.columns[str(name)] = self.context.resolve_column(name, location).dtype
        return self.source.make_reference(name, location)

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        return self.resolve_self_column(name, location)

    def resolve_self_column(self, name: str, location: SourceLocation) -> Expr:
        return self.resolve_source_column(name, location)

    def resolve_local(self, source: Source, name: Identifier) -> Expr | None:
        if name.qualifier != "SELF":
            return None
        reject_fields(source, SOURCE_SELECTION_FIELDS, "with a field of an input")
        return self.resolve_self_column(name.name, name.location)

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        declared = self.context.spec.input.get(LocatedStr(name.qualifier))
        if declared and declared.key is None:
            message = f"{name} cannot be read here, because this template's rows come from SELF"
            hint = f"Declare a column with `derivation: {name}`, and read that column."
            raise Error(name.make_diagnostic(Condition.NO_APPLICABLE_KEYS, message, hint=hint))
        return super().resolve_external(source, name)

    def resolve_join_key(self, key: LocatedStr, read: Identifier) -> Expr:
        return self.resolve_unqualified(key, read.location)

    def bind_aggregate(self, node: Aggregate) -> Expr:
        return Scope.bind_aggregate(self, node)

    def bind_odm_item(self, node: Odm) -> Expr:
        return Scope.bind_odm_item(self, node)


class DerivedRowScope(_SourceRowScope):
    """The new rows. Each is a copy of one source row, or the summary of a group."""

    declared: RowTemplate
    inheritance: Inheritance | None
    """None in the first binding pass, which finds it."""
    source_scope: _SourceRowScope
    assigned: dict[str, Expr] = field(default_factory=dict)
    """The columns that the template's structure sets: those of `group_by`, and the visit of `locf`."""
    pivoted: dict[str, Expr] = field(default_factory=dict)

    def derives_column(self, column: str) -> bool:
        if column in self.declared.derivations or column in self.assigned or not self.inheritance:
            return True
        return column in self.inheritance.inherited_columns[self.declared]

    def bind_inherited_column(self, name: str, dtype: Type) -> Expr:
        """Bind a column that `derives_column` selects and `derivations` does not set."""
        location = self.declared.location
        if name in self.assigned:
            return add_cast(self.assigned[name], dtype, None)
        if self.declared.is_summary or not self.inheritance:
            return add_cast(Constant(value=None, location=location), dtype, None)
        return self.resolve_self_column(name, location)

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        return self.pivoted.get(name) or self.assigned.get(name) or self.resolve_self_column(name, location)

    def resolve_self_column(self, name: str, location: SourceLocation) -> Expr:
        column = self.resolve_source_column(name, location)
        if lookup := self.template.source_lookup:
            return nodes.LookupField(lookup=lookup, field=column, dtype=column.dtype, location=location)
        if self.declared.is_summary and name not in self.assigned:
            message = f"{name} is not in `group_by`, so it can differ within a group"
            hint = f"Add it to `group_by`, reduce it as in aggregate: MAX({name}), or choose a row with `keep`."
            raise Error(Diagnostic(Condition.UNGROUPED_DRIVER_FIELD, message, location, hint))
        return column

    def resolve_local(self, source: Source, name: Identifier) -> Expr | None:
        if name.qualifier == self.declared.for_each:
            return RowScope.resolve_local(self, source, name)
        return super().resolve_local(source, name)

    def bind_aggregate(self, node: Aggregate) -> Expr:
        if find_source_relation(node, self) not in (None, "SELF"):
            return bind_column_aggregate(node, self)
        if not self.declared.group_by or self.declared.locf or self.declared.for_each:
            return super().bind_aggregate(node)
        fields = ("key", "between", "group_by", "derivations")
        reject_fields(node, fields, "in a column's aggregate", Condition.INVALID_AGGREGATE_CONTEXT)
        records = nodes.GroupRows(filter=bind_filter(node.filter, self.source_scope), location=node.location)
        return bind_reduction(node, records, self.source_scope, self.declared.group_by, self.resolve_identifier)


def bind_derived_template(
    declared: RowTemplate, number: int, inheritance: Inheritance | None, context: BindContext
) -> tuple[DerivedRowScope, list[nodes.UnaryRelation]]:
    """Return the scope of the new rows, and the operators that turn the template's driver into them."""
    _validate_template(declared, context)
    source = nodes.FinishedRows(name="SELF", columns={}, template_count=number, location=declared.location)
    template = nodes.RowTemplatePlan(number, declared, source, root=source, finished_rows=source)
    source_scope = _SourceRowScope(context, template, set(), source)
    scope = DerivedRowScope(context, template, set(), source, declared, inheritance, source_scope)
    candidates: nodes.Relation = source
    with context.enter_clause(Clause.TEMPLATE_DERIVATION):
        if predicate := bind_filter(declared.filter, source_scope):
            candidates = nodes.Filter(name="SELF", input=source, predicate=predicate, location=predicate.location)
        group_by = [_bind_group_column(term, source_scope) for term in declared.group_by or []]
        order_by = bind_order(declared.order_by, source_scope)
    operators: list[nodes.UnaryRelation] = []
    if dataset := declared.for_each:
        driver = template.driver = bind_relation(dataset, context, is_driver=True)
        scope.assigned = {
            each.name: context.resolve_field(driver, each.name, each.location, dataset) for each in group_by
        }
    else:
        template.driver, scope.assigned = candidates, {column.name: column for column in group_by}
        operators += [nodes.Aggregate(input=source, group_by=group_by, location=declared.location)] * bool(group_by)
    if declared.keep or declared.locf or declared.for_each:
        sides = [unify_types([column, scope.assigned[column.name]]) for column in group_by]
        key = [nodes.EquiJoinKey(right=right, left=left, location=right.location) for right, left in sides]
        match = nodes.JoinCondition(relation=candidates, key=key, missing_matches=True, location=declared.location)
        template.source_lookup = nodes.Lookup(
            name="SELF",
            match=match,
            order_by=order_by,
            keep=declared.keep,
            ties=declared.ties,
            location=declared.location,
        )
    if declared.locf:
        operators += _bind_locf(declared.locf, scope)
    if declared.pivot:
        operators.append(_bind_pivot(declared.pivot, scope))
    return scope, operators


def _validate_template(declared: RowTemplate, context: BindContext) -> None:
    templates = context.spec.rows
    if declared is templates[0]:
        message = "the first template cannot have `dataset: SELF`, because no rows exist yet"
        raise Error(declared.make_diagnostic(Condition.PHASE_BOUNDARY, message, "dataset"))
    if later := next((each for each in templates[templates.index(declared) :] if not each.is_derived), None):
        message = f"the template {later.id} must come before {declared.id}, which has `dataset: SELF`"
        raise Error(later.make_diagnostic(Condition.PHASE_BOUNDARY, message, "id"))
    if declared.after and declared.after not in context.columns:
        message, hint = (
            f"{declared.after} is not a declared column",
            suggest_similar_name(declared.after, context.columns),
        )
        raise Error(declared.make_diagnostic(Condition.UNDECLARED_COLUMN, message, "after", hint))
    if declared.pivot:
        reject_fields(declared, ("order_by", "keep", "locf", "for_each"), "in a template without `pivot`")
    elif declared.locf:
        reject_fields(declared, ("keep", "for_each"), "in a template without `locf`")
    else:
        validate_selection(declared)
    grouped_field = next((name for name in ("keep", "pivot", "locf", "for_each") if getattr(declared, name)), None)
    if declared.group_by == [] or (grouped_field and not declared.group_by):
        message = f"`group_by` must list at least one column{f' for `{grouped_field}`' * bool(grouped_field)}"
        raise Error(declared.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, grouped_field or "group_by"))


def _bind_group_column(term: Expr, scope: _SourceRowScope) -> nodes.FieldRef:
    if not isinstance(term, Identifier) or term.qualifier not in ("", "SELF"):
        raise Error(term.make_diagnostic(Condition.UNKNOWN_FIELD, "`group_by` of this template can list only columns"))
    return scope.resolve_source_column(term.name, term.location)


def _bind_locf(grid: Grid, scope: DerivedRowScope) -> list[nodes.UnaryRelation]:
    """Pair each group with each visit, and keep the pairs whose last row up to that visit is from an earlier one."""
    context, lookup, location = scope.context, scope.template.source_lookup, grid.location
    assert lookup
    if not grid.field or grid.field in scope.assigned:
        message = "`locf` requires a `field` that is not in `group_by`: the column that orders the visits"
        raise Error(grid.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "field"))
    table = bind_relation(grid.dataset, context) if grid.dataset else None
    repeat, fields = bind_grid(grid, "SELF", scope.source, table, scope)
    for name, value in fields.items():
        scope.require_column(name, name.location, [])
        scope.assigned[name] = add_cast(value, context.resolve_column(name, name.location).dtype, None)
    visit, source_visit = scope.assigned[grid.field], scope.resolve_source_column(grid.field, grid.field.location)
    lookup.match.between = nodes.RangeCondition(value=visit, lower=source_visit, location=location)
    lookup.order_by, lookup.keep = [OrderTerm(variable=source_visit, location=location), *lookup.order_by], "last"
    last_visit = scope.resolve_self_column(grid.field, location)
    is_gap = Comparison(operator="<", left=last_visit, right=visit, dtype=Type.BOOL, location=location)
    return [repeat, nodes.Filter(input=repeat, predicate=is_gap, location=location)]


def _bind_pivot(pivot: Pivot, scope: DerivedRowScope) -> nodes.Filter:
    """Each listed name is the value of the group's one row with that name. Keep the groups that have them all."""
    location = pivot.location
    if not pivot.fields:
        message = "`fields` must list at least one name"
        raise Error(pivot.make_diagnostic(Condition.INVALID_FIELD_TYPE, message, "fields"))
    name = require_type(scope.resolve_source_column(pivot.name, pivot.name.location), Type.STR, "`name` of pivot")
    value = scope.resolve_source_column(pivot.value, pivot.value.location)
    for listed in pivot.fields:
        if listed in scope.pivoted or listed in scope.context.columns:
            message = f"{listed} is already listed in `fields`, or is a column"
            raise Error(Diagnostic(Condition.DUPLICATE_DERIVATION, message, listed.location))
        constant = Constant(value=str(listed), dtype=Type.STR, location=listed.location)
        has_name = Comparison(operator="=", left=name, right=constant, dtype=Type.BOOL, location=listed.location)
        records = nodes.GroupRows(filter=has_name, location=listed.location)
        call = nodes.AggregateCall(
            function="ONLY", argument=value, records=records, dtype=value.dtype, location=listed.location
        )
        written = Identifier(name=str(listed), location=listed.location)
        scope.pivoted[listed] = nodes.LoweredOperation(value=call, written=written, dtype=call.dtype, location=location)
    tests: list[Expr] = [
        Not(operand=IsMissing(operand=each, dtype=Type.BOOL, location=location), dtype=Type.BOOL, location=location)
        for each in scope.pivoted.values()
    ]
    is_complete = LogicalExpr(operator="AND", operands=tests, dtype=Type.BOOL, location=location)
    return nodes.Filter(input=scope.source, predicate=is_complete if tests[1:] else tests[0], location=location)
