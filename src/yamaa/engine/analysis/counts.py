"""The `missing_count` guard: a count of no records is missing, so a comparison with it is never true."""

__lazy_modules__ = ["yamaa.engine.analysis.decisions"]

from collections.abc import Iterator

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.ops.choice import FirstAvailable, Flag
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.decisions import find_decided_rows, get_predicate_site
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.log import RowError
from yamaa.types import Type

_MAX_INLINED_NODES = 50
"""The limit on the nodes that are searched for a count in one operand, through the columns that it reads."""


def detect_missing_counts(site: EvaluationSite) -> Iterator[RowError]:
    node = site.node
    if not isinstance(node, operators.Comparison | operators.Between | operators.In) or site.is_in_check:
        return
    rewriter = _CountRewriter(site.execution.plan)
    filled = node.replace(**{name: rewriter.fill_field(getattr(node, name)) for name in _OPERAND_FIELDS[type(node)]})
    if not rewriter.counts or _handles_missing(site):
        return
    counts = site.evaluate_operands(*rewriter.counts) or []
    if all(each.is_complete for each in counts) or not (alternative := site.evaluate_operands(filled)):
        return
    columns = dict(zip(map(format_expression, rewriter.counts), counts, strict=True))
    name = next(iter(columns)).replace("the value", "...")
    hint = f"To count no records as 0, write COALESCE({name}, 0). To exclude these rows, add AND {name} IS NOT NULL."
    message = "a count of no records is missing and not 0, which decides this comparison"
    mask = find_decided_rows(site, alternative[0].series)
    yield from site.report_warning(mask, Condition.MISSING_COUNT, message, columns, hint)


_OPERAND_FIELDS = {
    operators.Comparison: ("left", "right"),
    operators.Between: ("operand", "lower", "upper"),
    operators.In: ("operand", "items"),
}


def _handles_missing(site: EvaluationSite) -> bool:
    """Return whether the rule tests a count with IS NULL, or is a `flag` with a third value for an unknown result."""
    match get_predicate_site(site).parent:
        case Flag(missing=Constant(value=value), false_value=false) if value not in (None, false and false.value):
            return True
    rewriter = _CountRewriter(site.execution.plan)
    rewriter.fill_field([node.operand for node in site.root.walk() if isinstance(node, operators.IsMissing)])
    return bool(rewriter.counts)


class _CountRewriter:
    """Rewrites an operand so that each count in it is 0 where it is missing."""

    def __init__(self, plan: nodes.LogicalPlan) -> None:
        self._plan, self._budget = plan, 0
        self.counts: list[Expr] = []

    def fill_field(self, field: Expr | list[Expr]) -> object:
        if isinstance(field, list):
            return [self.fill_field(each) for each in field]
        self._budget = _MAX_INLINED_NODES
        return self._fill_counts(field)

    def _fill_counts(self, value: Expr) -> Expr:
        self._budget -= 1
        if self._budget < 0 or value.dtype not in (Type.INT, Type.FLOAT):
            return value
        if self._is_count(value):
            self.counts.append(value)
            zero = Constant(value=0 if value.dtype is Type.INT else 0.0, dtype=value.dtype, location=value.location)
            return FirstAvailable(sources=[value, zero], dtype=value.dtype, location=value.location)
        match value:
            case operators.Arithmetic():
                return value.replace(left=self._fill_counts(value.left), right=self._fill_counts(value.right))
            case nodes.Cast() | nodes.LoweredOperation():
                return value.replace(value=self._fill_counts(value.value))
            case nodes.ColumnRef() if len(derivations := self._get_derivations(value)) == 1:
                earlier_count, filled = len(self.counts), self._fill_counts(derivations[0])
                return filled if len(self.counts) > earlier_count else value
        return value

    def _is_count(self, value: Expr) -> bool:
        """A copy of a count is not one: `_fill_counts` inlines it."""
        values = self._get_derivations(value) if isinstance(value, nodes.ColumnRef) else [value]
        return bool(values) and all(map(_is_count_call, values))

    def _get_derivations(self, column: nodes.ColumnRef) -> list[Expr]:
        return [*{step.value: None for step in self._plan.get_derivations(column.name).values()}]


def _is_count_call(value: Expr) -> bool:
    while isinstance(value, nodes.Cast | nodes.LoweredOperation):
        value = value.value
    return isinstance(value, nodes.AggregateCall) and value.function == "COUNT"
