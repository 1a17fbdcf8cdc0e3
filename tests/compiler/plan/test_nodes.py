"""The declared properties of plan nodes, and their traversal."""

import pickle
from pathlib import Path

import pytest
from kit import run_derivation, write_files

import yamaa
from yamaa.compiler.model.ops import choice, records
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.calls import NamedCall
from yamaa.compiler.syntax.node import ErrorExpr, Expr, Identifier, get_layout
from yamaa.types import Type

FIXTURES = Path(__file__).parent / "fixtures"
UNBOUND_CLASSES = {
    Identifier, ErrorExpr, operators.SelectionCall, operators.ReducerCall, records.Source, records.Aggregate,
    records.Odm, choice.Function, choice.Decode, operators.IntervalArithmetic, NamedCall,
}  # fmt: skip


def find_leaf_classes(base):
    subclasses = [cls for cls in base.__subclasses__() if cls.__module__.startswith("yamaa.compiler.")]
    return {leaf for cls in subclasses for leaf in find_leaf_classes(cls)} or {base}


def test_class_lists_are_complete():
    assert set(nodes.EXPRESSION_CLASSES) == find_leaf_classes(Expr) - UNBOUND_CLASSES | {choice.Mapping}
    assert set(nodes.RELATION_CLASSES) == find_leaf_classes(nodes.Relation) | {nodes.Project, nodes.SelfReference}


def test_every_expression_class_declares_its_properties():
    for cls in nodes.EXPRESSION_CLASSES:
        assert {type(cls.is_elementwise), type(cls.can_fail)} == {bool}, cls
        handler_fields = {"missing", "invalid", "unmapped", "no_match", "unconvertible", "absent"}
        assert set(cls.handlers) == handler_fields & get_layout(cls).annotations.keys(), cls


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.yaml")), ids=lambda path: path.stem)
def test_operands_reach_the_same_expressions_as_children(path):
    for step in nodes.walk_plan(yamaa.spec(path).plan()):
        if isinstance(step, nodes.NamedExpr):
            reached = [step]
            for node in reached:
                reached += [operand.node for operand in node.get_operands()]
            assert {n for n in reached if isinstance(n, Expr)} == {n for n in step.walk() if isinstance(n, Expr)}


def describe_guard(guard):
    return [*describe_guard(guard.parent), f"{guard.value} {guard.test.name}"] if guard else []


@pytest.mark.parametrize(
    ("derivation", "dtype", "expected"),
    [
        ("{first_available: [A, B, C]}", "str", {"A": [], "B": ["A MISSING"], "C": ["A MISSING", "B MISSING"]}),
        ("{str_template: '{A}{B}'}", "str", {"A": [], "B": ["A PRESENT"]}),
        (
            "{impute: {source: A, type: date, day: 1, not_before: D1, fallback: D2}}",
            "date",
            {"A": [], "D1": ["A PARTIAL"], "D2": ["A MISSING"]},
        ),
        ("{greatest: [A, B]}", "str", {"A": [], "B": []}),
    ],
)
def test_operands_declare_when_they_are_evaluated(derivation, dtype, expected):
    extra = "".join(f"- {{name: {name}, type: date, derivation: DATE '2024-01-01'}}\n" for name in ("D1", "D2"))
    value = run_derivation(derivation, dtype, extra, A=["2024"], B=["b"], C=["c"]).plan.columns["V"].step.value
    assert {str(operand.node): describe_guard(operand.guard) for operand in value.get_operands()} == expected


def test_case_guards_each_branch_with_the_conditions_before_it():
    derivation = "{case: [{when: N = 1, then: 1}, {when: N = 2, then: 2}, {otherwise: 3}]}"
    operands = run_derivation(derivation, "int", A=[1]).plan.columns["V"].step.value.get_operands()
    tests = [[text.split()[-1] for text in describe_guard(operand.guard)] for operand in operands]
    assert tests == [[], ["TRUE"], ["NOT_TRUE"], ["NOT_TRUE", "TRUE"], ["NOT_TRUE", "NOT_TRUE"]]


def test_walk_plan_yields_each_node_once_including_the_output_order():
    plan = yamaa.spec(FIXTURES / "key_merge.yaml").plan()
    visited = list(nodes.walk_plan(plan))
    assert len(visited) == len(set(visited))
    assert {plan.order_by[0].variable, *plan.inputs.values()} <= set(visited)


def test_schema_and_ordering_follow_the_pipeline():
    plan = yamaa.spec(FIXTURES / "join_strategies.yaml").plan()
    (join,) = plan.setup
    assert (join.schema, join.ordering) == ({"USUBJID": Type.STR, "DAYS": Type.INT}, ("EX.#", "CM.#"))
    assert plan.union.schema == {"USUBJID": Type.STR, "AESEQ": Type.INT}
    assert list(plan.root.schema) == plan.output


def test_a_pipeline_deeper_than_the_recursion_limit_is_printed_and_pickled(tmp_path):
    columns = "".join(f"- {{name: C{index}, type: int, derivation: C{index - 1}}}\n" for index in range(1, 1100))
    text = "domain: X\nkeys: [C0]\ninput: {D: d.csv}\noutput: {path: x.csv, columns: [C0, C1099]}\ncolumns:\n"
    spec = yamaa.spec(
        write_files(tmp_path, {"spec.yaml": f"{text}- {{name: C0, type: int, derivation: 1}}\n{columns}"})
    )
    assert pickle.loads(pickle.dumps(spec.plan())).root.schema == {"C0": Type.INT, "C1099": Type.INT}
    assert yamaa.format_plan(spec).count("Project") == 1100


def test_a_node_rejects_an_unknown_field():
    with pytest.raises(TypeError, match="ColumnRef has no field nmae"):
        nodes.ColumnRef(nmae="AGE")
