"""Every parser terminates on any input, with a result or a diagnostic."""

import json
import re
from collections import Counter
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from kit import get_conditions, run_derivation

import yamaa
from tests.differential.compare_engines import run_example
from tests.differential.formulas import draw_pattern
from tests.differential.mutation import mutate_example
from tests.differential.specifications import generate_example
from tests.differential.values import RandomSource
from yamaa import formats
from yamaa.compiler.syntax import formula
from yamaa.compiler.syntax.document import LocatedStr, parse_document
from yamaa.compiler.syntax.emit import dump_documents
from yamaa.compiler.syntax.node import Constant, ErrorExpr
from yamaa.compiler.syntax.regex import translate_pattern
from yamaa.compiler.syntax.template import parse_template
from yamaa.diagnostics import Error, SourceLocation

TOKENS = "N S D.N D.* 1 0 2.5 1e999 9223372036854775808 'a' ' NULL TRUE DATE '2024-02-29' 2024-02-29 ( ) ( ) , + - * /"
TOKENS += (
    " = <> < AND OR NOT IS IN BETWEEN LIKE ESCAPE ABS( MOD( ROUND( SIGNIF( COALESCE( SUM( COUNT( str_contains( é ²"
)
REGEX_SYNTAX = r"a é . ^ $ | ( ) (?: (?<n> (?= [ [^ ] - * + ? { } {2} {1,} {3,1} && ~~ # \ \b \B \d \S \0 \1"
REGEX_PARTS = REGEX_SYNTAX.split()
REGEX_PARTS += [r"\cA", r"\x4", r"\x41", r"\ud800", r"\u{10FFFF}", r"\u{110000}", " ", "\n", "\0", "{999}"]
YAML_PARTS = [
    *"{}[]:,-?&*!|>'\"#%@`\\\t\r\n \0\x85é",
    ": ",
    "- ",
    "---\n",
    "&a ",
    "*a ",
    "!!",
    "\\ud800",
    "<<: ",
    "\ufeff",
]
ODM = """<?xml version="1.0" encoding="UTF-8"?><ODM xmlns="http://www.cdisc.org/ns/odm/v1.3" xmlns:v="urn:v">
<Study OID="S"><MetaDataVersion OID="M"><ItemDef OID="I" Name="Age"/></MetaDataVersion></Study>
<ClinicalData StudyOID="S" MetaDataVersionOID="M"><SubjectData SubjectKey="1" v:Status="in">
<StudyEventData StudyEventOID="E"><FormData FormOID="F"><ItemGroupData ItemGroupOID="G" TransactionType="Insert">
<ItemData ItemOID="I" Value="1"/><ItemData ItemOID="J" IsNull="Yes"/><ItemData ItemOID="K"><Value>a&amp;b</Value>
</ItemData><AuditRecord/></ItemGroupData></FormData></StudyEventData></SubjectData></ClinicalData></ODM>"""


def make_located_text(text):
    return LocatedStr.from_text(text, SourceLocation(Path("spec.yaml"), 1, 1))


def mutate_sequence(parts, extra_parts, random):
    """Return `parts` with a few elements dropped, duplicated or replaced by one of `extra_parts`."""
    parts = list(parts)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(parts))
        parts[at : at + random.randint(0, 1)] = random.choice(
            [[], [random.choice(extra_parts)], [random.choice(parts)]]
        )
        parts = parts or [extra_parts[0]]
    return parts


@pytest.mark.parametrize(
    ("kind", "template", "valid_input"),
    [
        ("formula", "%s", "COALESCE( ROUND( N , 1 ) , - N * 2.5 / ( N + 1 ) )"),
        ("predicate", "{flag: %s}", "N IN ( 1 , 0 ) AND NOT S LIKE 'a' OR N BETWEEN 0 AND 1"),
        ("aggregate", "{aggregate: {expr: %s, key: [N]}}", "SUM( D.N * 1 ) / COUNT( D.* )"),
    ],
)
def test_any_formula_runs_or_is_rejected(make_random_sources, kind, template, valid_input):
    outcomes = Counter()
    for random in make_random_sources(120):
        text = " ".join(mutate_sequence(valid_input.split(), TOKENS.split(), random))
        parsed = formula.parse_formula(make_located_text(text), kind)
        refused = isinstance(parsed, ErrorExpr)
        if refused:
            assert parsed.diagnostics, text
        else:
            run = run_derivation(template % json.dumps(text), S=["a", None])
            assert (run.output.num_rows == 2) if run.status == "succeeded" else get_conditions(run), text
        outcomes[refused] += 1
    assert len(outcomes) == 2


def test_a_string_template_is_rejected_or_round_trips(make_random_sources):
    for random in make_random_sources(500):
        text = "".join(random.choices(["{", "}", "{{", "}}", "A", "{A}", "{A.B}", ".", " ", "é", "\n", "1"], k=5))
        parts = parse_template(make_located_text(text))
        source_parts = (re.sub("([{}])", r"\1\1", p.value) if isinstance(p, Constant) else f"{{{p}}}" for p in parts)
        assert isinstance(parts[0], ErrorExpr) or "".join(source_parts) == text


def test_every_pattern_that_is_accepted_compiles(make_random_sources):
    texts, accepted = pl.Series(["", "a é\n", "aab"]), 0
    for random in make_random_sources(600):
        regex = "".join(random.choices(REGEX_PARTS, k=random.randint(1, 5)))
        try:
            translated = translate_pattern(regex)
        except ValueError:
            continue
        accepted += 1
        assert len(texts.str.extract(translated.rust_pattern, translated.group_count)) == 3, regex
    assert accepted > 50


