"""Binds intermediates and implicit joins, as relations or as lookups.

The two are mutually recursive: a lookup reads a relation, and a relation's derivations can read lookups.
"""

__lazy_modules__ = ["yamaa.compiler.binder.grids", "yamaa.compiler.binder.pivot"]

from collections.abc import Sequence

from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.binder.expressions import (
    bind_constant,
    bind_derivation,
    bind_expression,
    bind_fields,
    bind_filter,
    bind_order,
    reject_fields,
)
from yamaa.compiler.binder.grids import bind_grid
from yamaa.compiler.binder.joins import (
    SOURCE_SELECTION_FIELDS,
    RelationScope,
    SourceScope,
    bind_key,
    bind_range,
    validate_selection,
)
from yamaa.compiler.binder.pivot import bind_pivot, select_pivot_field, validate_pivot
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.binder.typecheck import add_cast, get_ordinary_type, require_type, unify_types
from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.choice import Case, FirstAvailable, Function, Mapping
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.model.spec import Intermediate, Nearest, RecordExpansion, Repetition
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Expr, Identifier, Node
from yamaa.compiler.syntax.operators import unite_types
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.types import Type

_LOOKUP_FIELDS = ("between", "order_by", "keep", "ties", "nearest", "pivot", "absent", "require_match")
_JOINLESS_CLAUSES = Clause.INTERMEDIATE | Clause.RANGE | Clause.AGGREGATE | Clause.WINDOW | Clause.VERIFICATION
"""Where the language has no implicit join, so that a field of an input without `key` is `unknown_field`."""


def is_relation(declared: Intermediate) -> bool:
    """Whether `declared` is a table in its own right, and not a lookup that selects a record for each row."""
    is_lookup = any(getattr(declared, field) for field in ("key", *_LOOKUP_FIELDS)) or declared.dataset == "SELF"
    return declared.has_own_records or not is_lookup


def bind_relation(
    name: LocatedStr,
    context: BindContext,
    *,
    is_driver: bool = False,
    lookup_condition: Condition = Condition.INVALID_INTERMEDIATE_DRIVER,
    unknown_condition: Condition = Condition.UNKNOWN_FIELD,
) -> nodes.Relation:
    """Return the input or intermediate `name`. With `is_driver`, it supplies a template's rows or an `inner_join`."""
    if name in context.spec.input:
        return context.resolve_input(name)
    if not (declared := context.intermediates.get(name)):
        hint = suggest_similar_name(name, [*context.spec.input, *context.intermediates])
        raise Error(Diagnostic(unknown_condition, f"{name} is not an input or an intermediate", name.location, hint))
    if not is_relation(declared):
        message = f"{name} is a lookup, which selects one record for each row, so it cannot be used as a table"
        raise Error(Diagnostic(lookup_condition, message, name.location, "Use an intermediate without `key`."))
    expressions = [] if declared.has_own_records else [declared.filter, *declared.derivations.values()]
    if _is_correlated(declared, expressions, context):
        message = f"{name} reads the current row or another dataset, so it cannot be used as a table"
        hint = f"Read only fields of {declared.dataset} in {name}, and move the rest to the lookup that reads it."
        raise Error(Diagnostic(Condition.INVALID_INTERMEDIATE_DRIVER, message, name.location, hint))
    relation = context.bind_once(name, "relation", lambda: _bind_intermediate_relation(declared, context))
    if is_driver:
        _validate_driver_types(declared, relation)
    return relation


def bind_uncorrelated_records(declared: Intermediate, context: BindContext) -> nodes.Relation:
    """Return the intermediate's records after its derivations and filter, which must not read the current row."""
    if declared.has_own_records:
        return bind_relation(declared.id, context)
    for condition, field, expressions in (
        (Condition.CORRELATED_DERIVATION_WITH_UNIQUE_VERIFICATION, "derivations", [*declared.derivations.values()]),
        (Condition.CORRELATED_FILTER_WITH_UNIQUE_VERIFICATION, "filter", [declared.filter]),
    ):
        if _is_correlated(declared, expressions, context):
            message = f"{declared.id} cannot be verified, because its `{field}` depends on the current row"
            raise Error(declared.make_diagnostic(condition, message, "verifications"))
    return _bind_intermediate_relation(declared, context)


def _bind_intermediate_relation(declared: Intermediate, context: BindContext) -> nodes.Relation:
    """Dispatch on the kind of relation. Each kind has one function."""
    with context.enter_intermediate(declared):
        if declared.expand:
            return _bind_expansion(declared, declared.expand, context)
        if declared.repeat:
            return _bind_repeat(declared, declared.repeat, context)
        if declared.inner_join:
            return _bind_inner_join(declared, context)
        return _bind_filtered_projection(declared, context)


