"""Every node class that a plan can contain has a rule in each consumer of plans.

`compiler/plan/test_nodes.py` verifies that the lists of node classes are complete.
"""

import pytest

from yamaa import describe
from yamaa.compiler.model.checks import Check, ColumnCheck, DatasetCheck, ValueLevelCheck
from yamaa.compiler.passes import partitioning
from yamaa.compiler.plan import nodes
from yamaa.describe.renderer import describe_expression, describe_relation
from yamaa.engine.expressions.registry import EVALUATION_RULES
from yamaa.engine.relations.registry import RELATION_RULES
from yamaa.engine.verification import run_check
from yamaa.qc.explain import lineage
from yamaa.qc.explain.rules import LINEAGE_RULES


def find_subclasses(base):
    direct = {cls for cls in base.__subclasses__() if cls.__module__.startswith("yamaa.")}
    return direct.union(*map(find_subclasses, direct))


def find_dispatched_classes(function, classes):
    """Return those of `classes` for which the `singledispatch` function does not fall back to its base case."""
    describe.load_rules()
    return {cls for cls in classes if function.dispatch(cls) is not function.dispatch(object)}


def find_missing_rules(rules, classes):
    covered = find_dispatched_classes(rules, classes) if callable(rules) else rules
    return [cls.__name__ for cls in classes if cls not in covered]


ABSTRACT_BASES = ("Node", "Expr", "Operation", "Relation", "UnaryRelation", "ColumnCheck", "DatasetCheck")
CHECK_CLASSES = find_subclasses(Check) - {ColumnCheck, DatasetCheck, ValueLevelCheck}
CONSUMERS = {
    "execution of relations": (RELATION_RULES, nodes.RELATION_CLASSES),
    "execution of expressions": (EVALUATION_RULES, nodes.EXPRESSION_CLASSES),
    "execution of checks": (run_check, CHECK_CLASSES),
    "partitioning of relations": (partitioning.RELATION_RULES, nodes.RELATION_CLASSES),
    "partitioning of expressions": (partitioning.EXPRESSION_RULES, nodes.EXPRESSION_CLASSES),
    "partitioning of record sets": (partitioning.RECORD_SET_RULES, find_subclasses(nodes.RecordSet)),
    "partitioning of checks": (partitioning.CHECK_RULES, CHECK_CLASSES),
    "description of relations": (describe_relation, nodes.RELATION_CLASSES),
    "description of expressions": (describe_expression, nodes.EXPRESSION_CLASSES),
    "lineage of relations": (lineage.RELATION_RULES, nodes.RELATION_CLASSES),
    "lineage of expressions": (LINEAGE_RULES, nodes.EXPRESSION_CLASSES),
}


@pytest.mark.parametrize(("rules", "classes"), CONSUMERS.values(), ids=CONSUMERS)
def test_every_node_class_has_a_rule(rules, classes):
    assert classes
    assert find_missing_rules(rules, classes) == []


@pytest.mark.parametrize(("rules", "classes"), CONSUMERS.values(), ids=CONSUMERS)
def test_no_base_class_has_a_rule_that_a_new_class_would_inherit(rules, classes):
    bases = {base for cls in classes for base in cls.__mro__ if base.__name__ in ABSTRACT_BASES}
    assert bases
    assert sorted(find_missing_rules(rules, bases)) == sorted(base.__name__ for base in bases)
