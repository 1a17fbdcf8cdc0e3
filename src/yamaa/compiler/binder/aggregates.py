"""Binds `aggregate` and `odm`, which reduce a set of records to one value for each row."""

from collections.abc import Callable, Iterator

from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.context import ODM_HIERARCHY
from yamaa.compiler.binder.expressions import (
    bind_derivation,
    bind_expression,
    bind_filter,
    bind_order,
    reject_fields,
    require_bound,
)
from yamaa.compiler.binder.intermediates import bind_relation
from yamaa.compiler.binder.joins import SOURCE_SELECTION_FIELDS, RelationScope, SourceScope, bind_key, bind_range
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.records import Aggregate, Odm, Source
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, ErrorExpr, Expr, Identifier, Node
from yamaa.compiler.syntax.operators import REDUCERS, In, LogicalExpr, ReducerCall
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation
from yamaa.types import Type

_INVALID_CONTEXT = Condition.INVALID_AGGREGATE_CONTEXT
_ARGUMENT_TYPES = {"COUNT": None, "ONLY": None, "STR_JOIN": None, "MIN": Type.ANY, "MAX": Type.ANY}
"""For the reducers that accept more than numbers. None also accepts a union type."""
_QUANTILES = {"MEDIAN": 0.5, "Q1": 0.25, "Q3": 0.75}


def bind_column_aggregate(node: Aggregate, scope: SourceScope) -> Expr:
    """Bind an aggregate over the matching records of a relation, or over a partition of the output rows."""
    if qualifier := find_source_relation(node, scope):
        return _bind_join_aggregate(node, qualifier, scope)
    reject_fields(node, ("key", "match_missing", "between"), "in an aggregate over an input", _INVALID_CONTEXT)
    if not node.group_by:
        message = "an aggregate over the output rows requires `group_by`"
        hint = "Add `group_by`, or qualify the names, as in SUM(EX.EXDOSE), to reduce an input."
        raise Error(node.make_diagnostic(_INVALID_CONTEXT, message, hint=hint))
    for name in node.group_by:
        if isinstance(name, Identifier) and name.qualifier:
            message = f"`group_by` of an aggregate over the output rows lists columns, but {name} is a field"
            raise Error(name.make_diagnostic(_INVALID_CONTEXT, message))
    group_by = [bind_expression(name, scope, Type.ANY, "`group_by`") for name in node.group_by]
    if _reads_qualifier(node.filter, scope.context.spec.domain):
        return _bind_correlated_partition(node, group_by, scope)
    records = nodes.WindowPartition(group_by=group_by, filter=bind_filter(node.filter, scope), location=node.location)
    return bind_reduction(node, records, scope, node.group_by, scope.resolve_identifier)


def _bind_correlated_partition(node: Aggregate, group_by: list[Expr], scope: SourceScope) -> Expr:
    """Bind an aggregate over the output rows whose `filter` reads the current row, as a join of the rows with SELF.

    Both sides read columns and not fields, so that they are scheduled first, windows included.
    """
    other_rows = _OtherRowScope(scope.context, scope)
    records = nodes.JoinCondition(
        relation=nodes.SelfReference(name="SELF", columns={}, location=node.location),
        key=[nodes.EquiJoinKey(right=term.replace(), left=term, location=term.location) for term in group_by],
        filter=bind_filter(node.filter, other_rows),
        correlated=True,
        missing_matches=True,
        location=node.location,
    )
    return bind_reduction(node, records, other_rows, node.group_by or [], scope.resolve_identifier)


def _reads_qualifier(root: Node | None, qualifier: str) -> bool:
    return bool(root and any(name.qualifier == qualifier for name in _find_identifiers(root)))


def bind_group_aggregate(node: Aggregate, scope: Scope, driver: nodes.Relation, group_by: list[Expr]) -> Expr:
    """Bind an aggregate over the records of a grouped template's row."""
    reject_fields(node, ("derivations",), "in a column's aggregate", Condition.INVALID_DERIVE_STEP)
    reject_fields(node, ("key", "match_missing", "between", "group_by"), "in a column's aggregate", _INVALID_CONTEXT)
    find_source_relation(node, scope)
    for name in _find_identifiers(node.expr):
        if name.qualifier != driver.name:
            message = f"this template can reduce only fields of {driver.name}, not {name}"
            raise Error(name.make_diagnostic(_INVALID_CONTEXT, message))
    record_scope = RelationScope(scope.context, driver, driver.name)
    records = nodes.GroupRows(filter=bind_filter(node.filter, record_scope), location=node.location)
    return bind_reduction(node, records, record_scope, group_by, scope.resolve_identifier)


