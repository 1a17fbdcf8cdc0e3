"""Rules with parameters: their expansion, their errors, and what the tools report about them."""

import json

import jsonschema
import pytest
from kit import derive_column, get_conditions, run_derivation, write_files

import yamaa
from yamaa.compiler.syntax.document import read_document
from yamaa.compiler.syntax.emit import dump_documents
from yamaa.describe.lines import format_lines
from yamaa.describe.variables import describe_method
from yamaa.reports.mapping_spec.plans import hash_plans

EXPRESSION_RULES = """
    rules:
      twice: {params: [x], value: 2 * $x}
      scale: {params: [x, factor: 10, offset: $factor], value: $x * $factor + $offset}
      is_over: {params: [x, limit], value: $x > $limit}
      listed: {params: [x, values], value: "flag($x IN ($values))"}
      quoted: {params: [text], value: "'${text}'"}
      marked: {params: [test, mark], value: {flag: {condition: $test, true_value: "${mark}"}}}
      coded: {params: [text], value: {mapping: {source: S, dict: {a: $text}, unmapped: $text}}}
      either: {params: [text], value: {first_available: $text}}
      forwarded: {params: [where: null], value: "nested(N, $where)"}
      price: {value: "'$$5'"}
      number: {params: [order, where: null], value: {row_number: {window: {order_by: [$order], filter: $where}}}}
      nested: {params: [order, where: null], value: "row_number(order_by = [$order], filter = N > 0 AND $where)"}
      total: {params: [x], value: SUM($x)}
      band:
        params: [x, bands, other: null]
        value:
          case:
            - {for: [limit, text: "'b${index}'"], in: $bands, yield: {when: $x < $limit, then: $text}}
            - {if: $other, otherwise: $other}
      chosen:
        params: [names: null, all: false]
        value:
          greatest:
            - {for: [name, number], in: [[a, 1], [b, 2], [c, 3]], only: $names, yield: $number}
            - {unless: $all, least: [0]}
            - {if: $all, least: [9]}
"""


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("twice(N + 1)", ["4", "6", "8"]),
        ("12 / TWICE(N)", ["6", "3", "2"]),
        ("twice(twice(-1))", ["-4"] * 3),
        ("scale(N)", ["20", "30", "40"]),
        ("scale(N, offset = 0)", ["10", "20", "30"]),
        ("scale(N, 1 + 1)", ["4", "6", "8"]),
        ("flag(NOT is_over(N, 1) OR is_over(N, 2))", ["Y", None, "Y"]),
        ("listed(N, [1, 3])", ["Y", None, "Y"]),
        ("listed(S, 'b')", [None, "Y", None]),
        ("quoted('it''s $x')", ["it's $x"] * 3),
        ("quoted(12)", ["12"] * 3),
        ("marked(N = 2, '01')", [None, "01", None]),
        ("coded('it''s')", ["it's"] * 3),
        ("either('S')", ["S"] * 3),
        ("forwarded()", ["1", "2", "3"]),
        ("price()", ["$5"] * 3),
        ("number([S DESC])", ["3", "2", "1"]),
        ("number(N, N > 1)", [None, "1", "2"]),
        ("nested([S DESC])", ["3", "2", "1"]),
        ("nested(N, where = N = 1 OR N = 3)", ["1", None, "2"]),
        ("aggregate(total(N + 1) / 2, group_by = S)", ["1", "1.5", "2"]),
        ("chosen()", ["3"] * 3),
        ("chosen([a, 'b'])", ["2"] * 3),
        ("chosen(a, all = TRUE)", ["9"] * 3),
        ("band(N, [[2, 'low'], 3])", ["low", "b2", None]),
        ("band(N, [{limit: 2}], other = S)", ["b1", "b", "c"]),
    ],
)
def test_an_expression_rule_is_expanded(formula, expected):
    assert derive_column(json.dumps(formula), extra=EXPRESSION_RULES, S=["a", "b", "c"]) == expected