def _bind_filtered_projection(declared: Intermediate, context: BindContext) -> nodes.Relation:
    projection = _get_shared_projection(declared, context)
    if predicate := bind_filter(declared.filter, RelationScope(context, projection, declared.dataset)):
        return nodes.Filter(name=projection.name, input=projection, predicate=predicate, location=predicate.location)
    return projection


def _bind_inner_join(declared: Intermediate, context: BindContext) -> nodes.Relation:
    assert declared.inner_join
    reject_fields(declared, _LOOKUP_FIELDS, "in a lookup")
    if declared.dataset == declared.inner_join:
        message = f"`dataset` and `inner_join` are both {declared.dataset}"
        hint = "Declare the file as an input under a second name."
        raise Error(declared.make_diagnostic(Condition.DUPLICATE_IDENTIFIER, message, "inner_join", hint))
    if "SELF" in (declared.dataset, declared.inner_join):
        message = "SELF cannot be a side of `inner_join`"
        raise Error(declared.make_diagnostic(Condition.PROHIBITED_CONSTRUCT, message, "inner_join"))
    if declared.key is None or not declared.derivations:
        message = "`inner_join` requires `key` and `derivations`"
        raise Error(declared.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "id"))
    left = RelationScope(context, bind_relation(declared.dataset, context), declared.dataset, allows_unqualified=True)
    right_relation = bind_relation(declared.inner_join, context, is_driver=True)
    right = RelationScope(context, right_relation, declared.inner_join, outer=left)
    match = nodes.JoinCondition(
        relation=right_relation,
        key=bind_key(declared.key, right, left, declared.get_field_location("key")),
        filter=bind_filter(declared.filter, right),
        correlated=True,
        missing_matches=declared.match_missing,
        location=declared.location,
    )
    join = nodes.InnerJoin(name=str(declared.id), left=left.relation, match=match, location=declared.location)
    _bind_derivations(declared, join.steps, _InnerJoinScope(context, right_relation, right.qualifier, left, join=join))
    context.eager_relations.append(join)
    return join


def _bind_repeat(declared: Intermediate, written: Repetition, context: BindContext) -> nodes.Relation:
    reject_fields(
        declared, ("inner_join", "key", "match_missing", *_LOOKUP_FIELDS), "in an intermediate without `repeat`"
    )
    if declared.dataset == "SELF":
        message = "`repeat` cannot be combined with `dataset: SELF`"
        raise Error(declared.make_diagnostic(Condition.PROHIBITED_CONSTRUCT, message, "dataset"))
    if not declared.derivations:
        message = "`repeat` requires `derivations`"
        raise Error(declared.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "id"))
    if written.index in declared.derivations:
        message = f"`index` is {written.index}, which is also the name of a derivation"
        raise Error(written.make_diagnostic(Condition.DUPLICATE_DERIVATION, message, "index"))
    name, source = str(declared.id), bind_relation(declared.dataset, context)
    count = bind_expression(written.count, RelationScope(context, source, declared.dataset), Type.INT, "`count`")
    if isinstance(count, nodes.UnionExtract) and count.value.dtype:
        message = f"`count` expects int, but has type {count.value.dtype}"
        raise Error(written.make_diagnostic(Condition.INCOMPATIBLE_INPUT_TYPE, message, "count"))
    repeat = nodes.Repeat(name=name, input=source, count=count, index_name=written.index, location=written.location)
    projection = _make_projection(declared, repeat).replace(hides_input=True)
    scope = _RepeatScope(context, source, declared.dataset, repeat=repeat, projection=projection)
    if predicate := bind_filter(declared.filter, scope):
        projection.input = nodes.Filter(name=name, input=repeat, predicate=predicate, location=predicate.location)
    _bind_derivations(declared, projection.steps, scope)
    _validate_exposed_fields(declared, projection, context)
    context.eager_relations.append(projection)
    return projection