def test_patterns_match_like_those_of_python(make_random_sources):
    texts = ["a", "ab a", "B1 ", "abc.b", "  "]
    for random in make_random_sources(200):
        if "[]" not in (regex := draw_pattern(RandomSource(random))) and "[^]" not in regex:
            matches = pl.Series(texts).str.contains(translate_pattern(regex).rust_pattern).to_list()
            assert matches == [bool(re.search(regex, text, re.ASCII)) for text in texts], regex


def test_any_yaml_is_rejected_or_round_trips(make_random_sources):
    valid_input = (
        "a: &a {b: [1, 'x', 2.5], c: null}\nd:\n  - *a\n  - |\n    text\n  - \"q\\n\" # note\ne: {f: g (h, i)}\n"
    )
    outcomes = Counter()
    for random in make_random_sources(500):
        try:
            read = parse_document("".join(mutate_sequence(valid_input, YAML_PARTS, random)), Path("x.yaml")).to_plain()
        except Error as error:
            outcomes[error.errors[0].condition] += bool(str(error))
        else:
            outcomes["read"] += 1
            assert parse_document(dump_documents([read]), Path("x.yaml")).to_plain() == read
    assert outcomes["read"] and outcomes["invalid_yaml"]


def test_a_mutated_specification_raises_no_exception(make_random_sources):
    for random in make_random_sources(30):
        example = mutate_example(generate_example(random), random)
        assert "traceback" not in [issue[0] for issue in run_example(example)["issues"]], str(example)


@pytest.mark.parametrize(
    ("derivation", "expected"),
    [
        pytest.param("(" * 5000 + "1" + ")" * 5000, ["invalid_size"], id="brackets"),
        pytest.param("1" + " + 1" * 5000, ["invalid_size"], id="sum"),
        pytest.param("(" * 45 + "1" + " + 1 + 1 + 1 + 1)" * 45, [], id="sum at the limits"),
        pytest.param("{flag: " + "NOT " * 9000 + "N = 1}", [], id="negations"),
        pytest.param("9" * 9000, [], id="digits"),
        pytest.param("{case: [{when: N = 1, then: " * 99 + "1" + "}]}" * 99, ["invalid_size"], id="operations"),
        pytest.param("{str_template: '" + "{" * 50_001 + "'}", ["invalid_string_template"], id="braces"),
        pytest.param("{str_extract: {source: S, pattern: '%s'}}" % ("(" * 999), ["invalid_regex"], id="groups"),
        pytest.param("{str_extract: {source: S, pattern: '((a{99}){99}){99}'}}", ["invalid_regex"], id="counts"),
        pytest.param("{str_extract: {source: S, pattern: '.{19000}'}}", ["invalid_regex"], id="wide counts"),
        pytest.param("{str_extract: {source: S, pattern: '^.{1,2000}$'}}", [], id="counts at the limit"),
        pytest.param("{str_replace: {source: S, pattern: '(a+)+b', replacement: x}}", [], id="backtracking"),
        pytest.param("{str_replace: {source: S, pattern: '(a*)*b|', replacement: x}}", [], id="empty backtracking"),
        pytest.param("{flag: \"S LIKE '" + "%a" * 200 + "'\"}", [], id="wildcards"),
    ],
)
def test_extreme_input_terminates(derivation, expected):
    assert get_conditions(run_derivation(derivation, S=["a" * 60])) == expected


def test_any_odm_document_is_read_or_rejected(make_random_sources, tmp_path):
    parts, outcomes = re.findall(r'<[^<>]*/>|<[^<> ]+|\s[\w:]+="[^"]*"|[^<]', ODM), Counter()
    elements = re.findall(r"<\w[^<>]*?(?=/?>)", ODM)
    extra_parts = [
        *(f"{start}/>" for start in elements),
        "<Value/>",
        "<!DOCTYPE a>",
        "&x;",
        "<![CDATA[x]]>",
        ' xmlns=""',
    ]
    for random in make_random_sources(150):
        (tmp_path / "a.xml").write_text("".join(mutate_sequence(parts, extra_parts, random)), encoding="utf-8")
        try:
            outcomes["read"] += yamaa.read_odm(tmp_path / "a.xml").num_rows <= 6
        except Error as error:
            outcomes[error.errors[0].condition] += 1
    assert outcomes["read"] and len(outcomes) > 3


def test_any_transport_file_is_read_or_rejected(make_random_sources, tmp_path):
    frame = pl.DataFrame({"S": ["a", None, "bc"], "F": [0.1, None, -3.0], "D": [date(2024, 2, 29), None, None]})
    formats.write_table(formats.OutputDataset("X", frame, {"S": "Label"}), path := tmp_path / "x.xpt")
    valid_input, outcomes = path.read_bytes(), Counter()
    counts = [at for at in range(len(valid_input) - 1) if valid_input[at] < 32 or valid_input[at : at + 2].isdigit()]
    for random in make_random_sources(150):
        content = bytearray(valid_input)
        for at in random.sample(counts, random.randint(1, 12)):
            content[at] = random.choice(b"\x00\x01\x02\x09\x7f\x80\xff 09-")
        cards = [content[at : at + 80] for at in range(0, len(content), 80)]
        path.write_bytes(b"".join(mutate_sequence(cards, [b" " * 80], random) if random.random() < 0.3 else cards))
        try:
            outcomes["read"] += formats.read_table(formats.ScanOptions(path, "X")).width > 0
        except Error as error:
            outcomes[error.errors[0].condition] += 1
    assert outcomes["read"] and outcomes["source_sas_invalid"]