def bind_odm(node: Odm, scope: Scope, template: nodes.RowTemplatePlan, *, is_merged: bool) -> Expr:
    """Bind a read of an item among the row's merged records or, without `is_merged`, those of its item group."""
    name, _, item = node.item.partition(".")
    driver, location = template.driver, node.location
    if not item or name not in scope.context.spec.input:
        message = f"`item` must be the name of an input, a dot and an ItemOID, but is {node.item}"
        raise Error(
            node.make_diagnostic(Condition.UNKNOWN_FIELD if item else Condition.PATTERN_MISMATCH, message, "item")
        )
    if driver.name != name:
        message = f"`item` reads {name}, but these rows are built from {driver.name}"
        raise Error(node.make_diagnostic(Condition.INVALID_ODM_CONTEXT, message, "item"))
    record_scope = RelationScope(scope.context, driver, name)
    selectors = {"ItemOID": [item], "StudyEventOID": node.event, "FormOID": node.form, "ItemGroupOID": node.item_group}
    conjuncts: list[Expr] = [
        In(
            operand=Identifier(qualifier=name, name=field, location=location),
            items=[Constant(value=oid, location=location) for oid in oids] or [Constant(value=None, location=location)],
            location=location,
        )
        for field, oids in selectors.items()
        if oids is not None
    ]
    conjunction = LogicalExpr(operator="AND", operands=[*conjuncts, *filter(None, [node.filter])], location=location)
    predicate = bind_filter(conjunction, record_scope)
    records: nodes.RecordSet = nodes.GroupRows(filter=predicate, location=location)
    if not is_merged:
        key_names = [field.name for field in template.group_by] or ODM_HIERARCHY
        fields = [record_scope.resolve_field(field, location) for field in ODM_HIERARCHY if field in key_names]
        key = [nodes.EquiJoinKey(right=field, left=field, location=location) for field in fields]
        records = nodes.JoinCondition(
            relation=driver, key=key, filter=predicate, missing_matches=True, location=location
        )
    value = nodes.AggregateCall(
        function="ONLY",
        argument=record_scope.resolve_field("Value", location),
        records=records,
        ambiguity_condition=Condition.ODM_NOT_UNIQUE,
        dtype=Type.STR,
        location=location,
    )
    return nodes.LoweredOperation(value=value, written=node, dtype=Type.STR, location=location)


def _find_identifiers(*roots: Node) -> list[Identifier]:
    return [node for root in roots for node in root.walk() if isinstance(node, Identifier)]


def find_source_relation(node: Aggregate, scope: Scope) -> LocatedStr | None:
    """Return the name of the one relation that the aggregate reads, or None if it reads output columns."""
    if isinstance(node.expr, ErrorExpr):
        raise Error(*node.expr.diagnostics)
    if errors := list(_validate_field_pairs(node)):
        raise Error(*errors)
    in_expr = [name for name in _find_identifiers(node.expr) if name.qualifier or name.name not in node.derivations]
    in_derivations = [
        name
        for name in _find_identifiers(*node.derivations.values())
        if name.qualifier and name.qualifier not in scope.context.lookups
    ]
    by_qualifier = {name.qualifier: name for name in (*in_expr, *in_derivations)}
    if node.derivations and node.filter and not by_qualifier:
        in_filter = _find_identifiers(node.filter)
        by_qualifier = {
            each.qualifier: each for each in in_filter if each.qualifier not in ("", scope.context.spec.domain)
        }
    if node.derivations and (unqualified := by_qualifier.get("")):
        message = f"`derivations` does not define {unqualified}"
        hint = "In an aggregate with `derivations`, an unqualified name refers to one of them."
        raise Error(unqualified.make_diagnostic(Condition.UNKNOWN_DERIVE_VARIABLE, message, hint=hint))
    if len(by_qualifier) > 1:
        sources = " and ".join(sorted(qualifier or "the output's columns" for qualifier in by_qualifier))
        condition = Condition.INVALID_DERIVE_STEP if node.derivations else Condition.MIXED_RELATIONS
        raise Error(node.make_diagnostic(condition, f"one aggregate cannot read both {sources}", "expr"))
    qualifier, reader = next(iter(by_qualifier.items()), ("", node))
    if node.derivations and not qualifier:
        message = "`derivations` must read a field of an input"
        raise Error(node.make_diagnostic(Condition.INVALID_DERIVE_STEP, message, "derivations"))
    return LocatedStr.from_text(qualifier, reader.location) if qualifier else None