def _bind_expansion(declared: Intermediate, written: RecordExpansion, context: BindContext) -> nodes.Relation:
    reject_fields(declared, ("repeat", "inner_join", "key", *_LOOKUP_FIELDS), "in an intermediate without `expand`")
    if declared.dataset == "SELF":
        message = "`expand` cannot be combined with `dataset: SELF`"
        raise Error(declared.make_diagnostic(Condition.PROHIBITED_CONSTRUCT, message, "dataset"))
    name, source = str(declared.id), bind_relation(declared.dataset, context)
    taken = {*source.schema}
    for field in declared.field_names:
        if field in taken:
            raise Error(
                Diagnostic(Condition.DUPLICATE_DERIVATION, f"{name} already has a field {field}", field.location)
            )
        taken.add(field)
    scope = _DerivationScope(context, source, declared.dataset, allows_unqualified=True)
    if predicate := bind_filter(declared.filter, scope):
        source = nodes.Filter(name=name, input=source, predicate=predicate, location=predicate.location)
    table = bind_relation(written.dataset, context) if written.dataset else None
    repeat, fields = bind_grid(written, name, source, table, scope)
    projection = _make_projection(declared, repeat)
    for field, value in fields.items():
        step = nodes.NamedExpr(name=str(field), key=f"{name}.{field}", value=value, location=field.location)
        projection.steps[step.name] = step
    copies = _DerivationScope(context, projection, declared.dataset, allows_unqualified=True)
    _bind_derivations(declared, projection.steps, copies)
    _validate_exposed_fields(declared, projection, context)
    context.eager_relations.append(projection)
    return projection


def _validate_driver_types(declared: Intermediate, relation: nodes.Relation) -> None:
    """A driver's fields need a single type each. A lookup's fields may have union types."""
    for name, written in declared.derivations.items():
        field = relation.resolve_field(name, name.location)
        dtype = get_ordinary_type(field) if field else Type.NULL
        is_exposed = declared.columns is None or name in declared.columns
        is_mixed = dtype.is_union and dtype != Type.NUMBER and Type.UNKNOWN not in dtype
        if is_exposed and is_mixed and isinstance(written, Case | FirstAvailable):
            message = f"{name} has type {dtype}, but a field of a driver needs a single type"
            hint = "Write it as {type: ..., derivation: ...}."
            raise Error(Diagnostic(Condition.UNKNOWN_INTERMEDIATE_DRIVER_TYPE, message, name.location, hint))


def _get_shared_projection(declared: Intermediate, context: BindContext) -> nodes.Project:
    return context.bind_once(declared.id, "projection", lambda: _bind_projection(declared, context, None))


def _bind_projection(declared: Intermediate, context: BindContext, outer: SourceScope | None) -> nodes.Project:
    """Bind the intermediate's `dataset` and `derivations`. With `outer`, they can read the current row."""
    if declared.dataset == "SELF" and not context.spec.rows:
        raise Error(declared.make_diagnostic(Condition.UNKNOWN_FIELD, "`dataset: SELF` requires `rows`", "dataset"))
    if declared.dataset == declared.id:
        raise Error(declared.make_diagnostic(Condition.UNKNOWN_FIELD, f"{declared.id} is its own `dataset`", "dataset"))
    source = context.self_reference if declared.dataset == "SELF" else bind_relation(declared.dataset, context)
    for name in declared.derivations:
        if name in source.schema:
            message = f"{declared.dataset} already has a field {name}"
            raise Error(Diagnostic(Condition.DUPLICATE_DERIVATION, message, name.location))
    projection = _make_projection(declared, source)
    scope = _DerivationScope(context, projection, declared.dataset, outer, allows_unqualified=True)
    _bind_derivations(declared, projection.steps, scope)
    _validate_exposed_fields(declared, projection, context)
    return projection


def _make_projection(declared: Intermediate, source: nodes.Relation) -> nodes.Project:
    """Return the node for the intermediate's `derivations`, without its steps."""
    has_window = any(isinstance(node, WindowFunction) for each in declared.derivations.values() for node in each.walk())
    node_class = nodes.Window if has_window else nodes.Project
    return node_class(name=str(declared.id), input=source, location=declared.location)


def _validate_exposed_fields(declared: Intermediate, relation: nodes.Relation, context: BindContext) -> None:
    for name in declared.columns or []:
        with context.collect_errors():
            context.resolve_any_field(relation, name, name.location, declared.id)


def _bind_derivations(declared: Intermediate, steps: dict[str, nodes.NamedExpr], scope: Scope) -> None:
    """Add each derivation to `steps`, where `scope` resolves it for the derivations after it."""
    for name, written in declared.derivations.items():
        _validate_function_arguments(written, scope.context)
        value = bind_derivation(written, scope)
        if isinstance(value, Mapping) and (dtype := unite_types(*value.entries.values())) and dtype in Type.NUMBER:
            # There is no column type to cast to, so the handlers of a numeric dictionary take the dictionary's type.
            value = add_cast(value, Type.FLOAT if dtype.is_union else dtype, None)
        key = f"{declared.id}.{name}"
        steps[str(name)] = nodes.NamedExpr(name=str(name), key=key, value=value, location=name.location)


