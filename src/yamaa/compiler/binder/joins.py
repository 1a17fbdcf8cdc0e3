"""The scopes that can read fields, and the parts of a join condition: key and range."""

from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.expressions import (
    bind_constant,
    bind_expression,
    bind_fields,
    bind_filter,
    bind_order,
    reject_fields,
    require_bound,
)
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.binder.typecheck import unify_types
from yamaa.compiler.model.ops.base import Key, Operation, Range
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.model.spec import Intermediate, RowTemplate
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Expr, Identifier
from yamaa.compiler.syntax.operators import unite_types
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.types import Type

SOURCE_SELECTION_FIELDS = ("filter", "between", "order_by", "keep", "ties", "absent", "require_match")
"""The fields with which a `source` operation selects a record, or handles its absence."""


class SourceScope(Scope):
    """A scope in which `QUALIFIER.FIELD` reads the current record or joins another relation."""

    def resolve_source(self, source: Source) -> Expr:
        name = source.variable
        if isinstance(name, Identifier) and name.qualifier:
            validate_selection(source)
            return self.resolve_local(source, name) or self.resolve_external(source, name)
        reject_fields(source, SOURCE_SELECTION_FIELDS, "with a field of an input")
        return require_bound(bind_expression(name, self))

    def resolve_local(self, source: Source, name: Identifier) -> Expr | None:
        """Bind `source` if `name` is a field of the current record, and otherwise return None."""
        raise NotImplementedError

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        """Bind `source`, where `name` is a field of another relation."""
        raise NotImplementedError

    def resolve_join_key(self, key: LocatedStr, read: Identifier) -> Expr:
        """Return the value that the field `key` must equal when `read` joins an input implicitly."""
        with self.context.enter_clause(Clause.INPUT_KEY):
            return self.resolve_unqualified(key, key.location)

    def resolve_current_column(self, name: Identifier) -> Expr | None:
        """Bind `name`, which a lookup from this scope writes `DOMAIN.COLUMN`. None if the rows have no columns."""
        return None

    def resolve_current_field(self, name: str, location: SourceLocation) -> Expr | None:
        """Bind an unqualified name in the filter of a lookup from this scope. None if it does not read these rows."""
        return None

    def validate_self_reference(self, read: Identifier) -> None:
        """Raise if `read` looks up `SELF` before any template has run."""
        message = f"{read.qualifier} reads SELF, but no template has run at this point"
        raise Error(read.make_diagnostic(Condition.PHASE_BOUNDARY, message))


class RelationScope(SourceScope):
    """The records of `relation`, whose fields are written `qualifier.FIELD`."""

    relation: nodes.Relation
    qualifier: str
    outer: SourceScope | None = None
    """The left side of the join, whose current record can be read too."""
    allows_unqualified: bool = False
    correlated = False
    """Whether an expression has read `outer`."""

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        if self.allows_unqualified or self.qualifier == "SELF":
            return self.resolve_field(name, location)
        if value := self.outer and self.outer.resolve_current_field(name, location):
            return self.make_outer_reference(value)
        if name in self.relation.schema or name not in self.context.columns:
            hint = f"Write {self.qualifier}.{name} for a field, or '{name}' for text."
        elif self.outer:
            hint = f"Write {self.context.spec.domain}.{name} for the column of the current row."
        else:
            hint = "To compare a record with a column, use `key` or `between`."
        message = f"the unqualified name {name} is not defined on the records of {self.qualifier}"
        raise Error(Diagnostic(Condition.UNKNOWN_FIELD, message, location, hint))

    def resolve_field(self, name: str, location: SourceLocation) -> nodes.FieldRef:
        return self.context.resolve_field(self.relation, name, location, self.qualifier)

    def resolve_bound(self, name: LocatedStr) -> Expr:
        """Resolve `lower` or `upper` of `between`."""
        return self.resolve_field(name.removeprefix(f"{self.qualifier}."), name.location)

    def resolve_local(self, source: Source, name: Identifier) -> Expr | None:
        if name.qualifier == self.qualifier:
            return bind_local_read(source, self.resolve_field(name.name, name.location), self.relation, self)
        if not self.outer:
            return None
        if name.qualifier == self.context.spec.domain:
            reject_fields(source, SOURCE_SELECTION_FIELDS, "with a field of an input")
            value = self.outer.resolve_current_column(name)
        else:
            value = self.outer.resolve_local(source, name)
        return self.make_outer_reference(value) if value else None

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        hint = suggest_similar_name(name.qualifier, [self.qualifier])
        hint = hint or f"Only fields of {self.qualifier} can be read here."
        raise Error(name.make_diagnostic(Condition.UNKNOWN_FIELD, f"{name} is not in scope", hint=hint))

    def make_outer_reference(self, value: Expr) -> Expr:
        self.correlated = True
        return nodes.OuterReference(value=value, dtype=value.dtype, location=value.location)

    def bind_window(self, node: Operation) -> Operation:
        if self.outer and isinstance(node, WindowFunction):  # each left row has its own copy of the records
            row = self.make_outer_reference(nodes.RowIdentity(dtype=Type.INT, location=node.location))
            window = node.resolved_window
            return node.replace(window=window.replace(group_by=[row, *window.group_by]))
        return node


