"""Splits each join condition into equality terms, range bounds and filters."""

from collections.abc import Iterator
from copy import replace
from typing import Any

from msgspec import structs

from yamaa.compiler.model.ops.temporal import Shift
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.nodes import JoinStrategy, JoinTerm, has_outer_reference
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr, Node

_MIRRORED_OPERATORS = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_ARITHMETIC_CLASSES = (operators.UnaryArithmetic, operators.Arithmetic, operators.Call, Shift)


def choose_join_strategies(plan: nodes.LogicalPlan) -> None:
    """Whether rows merge several records can depend on the data, so each condition gets a strategy for both cases."""
    if not plan.is_executable:
        return
    plan_nodes = list(nodes.walk_plan(plan))
    correlated_orders = {
        node.match for node in plan_nodes if isinstance(node, nodes.Lookup) and has_outer_reference(*node.order_by)
    }
    for condition in (node for node in plan_nodes if isinstance(node, nodes.JoinCondition)):
        for is_grouped in (False, True):
            strategy = choose_join_strategy(condition, is_grouped, per_row=condition in correlated_orders)
            plan.join_strategies[condition, is_grouped] = strategy


def choose_join_strategy(condition: nodes.JoinCondition, is_grouped: bool, *, per_row: bool = False) -> JoinStrategy:
    """`is_grouped` says that a left row merges several records, so that reading one of its fields can fail."""
    strategy = JoinStrategy(per_row=per_row or has_outer_reference(*condition.steps, *condition.derivations))
    (strategy.pair_steps if condition.has_pair_steps else strategy.right_steps).extend(condition.steps)
    derived_keys = {step.key for step in condition.steps}
    has_window = any(map(nodes.has_window, condition.steps))
    for term in condition.key:
        is_derived = any(isinstance(node, nodes.FieldRef) and node.key in derived_keys for node in term.right.walk())
        equality = JoinTerm(term.right, "=", term.left, bool(condition.missing_matches))
        _add_term(strategy, equality, is_deferred=has_window or is_derived)
    if between := condition.between:
        for bound, operator in between.bounds:
            limit = JoinTerm(bound, operator, between.value, between.missing_bound == "open")
            _add_term(strategy, limit, is_deferred=bool(strategy.pair_steps))
    if not (predicate := condition.filter):
        return strategy
    if not condition.correlated and not strategy.bounds:
        strategy.right_filters.append(predicate)
    elif strategy.pair_steps or (is_grouped and _reads_fields(predicate)):
        _add_pair_filter(strategy, predicate)
    elif _can_reorder(predicate):
        _add_conjuncts(strategy, predicate)
    else:
        speculative = _make_speculative_strategy(strategy, predicate)
        _add_pair_filter(strategy, predicate)
        return speculative or strategy
    return strategy


def _make_speculative_strategy(strategy: JoinStrategy, predicate: Expr) -> JoinStrategy | None:
    """Return `strategy` with `predicate` split up, if all that can fail in it is arithmetic on one side of the join."""
    lists: dict[str, Any] = {
        name: [*value] for name, value in structs.asdict(strategy).items() if isinstance(value, list)
    }
    speculative = replace(strategy, **lists, fallback=strategy)
    for operand in _find_failing_operands(predicate):
        if not all(isinstance(node, _ARITHMETIC_CLASSES) or not _can_fail(node) for node in operand.walk()):
            return None
        if left := _to_left_value(operand):
            speculative.left_trials.append(left)
        elif has_outer_reference(operand) or strategy.right_steps:
            return None
        else:
            speculative.right_trials.append(operand)
    _add_conjuncts(speculative, predicate)
    return speculative


def _find_failing_operands(predicate: Node) -> Iterator[Expr]:
    if isinstance(predicate, operators.BooleanExpr) and not _can_fail(predicate):
        for operand in predicate.get_children():
            yield from _find_failing_operands(operand)
    elif isinstance(predicate, Expr) and not _can_reorder(predicate):
        yield predicate


def _reads_fields(predicate: Expr) -> bool:
    return any(isinstance(node, nodes.FieldRef) for node in predicate.walk())


def _can_reorder(predicate: Expr) -> bool:
    """Whether evaluating `predicate` on other pairs leaves the errors and the handler counts unchanged."""
    return not any(map(_can_fail, predicate.walk()))


def _can_fail(node: Node) -> bool:
    return isinstance(node, Expr) and bool(node.can_fail or node.handlers)


def _add_term(strategy: JoinStrategy, term: JoinTerm, *, is_deferred: bool = False) -> None:
    """`is_deferred` says that the term needs the correlated derivations, which exist only on pairs."""
    if is_deferred or any(bound.operator[0] == term.operator[0] for bound in strategy.bounds):
        _add_pair_filter(strategy, term.to_pair_predicate())
        if is_deferred:
            strategy.deferred_left_values.append(term.left)
    else:
        (strategy.key if term.operator == "=" else strategy.bounds).append(term)


def _add_conjuncts(strategy: JoinStrategy, predicate: Expr) -> None:
    if isinstance(predicate, operators.LogicalExpr) and predicate.operator == "AND":
        for conjunct in predicate.operands:
            _add_conjuncts(strategy, conjunct)
    elif not has_outer_reference(predicate):
        strategy.right_filters.append(predicate)
    elif isinstance(predicate, operators.Between) and _has_single_types(predicate):
        for operator, bound in (">=", predicate.lower), ("<=", predicate.upper):
            comparison = operators.Comparison(
                operator=operator, left=predicate.operand, right=bound, location=predicate.location
            )
            _add_conjuncts(strategy, comparison.replace(dtype=predicate.dtype))
    elif term := _to_join_term(predicate):
        _add_term(strategy, term)
    else:
        _add_pair_filter(strategy, predicate)


def _has_single_types(predicate: Expr) -> bool:
    return all(isinstance(operand, Expr) and len(operand.dtype) == 1 for operand in predicate.get_children())


def _to_left_value(value: Expr) -> Expr | None:
    """Return `value` as an expression on the left row, or None if it also reads the joined relation or only that."""
    return nodes.unwrap_outer_references(value, _ARITHMETIC_CLASSES) if has_outer_reference(value) else None


def _to_join_term(conjunct: Expr) -> JoinTerm | None:
    """Return `conjunct` as a term if it compares a value of the joined relation with one of the left row."""
    if isinstance(conjunct, operators.Comparison) and conjunct.operator in _MIRRORED_OPERATORS:
        for right, operator, left in (
            (conjunct.left, conjunct.operator, conjunct.right),
            (conjunct.right, _MIRRORED_OPERATORS[conjunct.operator], conjunct.left),
        ):
            is_comparable = isinstance(left, nodes.OuterReference) or _has_single_types(conjunct)
            if is_comparable and not has_outer_reference(right) and (value := _to_left_value(left)):
                return JoinTerm(right, operator, value)
    return None


def _add_pair_filter(strategy: JoinStrategy, predicate: Expr) -> None:
    strategy.pair_filters.append(predicate)
    strategy.per_row |= has_outer_reference(predicate)