def _validate_function_arguments(written: Node, context: BindContext) -> None:
    """In an intermediate's derivation, an argument of a project function reads only a lookup that has a selection."""
    calls = (node for node in written.walk() if isinstance(node, Function))
    for argument in (each for call in calls for each in (call.args or {}).values()):
        if isinstance(argument, Identifier) and argument.qualifier in context.lookups:
            lookup = context.intermediates[argument.qualifier]
            if not (lookup.keep or lookup.nearest):
                message = f"the argument {argument} reads {lookup.id}, which has neither `keep` nor `nearest`"
                hint = f"Give {lookup.id} `order_by` and `keep`, or read {argument} in an earlier derivation."
                raise Error(argument.make_diagnostic(Condition.INVALID_DERIVE_STEP, message, hint=hint))


def _is_correlated(declared: Intermediate, expressions: Sequence[Node | None], context: BindContext) -> bool:
    """Whether any of the unbound `expressions` reads a column of the current row, or a field of its driver."""
    roots = filter(None, expressions)
    qualifiers = {node.qualifier for root in roots for node in root.walk() if isinstance(node, Identifier)}
    outer_names = {context.spec.domain, *context.spec.input, *context.intermediates} - context.lookups
    return bool(qualifiers & outer_names - {declared.dataset, declared.id})


def bind_lookup_read(source: Source, name: Identifier, scope: SourceScope) -> Expr:
    """Bind a read of `name` through a named lookup or an implicit join."""
    context, qualifier = scope.context, name.qualifier
    if intermediate := context.intermediates.get(qualifier):
        reject_fields(source, SOURCE_SELECTION_FIELDS, f"in the declaration of {qualifier}")
        lookup = bind_named_lookup(intermediate, name, scope)
        absent, require_match = intermediate.absent, intermediate.require_match
    elif declared := context.spec.input.get(LocatedStr(qualifier)):
        if source.filter or source.between or source.keep:
            lookup = _bind_implicit_join(source, name, scope)
        else:
            lookup = context.bind_once(qualifier, scope.namespace, lambda: _bind_implicit_join(source, name, scope))
        absent = source.absent
        require_match = source.require_match or (declared.require_match and not absent)
    else:
        hint = suggest_similar_name(qualifier, [*context.spec.input, *context.intermediates])
        if qualifier == context.spec.domain:
            hint = f"A column of this dataset is written {name.name}, without a qualifier."
        raise Error(
            name.make_diagnostic(Condition.UNKNOWN_FIELD, f"{qualifier} is not an input or an intermediate", hint=hint)
        )
    if lookup.pivot:
        field, lookup = lookup.pivot.value, select_pivot_field(lookup, name, scope)
    else:
        steps = {step.name: step for step in lookup.match.steps}
        relation = nodes.Project(name=lookup.name, input=lookup.match.relation, steps=steps, location=lookup.location)
        field = context.resolve_field(relation, name.name, name.location, lookup.name)
    absent = bind_constant(absent)
    return nodes.LookupField(
        lookup=lookup,
        field=field,
        absent=absent,
        require_match=require_match,
        dtype=unite_types(field, absent),
        location=source.location,
    )


def _bind_implicit_join(source: Source, name: Identifier, scope: SourceScope) -> nodes.Lookup:
    context = scope.context
    scan = context.resolve_input(LocatedStr.from_text(name.qualifier, name.location))
    if (key := scan.declared.key) is None:
        hint = f"Declare `key` on the input {scan.name}, or read it through an intermediate."
        for template in context.spec.rows:
            if (driver := context.intermediates.get(template.dataset or "")) and driver.dataset == scan.name:
                hint = f"The template {template.id} is driven by {driver.id}: read {driver.id}.{name.name} there."
        message = f"reading {name} requires a join, but the input {scan.name} has no `key`"
        condition = Condition.UNKNOWN_FIELD if context.clause & _JOINLESS_CLAUSES else Condition.NO_APPLICABLE_KEYS
        raise Error(name.make_diagnostic(condition, message, hint=hint))
    right = RelationScope(context, scan, scan.name)
    match = nodes.JoinCondition(
        relation=scan,
        key=bind_key(key, right, scope, scan.declared.get_field_location("key"), name),
        between=bind_range(source.between, right, scope),
        filter=bind_filter(source.filter, right),
        missing_matches=scan.declared.match_missing,
        location=source.location,
    )
    order_by = bind_order(source.order_by, right)
    return nodes.Lookup(
        name=scan.name, match=match, order_by=order_by, keep=source.keep, ties=source.ties, location=source.location
    )


