"""The manual's examples give the tables that it prints, and it documents every construct."""

import re
from pathlib import Path

import pytest

import yamaa
from yamaa.api.doc_examples import DocExample, parse_examples
from yamaa.api.self_test import REFERENCE_PAGES
from yamaa.commands.main import COMMANDS
from yamaa.compiler.loader.depth import MAX_EXPRESSION_DEPTH
from yamaa.compiler.loader.layers import MAX_LAYERS
from yamaa.compiler.model.checks import COLUMN_CHECKS, DATASET_CHECKS
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.syntax import document, formula, regex, sources
from yamaa.compiler.syntax.operators import FUNCTIONS, REDUCERS

ROOT = Path(__file__).parents[1]
PAGES = [(ROOT / page).read_text(encoding="utf-8") for page in REFERENCE_PAGES]
EXAMPLES = [example for page in PAGES for example in parse_examples(page)]


def read_table(page, first_heading):
    """The rows of the table on `page` whose first column has `first_heading`, as lists of cells."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    (table,) = re.findall(rf"(?m)^\| {first_heading} \|.*\n\|---.*\n((?:\|.*\n)+)", text)
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.title)
def test_example_gives_its_table(example):
    assert example.find_difference() is None


def test_a_wrong_table_is_detected():
    example = DocExample("sum", "- {name: B, type: int, derivation: A + 1}", [["A (int)", "B"], ["1", "3"]], {})
    assert re.fullmatch(r"B .*\['2'\].*\['3'\]", example.find_difference())


def test_every_yaml_block_is_an_example():
    assert len(EXAMPLES) == sum(page.count("```yaml") for page in PAGES)


def test_every_operation_has_an_example():
    keys = {key for example in EXAMPLES for key in re.findall(r"(\w+):", example.yaml)}
    assert set(OPERATIONS) - keys == {"function", "decode"}  # they need a project, and have their own tests


@pytest.mark.parametrize(
    ("page", "first_heading", "expected"),
    [
        ("language.md", "Function", FUNCTIONS),
        ("language.md", "Column check", COLUMN_CHECKS),
        ("language.md", "Dataset check", DATASET_CHECKS),
        ("operations.md", "Reducer", REDUCERS),
    ],
)
def test_reference_table_lists_exactly_the_implemented_names(page, first_heading, expected):
    documented = {name for row in read_table(page, first_heading) for name in re.findall(r"`(\w+)[^`]*`", row[0])}
    assert documented == set(expected)


def test_every_command_is_in_the_table_of_commands():
    documented = {name for row in read_table("api.md", "Command") for name in re.findall(r"`yamaa ([\w-]+)", row[0])}
    assert documented == set(COMMANDS)


def test_documented_limits_are_the_enforced_ones():
    documented = [
        int(re.search(r"[\d,]+", limit)[0].replace(",", "")) for _, limit in read_table("language.md", "Quantity")
    ]
    assert documented[:-1] == [
        *(sources.MAX_BYTES >> 20, document.MAX_ITEMS, document.MAX_DEPTH, MAX_LAYERS),
        *(formula.MAX_LENGTH, formula.MAX_NESTING, formula.MAX_OPERATORS, MAX_EXPRESSION_DEPTH),
        *(regex.MAX_NESTING, regex.MAX_SIZE),
    ]


def test_every_link_has_a_target():
    broken_links = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8")) if anchor and path.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not path.exists() or (anchor and anchor not in anchors):
                broken_links.append((page.name, target, anchor))
    assert broken_links == []


def test_selftest_reports_each_case():
    result = yamaa.selftest()
    assert (result.status, len(result.cases), result.info["version"]) == ("succeeded", len(EXAMPLES), yamaa.__version__)