def bind_local_read(
    source: Source, field: nodes.FieldRef, relation: nodes.Relation, scope: Scope, *, is_merged: bool = False
) -> Expr:
    """Bind a read of `field` from the record that the current row was built from, or with `is_merged` its records."""
    reject_fields(source, ("between", "require_match"), "with a joined input")
    if not is_merged:
        reject_fields(source, ("order_by", "keep"), "where several records can be read, as in an intermediate")
    if not source.filter:
        reject_fields(source, ("absent",), "with a `filter` or a joined input")
        if not source.keep:
            return field
    absent = bind_constant(source.absent)
    assert isinstance(source.variable, Identifier)
    records = RelationScope(scope.context, relation, source.variable.qualifier)
    return nodes.GroupValue(
        field=field,
        records=nodes.GroupRows(filter=bind_filter(source.filter, records), location=source.location),
        order_by=bind_order(source.order_by, records),
        keep=source.keep,
        ties=source.ties,
        absent=absent,
        dtype=unite_types(field, absent),
        location=source.location,
    )


def bind_key(
    key: Key | str, right: RelationScope, left: SourceScope, location: SourceLocation, read: Identifier | None = None
) -> list[nodes.EquiJoinKey]:
    """Bind a join key, leaving out the terms with errors. For an implicit join, `read` is the field being read."""
    if not key or isinstance(key, str):
        message = f"the `key` of {right.qualifier} must list at least one field"
        raise Error(Diagnostic(Condition.INVALID_FIELD_TYPE, message, location))
    terms = []
    names: list[LocatedStr] = [*key]
    for name in names:
        with left.context.collect_errors():
            field = right.resolve_field(name, name.location)
            if isinstance(key, dict):
                value = require_bound(bind_expression(key[name], left))
            else:
                value = left.resolve_join_key(name, read) if read else left.resolve_unqualified(name, name.location)
            right_value, left_value = unify_types([field, value])
            terms.append(nodes.EquiJoinKey(right=right_value, left=left_value, location=name.location))
    return terms


def bind_range(between: Range | None, right: RelationScope, left: Scope) -> nodes.RangeCondition | None:
    """Bind `between`. After an error, record it and return None."""
    if between:
        with left.context.collect_errors(), left.context.enter_clause(Clause.RANGE):
            fields = [right.resolve_bound(name) for name in (between.lower, between.upper) if name]
            value, *bounds = unify_types(
                [bind_fields(between, left).value, *fields], Condition.INCOMPARABLE_RANGE_TYPES
            )
            lower, upper = bounds[0] if between.lower else None, bounds[-1] if between.upper else None
            return nodes.RangeCondition(
                value=value,
                lower=lower,
                upper=upper,
                closed=between.closed,
                missing_bound=between.missing_bound,
                location=between.location,
            )
    return None


def validate_selection(node: Source | Intermediate | RowTemplate) -> None:
    if bool(node.order_by) != bool(node.keep):
        present, absent = ("keep", "order_by") if node.keep else ("order_by", "keep")
        raise Error(node.make_diagnostic(Condition.UNPAIRED_FIELDS, f"`{present}` requires `{absent}`", present))
    if isinstance(node, RowTemplate):
        return
    if node.ties and not (node.keep or (isinstance(node, Intermediate) and node.nearest)):
        raise Error(node.make_diagnostic(Condition.UNPAIRED_FIELDS, "`ties` requires `keep` or `nearest`", "ties"))
    if node.absent and node.require_match:
        message = "`absent` cannot be combined with `require_match: true`"
        raise Error(
            node.make_diagnostic(Condition.CONFLICTING_ABSENCE_POLICY, message, "absent", "Remove one of them.")
        )
