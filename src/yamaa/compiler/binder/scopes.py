"""The interface through which the expression binder resolves names and row-dependent operations."""

from functools import cached_property

from msgspec import Struct

from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.records import Aggregate, Odm, Source
from yamaa.compiler.syntax.node import Expr, Identifier
from yamaa.compiler.syntax.operators import ReducerCall
from yamaa.diagnostics import Condition, Error, SourceLocation


class Scope(Struct, eq=False, dict=True):
    """The rows on which an expression is evaluated. A subclass defines what those rows can read."""

    context: BindContext

    @cached_property
    def namespace(self) -> str:
        """Identifies this scope in `BindContext.bind_once`, because a lookup selects once for each scope."""
        return f"scope {next(self.context.scope_ids)}"

    def resolve_identifier(self, name: Identifier) -> Expr:
        if not name.qualifier:
            return self.resolve_unqualified(name.name, name.location)
        return self.resolve_source(Source(variable=name, location=name.location))

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        raise NotImplementedError

    def resolve_source(self, source: Source) -> Expr:
        raise NotImplementedError

    def bind_aggregate(self, node: Aggregate) -> Expr:
        message = "`aggregate` is not allowed in this clause"
        hint = "Move it to a column's `derivation`, or to a template that has `group_by`."
        raise Error(node.make_diagnostic(Condition.INVALID_AGGREGATE_CONTEXT, message, hint=hint))

    def bind_reducer(self, node: ReducerCall) -> Expr:
        raise Error(
            node.make_diagnostic(Condition.NESTED_REDUCTION, f"{node.function} cannot be nested in another reducer")
        )

    def bind_odm_item(self, node: Odm) -> Expr:
        raise Error(
            node.make_diagnostic(Condition.INVALID_ODM_CONTEXT, "`odm` is allowed only in the derivation of a column")
        )

    def bind_window(self, node: Operation) -> Operation:
        """Adapt a bound window function to this scope."""
        return node
