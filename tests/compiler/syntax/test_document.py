from pathlib import Path

import pytest
from kit import write_files

import yamaa
from yamaa.compiler.syntax.document import parse_document
from yamaa.compiler.syntax.emit import dump_documents
from yamaa.compiler.syntax.formula import parse_formula
from yamaa.diagnostics import Error


def parse_yaml(text):
    return parse_document(text, Path("x.yaml")).to_plain()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("NO", "NO"),
        ("on", "on"),
        ("010", 10),
        ("0o17", 15),
        ("1_000", "1_000"),
        ("1e3", 1000.0),
        ("12:30", "12:30"),
        ("2024-01-02", "2024-01-02"),
        (".inf", None),
        ("1e999", None),
        ("~", None),
        ("True", True),
        ("'1'", "1"),
        ("a\u2028b", "a\u2028b"),
    ],
)
def test_scalars_follow_yaml_1_2(text, value):
    actual = parse_yaml(f"k: {text}")["k"]
    assert (actual, type(actual)) == (value, type(value))
    assert parse_yaml(dump_documents([{"k": text}])) == {"k": text}


def test_a_comma_inside_brackets_stays_in_its_text():
    assert parse_yaml("{label: Weight (kg, dry, am), f: MOD(A, 2)}") == {
        "label": "Weight (kg, dry, am)",
        "f": "MOD(A, 2)",
    }


def test_an_alias_repeats_its_anchor():
    assert parse_yaml("a: &x [1]\nb: *x") == {"a": [1], "b": [1]}


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "condition", "line"),
    [
        ("a: 1\na: 2", "invalid_yaml", 2),
        ("a:\n\t- 1", "invalid_yaml", 2),
        ("a: 1\n---\nb: 2", "invalid_yaml", 2),
        ("a: *nowhere", "invalid_yaml", 1),
        ("a: !!python/object:os.system x", "invalid_yaml", 1),
        ("", "invalid_field_type", 0),
        ("[" * 500 + "]" * 500, "invalid_size", 1),
        (ALIAS_BOMB, "invalid_size", 16),
    ],
    ids=["twice", "tab", "two documents", "alias", "tag", "empty", "deep", "alias bomb"],
)
def test_bad_yaml_is_refused_at_its_line(text, condition, line):
    with pytest.raises(Error) as raised:
        parse_yaml(text)
    assert (raised.value.errors[0].condition, raised.value.errors[0].location.line) == (condition, line)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("k: A + BAD", (1, 8)), ("k: 'A = ''x'' OR BAD'", (1, 18)), ("k: >-\n  A +\n    BAD", (3, 5))],
)
def test_a_substring_is_located_in_the_file(text, expected):
    located = parse_document(text, Path("x.yaml")).fields["k"].to_located_str()
    location = located.locate_substring(located.index("BAD"), 3)
    assert (location.line, location.column) == expected


@pytest.mark.parametrize("text", ["```yaml\nk: v\n```\n", "\n```\nk: v\n```"])
def test_a_file_pasted_with_its_markdown_fences_keeps_its_line_numbers(text):
    node = parse_document(text, Path("x.yaml")).fields["k"]
    assert (node.value, text.split("\n")[node.location.line - 1]) == ("v", "k: v")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("domain:\xa0X\n\nkeys: [A]", 3, "no-break space"),
        ("domain\xa0: X", 3, "no-break space"),
        ("output:\n\xa0\xa0path: x.csv", 4, "no-break space"),
        ("output:\n  path:\xa0x.csv", 4, "no-break space"),
        ("columns:\n- {name:\xa0X, type: str}", 4, "no-break space"),
        ("output:\n\tpath: x.csv", 4, "tab"),
        ("domain: X\n```\nThat is all.", 4, "Markdown"),
        ("domain: X\xa0Y: Z", 3, "put quotes"),
    ],
)
def test_a_character_that_is_hard_to_see_is_named(tmp_path, text, line, cause):
    actual = yamaa.spec(write_files(tmp_path, {"x.yaml": text})).check().errors
    assert [error.location.line for error in actual if cause in (error.hint or "")] == [line]


def get_source_text(text, location):
    lines = text.split("\n")[location.line - 1 : location.end_line]
    return "\n".join([*lines[:-1], lines[-1][: location.end_column - 1]])[location.column - 1 :]


@pytest.mark.parametrize(
    "value",
    [
        "\N{MICRO SIGN}g/\N{GRINNING FACE}",
        "'it''s'",
        "one\n  two",
        ">-\n  one\n\n  two",
        "|\n  one",
        "[1, [2] ]",
        "{a: 1,\n  b: {} }",
        "- 1\n  - [2]",
        "a: 1\n  b:\n  - c: *anchor",
        "a: >\n    one",
    ],
)
def test_a_location_spans_exactly_its_value(value):
    separator = "\n  " if value.startswith(("- ", "a:")) else " "
    text = f"first: &anchor 1\nk:{separator}{value}\n\n# comment\nlast: 1\n"
    assert get_source_text(text, parse_document(text, Path("x.yaml")).fields["k"].location) == value


def test_a_substring_can_span_folded_lines():
    text = "k: >-\n  1 + ABS(A +\n    B) + 2\n"
    formula = parse_formula(parse_document(text, Path("x.yaml")).fields["k"].to_located_str())
    assert get_source_text(text, formula.left.right.location) == "ABS(A +\n    B)"
