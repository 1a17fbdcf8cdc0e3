"""Selects the strategy of a join when its rows are known."""

from yamaa.compiler.passes.join_strategy import choose_join_strategy
from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext
from yamaa.engine.vectors.batch import Batch


def select_strategy(condition: nodes.JoinCondition, left: EvaluationContext, right: Batch) -> nodes.JoinStrategy:
    """Return the planned strategy, or its fallback if one of its trials fails on any row, selected or not."""
    key = condition, bool(left.batch.group_rows)
    strategy = left.execution.plan.join_strategies.get(key) or choose_join_strategy(*key)  # Analysis adds conditions.
    if not strategy.fallback:
        return strategy
    execution = left.execution.with_new_log()
    EvaluationContext(left.batch.copy(), execution).evaluate_all(strategy.left_trials)
    EvaluationContext(right.copy(), execution).evaluate_all(strategy.right_trials)
    return strategy.fallback if execution.log.errors else strategy