@pytest.mark.parametrize(
    ("rule", "formula", "condition"),
    [
        ("f: {params: [x], value: $x}", "f()", "invalid_call"),
        ("f: {params: [x], value: $x}", "f(1, 2)", "invalid_call"),
        ("f: {params: [x], value: $x}", "f(y = 1)", "invalid_call"),
        ("f: {columns: []}", "f()", "invalid_call"),
        ("f: {value: {mapping: {source: N, dict: codes.yaml}}}", "f()", "invalid_call"),
        ("f: {params: [x], value: $y}", "f(1)", "invalid_rule"),
        ("f: {params: [x, x], value: 1}", "1", "invalid_rule"),
        ("f: {params: [X], value: 1}", "1", "invalid_rule"),
        ("f: {value: 1, columns: []}", "1", "invalid_rule"),
        ("f: {description: Nothing.}", "1", "invalid_rule"),
        ("F: {value: 1}", "1", "invalid_rule"),
        ("flag: {value: 1}", "1", "invalid_rule"),
        ("round: {value: 1}", "1", "invalid_rule"),
        ("f: {value: {case: [{for: x}]}}", "f()", "invalid_rule"),
        ("f: {value: {least: [{for: x, in: [1], only: 2, yield: $x}]}}", "f()", "invalid_call"),
        ("f: {value: N > 1}", "f()", "prohibited_construct"),
        ("f: {value: N}", "flag(f())", "invalid_expression"),
        ("f: {value: f()}", "f()", "invalid_size"),
        ("f: {value: f() + f() + f()}", "f()", "invalid_size"),
        ("f: {params: [x], value: f($x + $x + $x + $x)}", "f(1)", "invalid_size"),
    ],
)
def test_a_mistake_is_refused(rule, formula, condition):
    assert get_conditions(run_derivation(formula, extra=f"rules:\n  {rule}\n")) == [condition]


COMPANY = """
    rules:
      level:
        description: High where $value exceeds $limit.
        source: the analysis plan.
        params: [value, limit: 1]
        value: case($value > $limit, 'high', 'low')
      graded:
        params: [prefix, limit]
        intermediates:
          - {id: "${prefix}_FIRST", dataset: A, key: [S], order_by: [A.N], keep: first}
        columns:
          - {name: "${prefix}GR", type: str, label: Grade of $prefix, derivation: "level(N, $limit)"}
          - {name: "${prefix}N", type: int, label: First, derivation: "${prefix}_FIRST.N"}
          - {name: "${prefix}X", type: str, derivation: UNDECLARED}
      relabelled:
        columns: [{use: "graded(C, 1)"}, {name: CGR, label: Company label}]
      copies:
        params: [names]
        rows:
          - {for: [name], in: $names, yield: {id: "${name}", derivations: {K: "'${name}'"}}}
"""
SPEC = """
    include: [company.yaml]
    domain: X
    keys: [N]
    input: {A: {path: a.csv, types: {N: int}}}
    output: {path: x.csv, columns: [N, AGR, AN, BGR]}
    columns:
      - {name: N, type: int, label: Number, derivation: A.N}
      - {name: S, type: str, derivation: A.S}
      - use: graded(A, 1)
      - use: {graded: {prefix: B, limit: 2}}
      - {name: BGR, label: Own label}
"""


@pytest.fixture
def write_spec(tmp_path):
    def write_spec(spec=SPEC, company=COMPANY):
        return write_files(tmp_path, {"spec.yaml": spec, "company.yaml": company, "a.csv": "N,S\n1,a\n2,a\n3,b\n"})

    return write_spec


def test_a_group_rule_adds_declarations_that_the_layer_can_override(write_spec):
    spec = yamaa.spec(write_spec())
    assert spec.run().frame.rows() == [(1, "low", 1, "low"), (2, "high", 1, "low"), (3, "high", 3, "high")]
    assert [spec.plan().columns[name].declared.label for name in ("AGR", "BGR")] == ["Grade of A", "Own label"]


def test_a_rule_can_override_a_rule_that_it_uses(write_spec):
    plan = yamaa.spec(write_spec(SPEC.replace("BGR]", "CGR]") + "      - use: relabelled\n")).plan()
    assert plan.columns["CGR"].declared.label == "Company label"


def test_a_changed_definition_rebuilds_the_dataset(write_spec, tmp_path):
    grades = []
    for company in (COMPANY, COMPANY.replace("$value > $limit", "$value >= $limit")):
        assert yamaa.spec(write_spec(company=company)).update().errors == []
        grades.append((tmp_path / "x.csv").read_text().splitlines()[1])
    assert grades == ["1,low,1,low", "1,high,1,low"]


def test_what_a_rule_offers_in_vain_is_not_reported(write_spec):
    path = write_spec()
    assert (yamaa.spec(path).plan().warnings, len(yamaa.lint(path).findings)) == ([], 0)