def _validate_field_pairs(node: Aggregate) -> Iterator[Diagnostic]:
    functions = {child.function for child in node.expr.walk() if isinstance(child, ReducerCall)}
    for function, fields in (("STR_JOIN", ("order_by", "separator")), ("QUANTILE", ("quantile",))):
        for name in fields:
            is_set = getattr(node, name) not in (None, [])
            if is_set != (function in functions):
                message = f"`{name}` requires {function} in `expr`" if is_set else f"{function} requires `{name}`"
                yield node.make_diagnostic(Condition.UNPAIRED_FIELDS, message, name)
    call = node.expr if isinstance(node.expr, ReducerCall) else None
    if node.distinct and not (call and call.function in ("COUNT", "STR_JOIN") and not _is_star(call.argument)):
        message = "`distinct` requires `expr` to be a single COUNT or STR_JOIN of a value"
        yield node.make_diagnostic(Condition.UNPAIRED_FIELDS, message, "distinct")
    if node.quantile is not None and not 0 <= node.quantile <= 1:
        message = f"`quantile` must be from 0 to 1, but is {node.quantile}"
        yield node.make_diagnostic(Condition.INVALID_FIELD_TYPE, message, "quantile")


def _is_star(argument: Expr) -> bool:
    return isinstance(argument, Identifier) and argument.name == "*"


def _bind_join_aggregate(node: Aggregate, qualifier: LocatedStr, scope: SourceScope) -> Expr:
    context = scope.context
    relation = bind_relation(qualifier, context, lookup_condition=Condition.UNKNOWN_FIELD)
    input_key = relation.declared.key if isinstance(relation, nodes.Scan) else None
    if (key := input_key if node.key is None else node.key) is None:
        message = f"an aggregate over {qualifier} requires `key` to match its records with a row"
        hint = f"Give the aggregate a `key`, or declare one on the input {qualifier}."
        raise Error(node.make_diagnostic(Condition.NO_APPLICABLE_KEYS, message, hint=hint))
    for name in node.group_by or []:
        if not (isinstance(name, Identifier) and name.qualifier == qualifier and name.name in key):
            message = f"`group_by` can list only fields of the key, written {qualifier}.FIELD"
            raise Error(name.make_diagnostic(_INVALID_CONTEXT, message))
    right = RelationScope(context, relation, qualifier)
    with context.enter_clause(Clause.INPUT_KEY if node.key is None else Clause.AGGREGATE):
        key_terms = bind_key(key, right, scope, node.get_field_location("key"))
    match_missing = node.match_missing
    if match_missing is None and node.key is None and isinstance(relation, nodes.Scan):
        match_missing = relation.declared.match_missing
    key_match = nodes.JoinCondition(
        relation=relation, key=key_terms, missing_matches=match_missing, location=node.location
    )
    projection = nodes.Project(name="aggregate", input=relation, location=node.location)
    argument_scope = _AggregateArgumentScope(context, relation, qualifier, row_scope=scope, projection=projection)
    with context.enter_clause(Clause.AGGREGATE_DERIVATION):
        for field, written in node.derivations.items():
            value = bind_derivation(written, argument_scope)
            projection.steps[field] = nodes.NamedExpr(
                name=str(field), key=f"{qualifier}:{field}", value=value, location=field.location
            )
    between = bind_range(node.between, argument_scope, scope)
    filter_scope = argument_scope if node.derivations else right
    filter_scope.outer = scope if _reads_qualifier(node.filter, context.spec.domain) else None
    match = key_match.replace(between=between, filter=bind_filter(node.filter, filter_scope))
    filter_scope.outer = None
    narrowing = [child for root in (match.between, match.filter) if root for child in root.walk()]
    if any(isinstance(child, nodes.FieldRef) and child.relation is projection for child in narrowing):
        match.steps = list(projection.steps.values())
    else:
        match.derivations = list(projection.steps.values())

    def resolve_grouped(name: Identifier) -> Expr:
        field = right.resolve_field(name.name, name.location)
        return nodes.AggregateCall(
            function="FIRST", argument=field, records=key_match, dtype=field.dtype, location=name.location
        )

    value = bind_reduction(node, match, argument_scope, node.group_by or [], resolve_grouped)
    match.correlated = argument_scope.correlated or right.correlated
    return value


def bind_reduction(
    node: Aggregate,
    records: nodes.RecordSet,
    argument_scope: Scope,
    group_by: list[Expr],
    resolve_grouped: Callable[[Identifier], Expr],
) -> Expr:
    grouped_names = {str(name) for name in group_by}
    scope = _AggregateResultScope(argument_scope.context, node, records, argument_scope, grouped_names, resolve_grouped)
    value = require_bound(bind_expression(node.expr, scope))
    return nodes.LoweredOperation(value=value, written=node, dtype=value.dtype, location=node.location)


