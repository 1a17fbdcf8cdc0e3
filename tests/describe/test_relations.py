"""The description rules of relations, and the variables that a plan reads directly."""

import pytest

from yamaa.compiler.plan import nodes
from yamaa.describe import descriptions
from yamaa.describe.lines import format_lines
from yamaa.describe.variables import find_working_variables


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"filter": "A.N = 1"},
            "One row for each value of S among the A records where A.N is 1. If several records give one row, "
            "a variable read from A takes their one value, ignoring missing ones. If they differ: the run stops.",
        ),
        ({"rows": [{"id": "x", "dataset": "A"}]}, "One row for each A record."),
        (
            {"rows": [{"id": "x", "dataset": "A", "filter": "A.N = 1"}]},
            "One row for each A record.\nKeep the rows where A.N is 1.",
        ),
        (
            {
                "intermediates": [{"id": "F", "dataset": "A", "filter": "A.N = 1"}],
                "rows": [{"id": "x", "dataset": "F", "derivations": {"S": "F.S"}}],
            },
            "One row for each F record.\nF holds each A record where A.N is 1.",
        ),
    ],
)
def test_a_template_is_described_from_its_pipeline(make_plan, fields, expected):
    plan = make_plan("S", **fields)
    assert format_lines(descriptions.describe_template(plan, plan.templates[0])) == expected


def test_an_operator_without_a_rule_is_not_omitted_silently(make_plan):
    class Unregistered(nodes.UnaryRelation):
        pass

    plan = make_plan("S")
    template = plan.templates[0]
    template.set_pipeline([Unregistered(), *template.pipeline])
    with pytest.raises(NotImplementedError, match="Unregistered"):
        descriptions.describe_template(plan, template)


@pytest.mark.parametrize(
    ("derivation", "expected"),
    [
        ("L.Z", {"L.W": ["L.Z"], "L.Z": ["V"]}),
        ("L.T", {}),
        ({"aggregate": {"expr": "SUM(X)", "group_by": ["T"]}}, {"X": ["V"], "T": ["V"]}),
    ],
)
def test_used_by_lists_only_direct_readers(make_plan, derivation, expected):
    lookup = {"id": "L", "dataset": "B", "key": ["S"], "derivations": {"W": "B.N + 1", "Z": "W * 2"}}
    plan = make_plan(derivation, intermediates=[lookup])
    assert {variable.name: variable.used_by for variable in find_working_variables(plan)} == expected


def test_a_formula_with_200_operators_is_described(make_plan):
    formula = " + ".join(["N"] * 201)
    description = format_lines(descriptions.describe_column(make_plan(formula, "int"), "V"))
    assert description == f"Compute {formula}. If N has no value: no value."
