"""The table that maps each expression class to its evaluation rule."""

from collections.abc import Iterable, Iterator
from importlib import import_module

from yamaa.compiler.syntax.node import Expr
from yamaa.engine.context import EvaluationRule, EvaluationRules

_RULE_MODULES = {
    "model.ops.choice": ["choice"],
    "model.ops.numbers": ["numbers"],
    "model.ops.temporal": ["temporal", "date_text", "dtc", "durations"],
    "model.ops.text": ["text"],
    "model.ops.windows": ["windows"],
    "plan.base": ["references"],
    "plan.codelist_mapping": ["choice"],
    "plan.expressions": ["references", "lookups", "casts", "aggregates", "functions"],
    "plan.series": ["series"],
    "syntax.node": ["references"],
    "syntax.operators": ["predicates", "arithmetic"],
}
"""For each module of the compiler, the modules whose `RULES` cover its classes. A run imports only those it needs."""


def _iterate_tables(module_names: Iterable[str]) -> Iterator[EvaluationRules]:
    return (import_module(f"{__package__}.{name}").RULES for name in module_names)


class _MergedRules(EvaluationRules):
    def __init__(self) -> None:
        self._found: dict[type[Expr], EvaluationRule] = {}

    def __getitem__(self, node_class: type[Expr]) -> EvaluationRule:
        if node_class not in self._found:
            tables = _iterate_tables(_RULE_MODULES.get(node_class.__module__.removeprefix("yamaa.compiler."), []))
            self._found |= next((table for table in tables if node_class in table), {})
        return self._found[node_class]

    def __iter__(self) -> Iterator[type[Expr]]:
        module_names = dict.fromkeys(name for names in _RULE_MODULES.values() for name in names)
        return (node_class for table in _iterate_tables(module_names) for node_class in table)

    def __len__(self) -> int:
        return sum(1 for _ in self)


EVALUATION_RULES: EvaluationRules = _MergedRules()
"""Keyed by exact class: a subclass does not inherit a rule, and there is no default."""
