import random
import re
from itertools import product

import pytest
from kit import run_derivation, write_files

import yamaa
from yamaa.compiler.model.ops.choice import Branch
from yamaa.describe import descriptions
from yamaa.describe.lines import format_lines

NULL_COMPARISON_NOTE = "\nA comparison never holds when a side has no value."


@pytest.mark.parametrize(
    ("derivation", "type", "text"),
    [
        ("A.X", "float", "Copy value from A.X."),
        ("A.N", "float", "Copy value from A.N."),
        ("NULL", "str", "Leave with no value."),
        ("'None'", "str", 'Set to "None".'),
        ("''", "str", "Set to empty text."),
        (
            {"str_decimal": {"source": "X", "decimals": 2, "width": 8, "missing": "NOT DONE"}},
            "str",
            "Write X as text with exactly 2 decimals, rounded half away from zero, right-aligned in at least 8 "
            'characters. If X has no value: "NOT DONE".',
        ),
        (
            "B.T",
            "str",
            "Take T from the B record with the same S. No such record: no value. More than one: the run stops.",
        ),
        (
            {"source": {"variable": "B.T", "order_by": [{"variable": "B.N", "direction": "desc"}], "keep": "last"}},
            "str",
            "Take T from the B record with the same S. No such record: no value. More than one: sort by B.N "
            "descending (missing values last) and take the last; on a tie, the later record.",
        ),
        ("N - (X - 1) * 2", "float", "Compute N - (X - 1) * 2. If N or X has no value: no value."),
        ("N - (X - 1)", "float", "Compute N - (X - 1). If N or X has no value: no value."),
        ("1 / X", "float", "Compute 1 / X. If X has no value: no value.\nDivision by zero: the run stops."),
        ("NULLIF(X, N)", "float", "Compute X, or no value if it equals N. If X has no value: no value."),
        (
            {"value": "T", "unconvertible": -1},
            "int",
            "Copy value from T. Convert the result to a whole number. A value that does not convert: -1.",
        ),
        (
            {"flag": "NOT (D < E AND T IS NULL)"},
            "str",
            'Set to "Y" if D is on or after E or T has a value. Otherwise: no value.' + NULL_COMPARISON_NOTE,
        ),
        (
            {"aggregate": {"expr": "ONLY(X)", "group_by": ["T"], "filter": "N = 1"}},
            "float",
            "Take X from the row of this dataset with the same T, where N is 1. No such row: no value. "
            "More than one: the run stops.\nHere a missing T matches another missing one.",
        ),
        (
            {"row_number": {"window": {"group_by": ["T"], "order_by": ["D"], "filter": "N = 1"}}},
            "int",
            "Number the rows with the same T, in the order of D (missing values first). Use only the rows where N is "
            "1; any other gets no value. The numbers start at 1. Tied rows keep the order in which they were "
            "built.",
        ),
        ({"str_template": "{S}-{T}"}, "str", 'Concatenate S, "-" and T. If S or T has no value: the run stops.'),
        (
            {"str_length": {"source": {"first_available": ["T", "B.T"]}}},
            "int",
            "Count the characters of [A], blanks included. If [A] has no value: no value.\n"
            "[A]: Take the first of T and B.T that has a value. If all are missing: no value.\n"
            "B.T comes from the B record with the same S. No such record: no value. More than one: the run stops.",
        ),
        (
            {
                "case": [
                    {"when": "N = 1", "then": {"case": [{"when": "T LIKE 'a%'", "then": "S"}, {"otherwise": None}]}}
                ]
            },
            "str",
            "Use the first line that applies:\n"
            "    1. If N is 1: use the first line that applies:\n"
            '        1. If T starts with "a": S.\n'
            "        2. Otherwise: no value.\n"
            "    2. Otherwise: no value.",
        ),
    ],
)
def test_a_derivation_has_the_expected_description(derivation, type, text, make_plan):
    assert format_lines(descriptions.describe_column(make_plan(derivation, type), "V")) == text


def test_a_shared_rule_has_the_coverage_keys_of_each_template(make_plan):
    case = {"case": [{"when": "N = 1", "then": "'a'"}, {"otherwise": "'b'"}]}
    rows = [
        {"id": id, "dataset": "A", "derivations": {"V": v}} for id, v in zip("xyz", [case, "'c'", case], strict=True)
    ]
    plan = make_plan("T", rows=rows)
    lines = descriptions.describe_column(plan, "V")
    assert [line.marker for line in lines] == ['Rows of templates "x" and "z":', "1.", "2.", 'Rows of template "y":']
    bound = [[node for node in plan.get_derivations("V")[n].walk() if isinstance(node, Branch)] for n in (0, 2)]
    assert [[path for path, _ in line.coverage_keys] for line in lines[1:3]] == [
        [branch.location.path for branch in pair] for pair in zip(*bound, strict=True)
    ]


def test_a_template_description_covers_its_source_and_filter(make_plan):
    pair = {"id": "P", "dataset": "A", "inner_join": "B", "key": ["S"], "derivations": {"K": "B.T"}}
    rows = [{"id": "x", "dataset": "P", "group_by": ["P.K"], "filter": "V IS NOT NULL", "derivations": {"S": "P.K"}}]
    plan = make_plan("S", rows=rows, intermediates=[pair])
    assert format_lines(descriptions.describe_template(plan, plan.templates[0])).splitlines() == [
        "Group the P records by P.K, and build one row for each group. Missing values form a group too.",
        "P pairs each A record (here called this row) with each B record with the same S as this row's A record. "
        "A record without a partner gives no pair.",
        "Keep the rows where V has a value.",
    ]


