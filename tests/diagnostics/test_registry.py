"""The registry of conditions agrees with its page, the public table, the source and the tests."""

import ast
import re
from pathlib import Path

import yamaa
from yamaa.diagnostics import Condition
from yamaa.diagnostics.page import render_conditions_page

ROOT = Path(__file__).parents[2]


def test_page_is_generated_from_the_registry():
    page = (ROOT / "docs" / "conditions.md").read_text(encoding="utf-8")
    assert page == render_conditions_page(), "run: python -m yamaa.diagnostics.page > docs/conditions.md"


def test_public_table_lists_each_condition_as_plain_text():
    rows = yamaa.conditions().to_pylist()
    assert [row["condition"] for row in rows if row["phases"]] == sorted(name.lower() for name in Condition.__members__)
    assert {type(row["condition"]) for row in rows} == {str}
    values = [tuple(row.values()) for row in rows]
    assert ("division_by_zero", "error", ["derivation"], ["FORMULA-15"], "A divisor is zero", None, None) in values
    assert ("project_environment_missing", "error", [], [], None, None, "0.6.0") in values
    assert ("xpt_file_too_large", "error", [], ["XPT-10"], None, None, None) in values
    renamed = {row["renamed_from"]: row["condition"] for row in rows if row["renamed_from"]}
    assert renamed == {"schema_version_mismatch": "unsupported_language_version"}


def list_expected_conditions(tree):
    """The conditions in the expectations of a test module: its assertions, its tables of cases and `match=`."""
    expectations = [node for node in tree.body if isinstance(node, ast.Assign)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) or (isinstance(node, ast.keyword) and node.arg == "match"):
            expectations.append(node)
        elif isinstance(node, ast.FunctionDef):
            expectations += node.decorator_list
    for node in (node for expectation in expectations for node in ast.walk(expectation)):
        if isinstance(node, ast.Attribute):
            yield node.attr.lower()
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from (node.value, *re.findall(r"\[(\w+)\\?\]", node.value))


def test_every_condition_is_asserted_by_a_test():
    paths = [path for path in (ROOT / "tests").rglob("test_*.py") if path != Path(__file__)]
    expected = {name for path in paths for name in list_expected_conditions(ast.parse(path.read_bytes()))}
    assert [str(condition) for condition in Condition if condition not in expected] == []


def test_a_condition_that_is_only_mentioned_does_not_count_as_asserted():
    source = 'def test():\n    """zero_offset"""\n    unused = "missing_key"\n    assert run() == ["near_match"]'
    assert set(list_expected_conditions(ast.parse(source))) == {"near_match"}