class _OtherRowScope(Scope):
    """The output rows that the current row aggregates. `DOMAIN.COLUMN` reads the current row."""

    current: SourceScope

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        return self.current.resolve_unqualified(name, location)

    def resolve_source(self, source: Source) -> Expr:
        name, domain = source.variable, self.context.spec.domain
        reject_fields(source, SOURCE_SELECTION_FIELDS, "with a field of an input")
        if not isinstance(name, Identifier) or not name.qualifier:
            return require_bound(bind_expression(name, self))
        if name.qualifier != domain:
            message = f"an aggregate whose `filter` reads {domain} can read only columns, but {name} is a field"
            hint = f"Declare a column with `derivation: {name}`, and read that column."
            raise Error(name.make_diagnostic(_INVALID_CONTEXT, message, hint=hint))
        value = self.resolve_unqualified(name.name, name.location)
        return nodes.OuterReference(value=value, dtype=value.dtype, location=name.location)

    def bind_window(self, node: Operation) -> Operation:
        message = "an aggregate whose `filter` reads the current row cannot contain a window function"
        raise Error(node.make_diagnostic(_INVALID_CONTEXT, message, hint="Declare the window as a column."))


class _AggregateResultScope(Scope):
    """The part of an aggregate's `expr` that is outside its reducers."""

    aggregate: Aggregate
    records: nodes.RecordSet
    argument_scope: Scope
    grouped_names: set[str]
    resolve_grouped: Callable[[Identifier], Expr]

    def resolve_identifier(self, name: Identifier) -> Expr:
        if str(name) not in self.grouped_names:
            message = f"{name} is outside a reducer and not in `group_by`"
            hint = f"Put it inside a reducer, such as ONLY({name}), or list it in `group_by`."
            raise Error(name.make_diagnostic(Condition.AGGREGATE_IDENTIFIER_NOT_GROUPED, message, hint=hint))
        return self.resolve_grouped(name)

    def bind_reducer(self, node: ReducerCall) -> Expr:
        function, aggregate, is_count = node.function, self.aggregate, node.function == "COUNT"
        argument = Constant(value=1, location=node.location) if is_count and _is_star(node.argument) else node.argument
        expected_type = Type.ANY if is_count and aggregate.distinct else _ARGUMENT_TYPES.get(function, Type.NUMBER)
        argument = require_bound(bind_expression(argument, self.argument_scope, expected_type, function))
        return nodes.AggregateCall(
            function=function,
            argument=argument,
            records=self.records,
            distinct=aggregate.distinct,
            order_by=bind_order(aggregate.order_by, self.argument_scope) if function == "STR_JOIN" else [],
            separator=aggregate.separator or "",
            quantile=aggregate.quantile if function == "QUANTILE" else _QUANTILES.get(function),
            dtype=REDUCERS[function] or argument.dtype,
            location=node.location,
        )


class _AggregateArgumentScope(RelationScope, kw_only=True):
    """The records of an aggregate, with its derivations. A lookup here selects for the row, not for the record."""

    row_scope: SourceScope
    projection: nodes.Project

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        if name in self.projection.steps and (field := self.projection.resolve_field(name, location)):
            return field
        is_in_derivation = Clause.AGGREGATE_DERIVATION in self.context.clause
        condition = Condition.UNKNOWN_DERIVE_VARIABLE if is_in_derivation else Condition.UNKNOWN_FIELD
        hint = f"Write {self.qualifier}.{name} for a field. A column cannot be read here."
        raise Error(Diagnostic(condition, f"{name} is not an earlier entry of `derivations`", location, hint))

    def resolve_bound(self, name: LocatedStr) -> Expr:
        if name in self.projection.steps:
            return self.resolve_unqualified(name, name.location)
        return super().resolve_bound(name)

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        if name.qualifier in self.context.intermediates and Clause.AGGREGATE_DERIVATION in self.context.clause:
            return self.make_outer_reference(self.row_scope.resolve_external(source, name))
        return super().resolve_external(source, name)

    def bind_aggregate(self, node: Aggregate) -> Expr:
        message = "the `derivations` of an aggregate cannot contain another aggregate"
        raise Error(node.make_diagnostic(Condition.INVALID_DERIVE_STEP, message))

    def bind_window(self, node: Operation) -> Operation:
        message = "the `derivations` of an aggregate cannot contain a window function"
        raise Error(node.make_diagnostic(Condition.INVALID_DERIVE_STEP, message))