def test_a_function_is_described_with_its_arguments(tmp_path):
    files = {
        "project.yaml": 'yamaa: "1.0"\ntype: project\nfunctions: [f.yaml]\nadam: {specs: [a.yaml]}',
        "f.yaml": """
            yamaa: "1.0"
            type: function
            name: twice
            description: Doubles a number.
            params: [{name: x, type: int}]
            returns: int
            implementations: {python: "doubling:twice"}
            tests:
              - {id: a, covers: [normal, boundary], args: {x: 1}, result: 2}
              - {id: b, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
            """,
        "a.yaml": """
            domain: ADX
            keys: [N]
            input: {A: {path: a.csv, types: {N: int}}}
            output: {path: x.csv, columns: [N]}
            columns: [{name: N, type: int, derivation: {function: {name: twice, args: {x: A.N}}}}]
            """,
    }
    assert format_lines(
        descriptions.describe_column(yamaa.project(write_files(tmp_path, files)).spec("ADX").plan(), "N")
    ) == (
        "Call the study's function twice with x = A.N. Its description: Doubles a number. "
        "If A.N has no value: no value."
    )


@pytest.mark.parametrize(
    ("derivation", "text"),
    [
        ("B.T", "B.T"),
        ("N + 1", "N + 1, as text"),
        ({"str_case": {"source": "T", "to": "upper"}}, "write T in upper case"),
    ],
)
def test_a_phrase_omits_edge_cases(derivation, text, make_plan):
    assert descriptions.format_phrase(make_plan(derivation).get_derivations("V")[0].value) == text


def generate_predicate(rng, depth):
    if depth:
        joined = rng.choice([" AND ", " OR "]).join(generate_predicate(rng, rng.randrange(depth)) for _ in range(2))
        return f"{rng.choice(['', 'NOT '])}({joined})"
    name, no = rng.choice("PQ"), rng.choice(["", "NOT "])
    compared = f"{no}{name} {rng.choice(['=', '<>', '<', '<=', '>', '>='])} {rng.choice('PQ2')}"
    return rng.choice(
        [compared, compared, f"{name} IS {no}NULL", f"{name} {no}IN (1, 2)", f"{name} {no}BETWEEN 2 AND 3"]
    )


def translate_to_python(description):
    """Translate a description to Python, assuming only that a comparison with a missing value is false."""
    verbs = {
        "is not": "!=",
        "is less than": "<",
        "is at most": "<=",
        "is greater than": ">",
        "is at least": ">=",
        "is": "==",
    }
    tests = {f"{verb} (\\w)\\b": f"\\1 {symbol} \\2 if None not in [\\2] else False" for verb, symbol in verbs.items()}
    tests |= {"is one of 1, 2": r"\1 in (1, 2)", "is none of 1, 2": r"\1 not in (1, 2)"}
    tests |= {"is from 2 to 3 inclusive": r"2 <= \1 <= 3", "is outside 2 to 3 inclusive": r"not 2 <= \1 <= 3"}
    for phrase, test in tests.items():
        description = re.sub(rf"\b([PQ]) {phrase}", rf"(\1 is not None and ({test}))", description)
    return description.replace("has no value", "is None").replace("has a value", "is not None")


@pytest.mark.parametrize("seed", range(30))
def test_a_described_condition_selects_the_same_rows_as_the_engine(seed):
    pairs = list(product([None, 1, 2, 3], repeat=2))
    source = generate_predicate(random.Random(seed), 3)
    run = run_derivation(f'{{flag: "{source}"}}', P=[p for p, _ in pairs], Q=[q for _, q in pairs])
    code = translate_to_python(descriptions.format_phrase(run.plan.get_derivations("V")[0].value.condition))
    assert ["Y" if eval(code, {"P": p, "Q": q}) else None for p, q in pairs] == run.frame["V"].to_list()


@pytest.mark.parametrize(
    ("when", "first", "otherwise"),
    [
        ("T = 'a'", "N or X", "N or X"),
        ("N > 1", "X", "N or X"),
        ("N + 1 > X", "", "N or X"),
        ("N > 1 AND X IS NOT NULL", "", "N or X"),
        ("N > 1 OR X > 1", "N or X", "N or X"),
        ("N IN (1, 2) OR N BETWEEN X AND 9", "X", "N or X"),
        ("NOT (N > 1 AND X > 1)", "N or X", "N or X"),
        ("NOT (N > 1 OR X IS NULL)", "", "N or X"),
        ("N IS NULL", "N or X", "X"),
        ("N IS NULL OR X IS NULL", "N or X", ""),
        ("N IS NULL OR X > 1", "N or X", "X"),
        ("N IS NULL AND X IS NULL", "N or X", "N or X"),
    ],
)
def test_a_numbered_line_names_only_the_missing_values_that_can_reach_it(make_plan, when, first, otherwise):
    plan = make_plan({"case": [{"when": when, "then": "N * X"}, {"otherwise": "N + X"}]}, "float")
    matches = [
        re.findall(r"\. If (.*) has no value: no value\.$", line.text)
        for line in descriptions.describe_column(plan, "V")[1:3]
    ]
    assert ["".join(each) for each in matches] == [first, otherwise]


@pytest.mark.parametrize(
    ("derivation", "type", "start"),
    [
        ({"first_available": {"sources": ["N"], "missing": 0}}, "int", "Copy value from N. If N has no value: 0."),
        ({"aggregate": {"expr": "MIN(B.D)"}}, "date", "Take the earliest B.D over"),
        ({"aggregate": {"expr": "MAX(B.N)"}}, "int", "Take the highest B.N over"),
    ],
)
def test_the_description_depends_on_the_operands(make_plan, derivation, type, start):
    assert format_lines(descriptions.describe_column(make_plan(derivation, type), "V")).startswith(start)
