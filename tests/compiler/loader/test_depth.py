"""Input at the stated limits fits in Python's default recursion limit, and deeper input is refused."""

import subprocess
import sys

import pytest
from kit import get_conditions, write_files

import yamaa

SPEC = """
    domain: X
    keys: [USUBJID]
    input: {D: {path: d.csv, types: {A: float}}}
    output: {path: x.csv, columns: [USUBJID, V]}
    columns:
    - {name: USUBJID, type: str, derivation: D.USUBJID}
    - {name: A, type: float, derivation: D.A}
    - {name: V, type: float, derivation: %s}
"""


def make_chain(operator_count):
    return "+".join(["A"] * (operator_count + 1))


def nest(template, depth, innermost):
    for _ in range(depth):
        innermost = template % innermost
    return innermost


def nest_in_operations(depth, formula):
    return nest("{round_half_away_from_zero: {digits: 1, source: %s}}", depth, f'"{formula}"')


def write_spec(directory, derivation):
    return write_files(directory, {"spec.yaml": SPEC % derivation, "d.csv": "USUBJID,A\n1,2\n"})


@pytest.mark.parametrize(
    ("derivation", "expected"),
    [
        (nest_in_operations(9, make_chain(200)), 402),
        (nest_in_operations(12, nest("-ABS(%s)", 49, "A")), -2),
        (nest_in_operations(30, nest("COALESCE(%s, 0)", 49, make_chain(61))), 124),
    ],
    ids=["chain", "calls", "mixed"],
)
def test_every_pass_handles_the_deepest_expressions(tmp_path, derivation, expected):
    path = write_spec(tmp_path, derivation)
    for options in ({"coverage": True}, {"parts": 2}):
        assert yamaa.spec(path).run(**options).output.to_pylist() == [{"USUBJID": "1", "V": expected}]
    assert f"{expected}" in str(yamaa.explain(path, "V", row=1))
    assert yamaa.review(path, tmp_path / "site").status == "succeeded"
    assert len(yamaa.lint(path)) == 2  # a missing label for each output column
    assert yamaa.spec(path).resolve()["entries"][0]["specification"]["domain"] == "X"


@pytest.mark.parametrize(
    "derivation",
    [
        make_chain(201),
        nest("ABS(%s)", 50, "A"),
        nest_in_operations(10, make_chain(200)),
        nest_in_operations(13, nest("-ABS(%s)", 49, "A")),
        nest("1 + 2 * -ABS(%s)", 49, "A"),
    ],
    ids=["operators", "parentheses", "chain", "calls", "right operands"],
)
def test_a_deeper_expression_is_refused(tmp_path, derivation):
    assert get_conditions(yamaa.spec(write_spec(tmp_path, derivation)).check()) == ["invalid_size"]


def test_loading_a_specification_leaves_the_recursion_limit_alone(tmp_path):
    code = "import sys, yamaa; old = sys.getrecursionlimit(); yamaa.spec(sys.argv[1]).check()\n"
    code += "print(sys.getrecursionlimit() - old)"
    assert subprocess.check_output([sys.executable, "-c", code, write_spec(tmp_path, "A")], text=True).strip() == "0"