def bind_named_lookup(declared: Intermediate, read: Identifier, scope: SourceScope) -> nodes.Lookup:
    """Return the lookup `declared` for the rows of `scope`. `read` is the field being read."""
    return scope.context.bind_once(declared.id, scope.namespace, lambda: _bind_lookup(declared, read, scope))


def _bind_lookup(declared: Intermediate, read: Identifier, scope: SourceScope) -> nodes.Lookup:
    context = scope.context
    is_dataset = any(each.dataset == declared.id and not is_relation(each) for each in context.spec.intermediates)
    if declared.has_own_records or (is_dataset and is_relation(declared)):
        message = f"{read} requires a lookup, but {declared.id} is a table"
        hint = f"Declare an intermediate with `dataset: {declared.id}` and a `key`."
        raise Error(read.make_diagnostic(Condition.NO_APPLICABLE_KEYS, message, hint=hint))
    if declared.key is None:
        message = f"{declared.id} requires `key` to be read as a lookup"
        raise Error(declared.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "id"))
    if declared.nearest:
        reject_fields(declared, ("order_by", "keep"), "in a lookup without `nearest`")
    validate_selection(declared)
    if declared.pivot:
        validate_pivot(declared, declared.pivot)
    if declared.dataset == "SELF":
        scope.validate_self_reference(read)
    with context.enter_intermediate(declared):
        per_row = _is_correlated(declared, [*declared.derivations.values()], context)
        projection = (
            _bind_projection(declared, context, scope) if per_row else _get_shared_projection(declared, context)
        )
        right = RelationScope(context, projection, declared.dataset, outer=scope)
        key_location = declared.get_field_location("key")
        match = nodes.JoinCondition(
            relation=projection.input if per_row or not projection.steps else projection,
            key=[] if declared.key == "none" else bind_key(declared.key, right, scope, key_location),
            between=bind_range(declared.between, right, scope),
            steps=[*projection.steps.values()] if per_row else [],
            filter=bind_filter(declared.filter, right),
            missing_matches=declared.match_missing,
            location=declared.location,
        )
        order_by = bind_order(declared.order_by, right)
        for term in order_by:
            if isinstance(term.variable, nodes.OuterReference):
                message = f"{term.variable.value} belongs to the current row, so it cannot order the records"
                raise Error(term.make_diagnostic(Condition.UNKNOWN_FIELD, message))
        nearest = _bind_asof_condition(declared.nearest, right, scope) if declared.nearest else None
    match.correlated = per_row or right.correlated
    return nodes.Lookup(
        name=declared.id,
        match=match,
        order_by=order_by,
        keep=declared.keep,
        ties=declared.ties,
        nearest=nearest,
        pivot=bind_pivot(declared.pivot, match, right) if declared.pivot else None,
        declared=declared,
        location=declared.location,
    )


def _bind_asof_condition(nearest: Nearest, right: RelationScope, left: Scope) -> nodes.AsofCondition:
    field = right.resolve_field(nearest.source, nearest.source.location)
    source = require_type(field, Type.TEMPORAL, "`source` of nearest")
    source, to = unify_types([source, bind_fields(nearest, left).to])
    has_known_type = len(source.dtype) == 1
    if has_known_type and nearest.unit not in (units := source.dtype.temporal.difference_units):
        message = f"`unit` must be one of {', '.join(units)} for a {source.dtype}, but is {nearest.unit}"
        raise Error(nearest.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "unit"))
    return nodes.AsofCondition(source=source, to=to, unit=nearest.unit, location=nearest.location)


class _DerivationScope(RelationScope):
    """An intermediate's derivations, which can run a named lookup for each record."""

    def resolve_current_field(self, name: str, location: SourceLocation) -> Expr:
        return self.resolve_field(name, location)

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        if name.qualifier in self.context.intermediates:
            return bind_lookup_read(source, name, self)
        return super().resolve_external(source, name)


class _RepeatScope(RelationScope, kw_only=True):
    """The repeated records, where an unqualified name is the index or an earlier derivation."""

    repeat: nodes.Repeat
    projection: nodes.Project

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        if name == self.repeat.index_name:
            return self.repeat.make_index_reference(location)
        return self.projection.resolve_field(name, location) or super().resolve_unqualified(name, location)


class _InnerJoinScope(RelationScope, kw_only=True):
    """An inner join's derivations, where an unqualified name is an earlier derivation."""

    join: nodes.InnerJoin

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        return self.context.resolve_any_field(self.join, name, location, self.join.name)

    def bind_window(self, node: Operation) -> Operation:
        return node
