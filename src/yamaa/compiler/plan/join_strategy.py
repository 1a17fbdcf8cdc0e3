"""How the engine executes a join condition."""

from typing import NamedTuple

from msgspec import Struct, field

from yamaa.compiler.plan.base import NamedExpr
from yamaa.compiler.plan.expressions import OuterReference
from yamaa.compiler.syntax.node import Expr
from yamaa.compiler.syntax.operators import Comparison, IsMissing, LogicalExpr, Not
from yamaa.types import Type


class JoinTerm(NamedTuple):
    """`right operator left`, where `right` reads the joined relation and `left` reads the current row."""

    right: Expr
    operator: str
    left: Expr
    accepts_missing: bool = False
    """Whether a missing `right` satisfies the term: for `=` with a missing `left`, and otherwise with a present one."""

    def to_pair_predicate(self) -> Expr:
        """Return the term as a predicate on pairs of a left row and a right record."""
        location = self.left.location
        left = OuterReference(value=self.left, dtype=self.left.dtype, location=location)
        comparison = Comparison(operator=self.operator, left=self.right, right=left, dtype=Type.BOOL, location=location)
        if not self.accepts_missing:
            return comparison
        right_test, left_test = (
            IsMissing(operand=side, dtype=Type.BOOL, location=location) for side in (self.right, left)
        )
        tests: list[Expr] = [
            right_test,
            left_test if self.operator == "=" else Not(operand=left_test, dtype=Type.BOOL, location=location),
        ]
        both = LogicalExpr(operator="AND", operands=tests, dtype=Type.BOOL, location=location)
        return both.replace(operator="OR", operands=[comparison, both])


class JoinStrategy(Struct):
    """A join condition, split into the terms that an index answers and the filters that are evaluated."""

    key: list[JoinTerm] = field(default_factory=list)
    """The equality terms."""
    right_steps: list[NamedExpr] = field(default_factory=list)
    """The derivations that are evaluated once on each record whose key matches."""
    pair_steps: list[NamedExpr] = field(default_factory=list)
    """The derivations that are evaluated on each pair."""
    bounds: list[JoinTerm] = field(default_factory=list)
    """The terms that binary search answers: at most one lower bound and one upper bound."""
    right_filters: list[Expr] = field(default_factory=list)
    """The predicates that read only the joined relation."""
    pair_filters: list[Expr] = field(default_factory=list)
    """The predicates on pairs. Each is evaluated on the pairs that pass those before it."""
    deferred_left_values: list[Expr] = field(default_factory=list)
    """The left side of each key or range term that became a pair filter."""
    per_row: bool = False
    """Whether two rows with equal keys and bounds can still have different results."""
    left_trials: list[Expr] = field(default_factory=list)
    """The arithmetic on the left row that was moved out of the filter, on the assumption that it never fails."""
    right_trials: list[Expr] = field(default_factory=list)
    """The same for the joined relation."""
    fallback: JoinStrategy | None = None
    """The strategy to use if a trial fails on any row. It evaluates the filter as written, on all pairs."""