def test_templates_are_inserted_at_the_call(write_spec):
    rows = """
      - {name: K, type: str}
    rows:
      - use: copies([p, q])
      - {id: last, derivations: {K: "'r'"}}
    """
    spec = SPEC.replace("keys: [N]", "keys: [N, K]").replace("[N, AGR, AN, BGR]", "[N, K]") + rows
    assert "".join(yamaa.spec(write_spec(spec)).run().frame["K"]) == "pppqqqrrr"


@pytest.mark.parametrize(
    ("entry", "condition"),
    [
        ("graded(A, 3)", "duplicate_identifier"),
        ("relabelled\n      - {name: BGR}", "duplicate_identifier"),
        ("level(N)", "invalid_call"),
        ("graded", "invalid_call"),
        ("[graded]", "invalid_call"),
        ("graded(C, 1", "invalid_expression"),
        ("gradde(C, 1)", "prohibited_function"),
    ],
)
def test_a_wrong_use_is_refused(write_spec, entry, condition):
    assert set(get_conditions(yamaa.spec(write_spec(f"{SPEC}      - use: {entry}\n")).check())) == {condition}


def test_an_error_points_at_the_call_and_at_each_definition(write_spec):
    (error,) = yamaa.spec(write_spec(SPEC.replace("graded(A, 1)", "graded(A, S)"))).check().errors
    assert (error.location.file.name, error.location.line_text.strip()) == ("spec.yaml", "- use: graded(A, S)")
    sites = [(site.name, site.definition.file.name, site.definition.line) for site in error.location.rules]
    assert sites == [("graded", "company.yaml", 14), ("level", "company.yaml", 8)]
    assert "In the rule level, at " in str(error)
    assert "value: case($value > $limit" in str(error)
    assert [rule["name"] for rule in json.loads(error.to_row()["context"])["rules"]] == ["graded", "level"]


def test_the_mapping_and_explain_give_the_rule_in_words(write_spec):
    spec = yamaa.spec(write_spec())
    words = "Rule level: High where N exceeds 2. Source: the analysis plan."
    method = format_lines(describe_method(spec.plan(), "BGR"))
    assert method.startswith(words)
    assert '"high"' in method
    assert words in str(yamaa.explain(spec, "BGR", {"N": 3}))


def test_coverage_counts_each_call_apart(write_spec):
    column = '      - {name: V, type: str, derivation: "str_template(level(N, 0), level(N, 5))"}\n'
    coverage = yamaa.spec(write_spec(SPEC.replace("AN, BGR", "BGR, V") + column)).run(coverage=True).coverage
    branches = [row for row in coverage.to_pylist() if row["name"] == "1"]
    assert [row["rows"] for row in branches] == [2, 1, 3, 0]
    assert len({row["spec_path"] for row in branches}) == 4


def test_the_resolved_specification_is_complete(write_spec, tmp_path):
    spec = yamaa.spec(write_spec())
    document = spec.resolve()["entries"][0]["specification"]
    assert list(document["rules"]) == ["graded", "level"]
    (tmp_path / "resolved.yaml").write_text(dump_documents([document]))
    assert yamaa.spec(tmp_path / "resolved.yaml").run().frame.equals(spec.run().frame)


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [("$value > $limit", "$value >= $limit", True), ("High where", "Low where", True), ("{K:", "{J:", False)],
)
def test_the_hash_covers_the_definitions_that_are_used(write_spec, old, new, is_changed):
    hashes = [
        hash_plans([yamaa.spec(write_spec(company=text)).plan()]) for text in (COMPANY, COMPANY.replace(old, new))
    ]
    assert (hashes[0] != hashes[1]) == is_changed


def test_portable_lint_lists_each_call_and_interval(write_spec):
    column = "      - {name: V, type: date, label: V, derivation: to_date(S) + 1 DAY}\n"
    findings = yamaa.lint(write_spec(SPEC.replace("BGR]", "BGR, V]") + column), portable=True).findings.to_pylist()
    assert sorted(each["message"].removesuffix(" is not in yamaa 1.0.0") for each in findings) == [
        *["a call of an operation or a rule"] * 3,
        "a date plus or minus an interval",
        "the field rules or library",
    ]


def test_the_json_schema_accepts_rules(write_spec, tmp_path):
    write_spec()
    for name in ("spec.yaml", "company.yaml"):
        jsonschema.validate(read_document(tmp_path / name).to_plain(), json.loads(yamaa.schema("spec")))
