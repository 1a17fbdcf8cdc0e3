"""One small specification for each clause of the language's rules, with the values or the condition that it states."""

import json
from datetime import date, datetime

import pytest
from kit import get_conditions, write_files

import yamaa

FUNCTION_FILES = {
    "project.yaml": 'yamaa: "1.0"\ntype: project\nfunctions: [same.yaml]\nadam: {specs: [spec.yaml]}',
    "same.yaml": """
        yamaa: "1.0"
        type: function
        name: same
        description: Returns its argument.
        params: [{name: x, type: int}]
        returns: int
        implementations: {python: rule_functions.same}
        tests:
        - {id: a, covers: [normal, boundary], args: {x: -1}, result: -1}
        - {id: b, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
    """,
    "rule_functions.py": "def same(x):\n    return x\n",
}
INPUTS = {
    "a.csv": "ID,N,X,S,D\na,1,2,P,2024-03-10\na,2,,Q,2024-03-20\nb,3,0,P,\n",
    "b.csv": "ID,K,Y,T,E\na,1,1.5,P,2024-03-08\na,2,2.5,Q,2024-03-12\na,3,,Q,\nc,4,4,R,2024-01-01\n",
}
HEADER = """domain: OUT
keys: [ID, N]
input:
  A: {path: a.csv, key: [ID], types: {N: int, X: int, D: date}}
  B: {path: b.csv, key: [ID], types: {K: int, Y: float, E: date}}
  C: {path: a.csv, types: {N: int}}
"""
PAIRS = "{id: P, dataset: A, inner_join: B, key: [ID], derivations: {ID: A.ID, N: A.N * 10 + B.K, K: B.K}}"
GROUPED = "rows: [{id: r, dataset: A, group_by: [A.ID], derivations: {ID: A.ID, N: '1', V: %s}}]"
TWO_DRIVERS = """rows:
- {id: a, dataset: C, derivations: {ID: C.ID, N: C.N}}
- {id: b, dataset: B, derivations: {ID: B.ID, N: B.K + 10}}"""


def make_case(
    expected, derivation=None, intermediates="", type="float", rest="base: A", output="", checks="", columns=()
):
    """The column V has `derivation` and follows `columns`. `expected` is the list of its values, or a condition."""
    keys = [("ID", "str"), ("N", "int")]
    has_base = "rows:" not in rest
    declared = [f"name: {name}, type: {each}" + f", derivation: A.{name}" * has_base for name, each in keys]
    last = f"name: V, type: {type}, verifications: [{checks}]" + f", derivation: {derivation}" * bool(derivation)
    text = f"{HEADER}output: {{path: out.csv, report: report.csv, columns: [ID, N, V], {output}}}\n"
    text += f"intermediates: [{intermediates}]\n{rest}\ncolumns:\n"
    text += "".join(f"- {{{each}}}\n" for each in (*declared, *columns, last))
    return text, expected


def make_lookup_case(expected, fields, derivation="L.K", others="", dataset="B", **options):
    return make_case(expected, derivation, f"{{id: L, dataset: {dataset}, {fields}}}, {others}", **options)


def make_repeat_case(expected, count, fields="", dataset="A", others=""):
    relation = f"{{id: R, dataset: {dataset}, repeat: {{count: {count}, index: I}}, {fields}"
    relation += f" derivations: {{ID: {dataset}.ID, J: I}}}}, {others}"
    return make_case(expected, "{aggregate: {key: [ID], expr: SUM(R.J)}}", relation)


PIVOT = "key: [ID], pivot: {name: T, value: Y, fields: [P, Q]}"
LAST = "order_by: [B.K], keep: last"
NEAREST = "key: [ID], nearest: {source: E, to: A.D, unit: day}"
WINDOW = "window: {group_by: [ID], order_by: [N]}"
CASES = {
    "grouped key": make_case(
        "ungrouped_driver_field", None, f"{{id: L, dataset: B, key: {{T: A.S}}, {LAST}}}", rest=GROUPED % "L.K"
    ),
    "grouped range": make_case(
        "ungrouped_driver_field",
        None,
        f"{{id: L, dataset: B, key: [ID], between: {{value: A.N, lower: K}}, {LAST}}}",
        rest=GROUPED % "L.K",
    ),
    "grouped source range": make_case(
        "ungrouped_driver_field",
        rest=GROUPED % f"{{source: {{variable: B.K, between: {{value: A.N, lower: K}}, {LAST}}}}}",
    ),
    "grouped nearest": make_case(
        "ungrouped_driver_field", None, f"{{id: L, dataset: B, {NEAREST}}}", rest=GROUPED % "L.K"
    ),
    "aggregate key bare field": make_case("unknown_field", "{aggregate: {key: {T: S}, expr: SUM(B.Y)}}"),
    "aggregate key list of fields": make_case("unknown_field", "{aggregate: {key: [T], expr: SUM(B.Y)}}"),
    "empty key": make_lookup_case("invalid_field_type", "key: []"),
    "key none": make_lookup_case([4, 4, 4], f"key: none, {LAST}"),
    "key none, several": make_lookup_case("multiple_matches", "key: none"),
    "key of the domain": make_lookup_case("unknown_field", f"key: {{ID: OUT.ID}}, {LAST}"),
    "empty order": make_lookup_case("unpaired_fields", "key: [ID], order_by: [], keep: first"),
    "later derivation": make_lookup_case("unknown_field", f"key: [ID], {LAST}, derivations: {{U: W, W: K}}", "L.U"),
    "unrelated input": make_lookup_case("unknown_field", "key: [ID, N], derivations: {U: B.K}", "L.U", dataset="A"),
    "shadowed field": make_lookup_case("duplicate_derivation", f"key: [ID], {LAST}, derivations: {{Y: K}}", "L.Y"),
    "reducer in derivation": make_lookup_case(
        "prohibited_function", f"key: [ID], {LAST}, derivations: {{U: SUM(K)}}", "L.U"
    ),
    "unmatched donor is not derived": make_lookup_case(
        [1, 2, None], "key: [ID], derivations: {U: OUT.N / (4 - K)}, order_by: [B.K], keep: last", "L.U"
    ),
    "donor rank": make_lookup_case(
        [2, 2, None],
        "key: [ID], filter: B.R = 1, derivations:"
        " {R: {rank: {window: {group_by: [ID], order_by: [{variable: Y, direction: desc, nulls: last}]}}}}",
    ),
    "filter of another driver": make_case(
        "unknown_field", "L.K", f"{{id: L, dataset: B, key: [ID], filter: B.K = C.N, {LAST}}}", rest=TWO_DRIVERS
    ),
    "row filter reads another driver": make_case(
        "unknown_field",
        "'1'",
        f"{{id: L, dataset: B, key: [ID], filter: B.K = C.N, {LAST}}}",
        rest=TWO_DRIVERS.replace("id: b,", "id: b, filter: L.K = 1,"),
    ),
    "warning without selection": make_lookup_case(
        "value_not_permitted", "key: [ID], verifications: [{unique: {columns: [ID], severity: warning}}]"
    ),
    "warning with selection": make_lookup_case(
        [3, 3, None], f"key: [ID], {LAST}, verifications: [{{unique: {{columns: [ID], severity: warning}}}}]"
    ),
    "warning with nearest": make_lookup_case(
        [1, 2, None], f"{NEAREST}, verifications: [{{unique: {{columns: [ID], severity: warning}}}}]"
    ),
    "unique, current row filter": make_lookup_case(
        "correlated_filter_with_unique_verification", "key: [ID], filter: B.K = OUT.N, verifications: [{unique: [K]}]"
    ),
    "unique, current row derivation": make_lookup_case(
        "correlated_derivation_with_unique_verification",
        f"key: [ID], {LAST}, derivations: {{U: OUT.N}}, verifications: [{{unique: [K]}}]",
        "L.U",
    ),
    "nearest with keep": make_lookup_case("prohibited_construct", f"{NEAREST}, {LAST}"),
    "nearest required": make_lookup_case("unmatched_key", f"{NEAREST}, require_match: true"),
    "nearest absent": make_lookup_case([1, 2, 9], f"{NEAREST}, absent: 9"),
    "nearest unit": make_lookup_case("value_not_permitted", NEAREST.replace("day", "hour")),
    "adjacent ranges": make_lookup_case(
        [1, 2, None], "key: [ID], derivations: {H: K + 1}, between: {value: N, lower: K, upper: H, closed: left}"
    ),
    "open range": make_lookup_case(
        [None, 1, None], f"key: [ID], between: {{value: N, lower: K, closed: neither}}, {LAST}"
    ),
    "source range": make_case([1, 2, None], f"{{source: {{variable: B.K, between: {{value: N, lower: K}}, {LAST}}}}}"),
    "pivot selection": make_lookup_case([2.5, 2.5, None], f"{PIVOT}, order_by: [B.K], keep: first", "L.Q"),
    "pivot nearest": make_lookup_case([2.5, 2.5, None], f"{PIVOT}, nearest: {{source: E, to: A.D, unit: day}}", "L.Q"),
    "pivot unread repeat": make_lookup_case([1.5, 1.5, None], PIVOT, "L.P"),
    "pivot repeat": make_lookup_case("multiple_matches", PIVOT, "L.Q"),
    "pivot absent": make_lookup_case([None, None, 7], f"{PIVOT}, {LAST}, absent: 7", "L.Q"),
    "pivot stored field": make_lookup_case("unknown_field", PIVOT, "L.K"),
    "pivot name type": make_lookup_case("incompatible_input_type", PIVOT.replace("name: T", "name: K"), "L.P"),
    "pivot lists a field": make_lookup_case("duplicate_derivation", PIVOT.replace("Q]", "Q, E]"), "L.P"),
    "pivot required": make_lookup_case("prohibited_construct", f"{PIVOT}, require_match: true", "L.P"),
    "pivot in a formula": make_lookup_case([4, 4, None], f"{PIVOT}, order_by: [B.K], keep: first", "L.P + L.Q"),
    "repeat": make_repeat_case([4, 4, 6], "A.N"),
    "repeat filter": make_repeat_case([2, 2, 5], "A.N", "filter: I > 1,"),
    "repeat missing count": make_repeat_case("invalid_repeat_count", "A.X"),
    "repeat missing count, filtered": make_repeat_case("invalid_repeat_count", "A.X", "filter: A.X IS NOT NULL,"),
    "repeat text count": make_repeat_case("incompatible_input_type", "A.S"),
    "repeat float count": make_repeat_case("incompatible_input_type", "A.N / 1"),
    "repeat with key": make_repeat_case("prohibited_construct", "A.N", "key: [ID],"),
    "repeat over a relation": make_repeat_case(
        [3, 3, None], "F.X", "", "F", "{id: F, dataset: A, filter: A.X IS NOT NULL}"
    ),
    "repeat over a lookup": make_repeat_case(
        "invalid_intermediate_driver", "F.N", "", "F", "{id: F, dataset: A, key: [ID]}"
    ),
    "repeat beyond memory": make_repeat_case("engine_rejected", "A.N * 1000000000000000"),
    "pair lookup": make_lookup_case([3, 3, None], "key: [ID], order_by: [P.N], keep: last", dataset="P", others=PAIRS),
    "pair aggregate": make_case([6, 6, None], "{aggregate: {key: [ID], expr: COUNT(P.*)}}", PAIRS),
    "pair implicit join": make_case("no_applicable_keys", "P.K", PAIRS),
    "pair key none": make_case(
        "invalid_field_type", "{aggregate: {key: [ID], expr: COUNT(P.*)}}", PAIRS.replace("[ID]", "none")
    ),
    "record relation": make_lookup_case(
        [6, 6, None],
        "key: [ID], order_by: [F.U], keep: last",
        "L.U",
        "{id: F, dataset: B, derivations: {U: K * 2}}",
        "F",
    ),
    "record relation, current row": make_lookup_case(
        "invalid_intermediate_driver",
        "key: [ID], order_by: [F.U], keep: last",
        "L.U",
        "{id: F, dataset: B, derivations: {U: OUT.N}}",
        "F",
    ),
    "own dataset": make_lookup_case("unknown_field", "key: [ID]", dataset="L"),
    "aggregate derivation reads a selection": make_lookup_case(
        [15, 15, None],
        f"key: [ID], {LAST}",
        "{aggregate: {derivations: {U: {type: int, derivation: B.K + L.K}}, expr: SUM(U)}}",
    ),
    "aggregate unknown variable": make_case(
        "unknown_derive_variable", "{aggregate: {derivations: {U: {type: int, derivation: B.K}}, expr: SUM(W)}}"
    ),
    "distinct sum": make_case("unpaired_fields", "{aggregate: {expr: SUM(B.K), distinct: true}}"),
    "quantile of a mean": make_case("unpaired_fields", "{aggregate: {expr: MEAN(B.K), quantile: 0.5}}"),
    "nested reduction": make_case("nested_reduction", "{aggregate: {expr: MAX(SUM(B.K))}}"),
    "only": make_case("aggregate_multiple_records", "{aggregate: {expr: ONLY(B.K)}}"),
    "window of another driver": make_case(
        "unknown_field", "{row_number: {window: {order_by: [C.N]}}}", rest=TWO_DRIVERS
    ),
    "window source of another driver": make_case(
        "unknown_field", f"{{locf: {{source: C.N, {WINDOW}}}}}", rest=TWO_DRIVERS
    ),
    "window of another driver with a key": make_case(
        "unknown_field", "{row_number: {window: {order_by: [B.K]}}}", rest=TWO_DRIVERS
    ),
    "window filter of another driver with a key": make_case(
        "unknown_field", "{row_number: {window: {order_by: [N], filter: B.K > 1}}}", rest=TWO_DRIVERS
    ),
    "window source of the input of a driver": make_case(
        "unknown_field",
        f"{{locf: {{source: B.K, {WINDOW}}}}}",
        "{id: R, dataset: B, filter: B.K > 1}",
        rest=TWO_DRIVERS.replace("dataset: B", "dataset: R").replace("B.", "R."),
    ),
    "window of a shared driver": make_case(
        [5, 3, 1, 6, 4, 2],
        "{row_number: {window: {order_by: [{variable: C.N, direction: desc}, N]}}}",
        rest=TWO_DRIVERS.replace("B.K", "C.N").replace("B", "C"),
    ),
    "pair with a missing key": make_case(
        [1, None, 1],
        "{aggregate: {key: [N], expr: COUNT(P.*)}}",
        "{id: P, dataset: A, inner_join: R, key: {Z: A.X}, derivations: {N: A.N}},"
        "{id: R, dataset: A, derivations: {Z: A.X}}",
    ),
    "geometric mean": make_case([2.0, 2.0, None], "{aggregate: {expr: GEOMEAN(B.K * 2), filter: B.K = 1}}"),
    "variance of one value": make_case([None] * 3, "{aggregate: {expr: VARIANCE(B.Y), filter: B.T = 'Q'}}"),
    "count of missing values": make_case([0, 0, None], "{aggregate: {expr: COUNT(B.Y), filter: B.K = 3}}"),
    "share of rows in each group": make_case(
        "row_count_failed",
        "A.X",
        rest="base: A\nverifications: [{row_count: {group_by: [ID], filter: V > 0, min_fraction: 0.5}}]",
    ),
    "share of rows in an exempt group": make_case(
        [2, None, 0],
        "A.X",
        rest="base: A\nverifications: [{row_count: {group_by: [ID], filter: V > 0, min_fraction: 0.5, when: N = 2}}]",
    ),
    "range of another input": make_case(
        "unknown_field", f"{{source: {{variable: B.K, between: {{value: C.N, lower: K}}, {LAST}}}}}"
    ),
    "zero offset": make_case("zero_offset", f"{{row_value: {{source: N, offset: 0, {WINDOW}}}}}"),
    "own later value": make_case("dependency_cycle", f"{{row_value: {{source: V, offset: 1, {WINDOW}}}}}"),
    "own earlier value": make_case([None] * 3, f"{{row_value: {{source: V, offset: -1, {WINDOW}}}}}"),
    "own first available": make_case("dependency_cycle", "{first_available: {sources: [V, N]}}"),
    "duration of text": make_case("incompatible_input_type", "{calendar_duration: {start: A.S, end: A.D}}", type="str"),
    "cut of text": make_case(
        "incompatible_input_type", "{cut: {source: A.S, breaks: [1], labels: [a, b]}}", type="str"
    ),
    "least of mixed types": make_case("incomparable_sources", "{least: {sources: [N, A.D]}}"),
    "comparison as a value": make_case("prohibited_construct", "N > 1"),
    "logarithm of zero": make_case("ln_of_nonpositive", "LOG10(A.X)"),
    "root of a negative base": make_case("invalid_power", "POWER(0 - N, 0.5)"),
    "decimal of text": make_case("incompatible_input_type", "{str_decimal: {source: A.S, decimals: 1}}", type="str"),
    "delimiters of upper": make_case(
        "unknown_field", "{str_case: {source: A.S, to: upper, delimiters: '-'}}", type="str"
    ),
    "impute from a date": make_case(
        [datetime(2024, 3, 10, 23, 59, 59), datetime(2024, 3, 20, 23, 59, 59), None],
        "{impute: {type: datetime, source: A.D, time: last}}",
        type="datetime",
    ),
    "impute from other text": make_case(
        "invalid_date_text", "{impute: {type: datetime, source: A.S, time: last}}", type="datetime"
    ),
    "shift by months": make_case(
        [date(2024, 4, 10), date(2024, 5, 20), None],
        "{shift: {type: date, source: A.D, amount: N, unit: month}}",
        type="date",
    ),
    "unknown order term": make_case("undeclared_column", "N", output="order_by: [W]"),
    "qualified order term": make_case("undeclared_column", "N", output="order_by: [A.X]"),
    "checks of kept rows": make_case([2, 0], "A.X", output="filter: N <> 2", checks="{not_missing: {}}"),
    "missing text": make_case("missing_text_collision", "\"'.'\"", type="str", output="missing: '.'"),
    "missing text in a dropped row": make_case([], "\"'.'\"", type="str", output="missing: '.', filter: N > 5"),
    "filter beside rows": make_case("conflicting_row_construction", "N", rest=f"filter: A.N > 1\n{TWO_DRIVERS}"),
    "no derivation": make_case("missing_derivation"),
    "codelist without a project": make_case(
        "project_binding_missing", "{decode: {source: A.S, codelist: C}}", type="str"
    ),
    "checks of dropped rows": make_case([2], "A.X", output="filter: V > 0", checks="{range: {min: 1}}"),
    "window before the output filter": make_case([2], f"{{row_number: {{{WINDOW}}}}}", output="filter: N = 2"),
    "missing share": make_case("not_missing_failed", "A.X", checks="{not_missing: {max_fraction: 0.3}}"),
    "missing share of kept rows": make_case(
        [None, 0], "A.X", output="filter: N > 1", checks="{not_missing: {max_fraction: 0.5}}"
    ),
    "baseline tie": make_case(
        "ambiguous_baseline",
        "{baseline_flag: {date: T, source: N, reference: T, window: {group_by: [ID]}}}",
        type="str",
        columns=["name: T, type: date, derivation: \"DATE '2024-01-01'\""],
    ),
    "written ties": make_case(
        [1.01, 2.01, 3.02],
        "{round_half_away_from_zero: {source: T, digits: 2}}",
        columns=["name: T, type: float, derivation: N * 1.005"],
    ),
    "duration of hours": make_case(
        ["PT1H6M", "PT2H12M", "PT3H18M"],
        "{duration_text: {source: T, unit: hour}}",
        type="str",
        columns=["name: T, type: float, derivation: N * 1.1"],
    ),
    "reversed calendar duration": make_case(
        ["-P1M10D", "-P1M20D", None],
        "{calendar_duration: {start: A.D, end: T}}",
        type="str",
        columns=["name: T, type: date, derivation: \"DATE '2024-01-31'\""],
    ),
    "time flag of a date": make_case(
        ["H", "H", None],
        "{imputation_flag: {source: T, part: time}}",
        type="str",
        columns=["name: T, type: datetime, derivation: {impute: {type: datetime, source: A.D, time: first}}"],
    ),
    "date flag of an imputed date": make_case(
        ["D"] * 3,
        "{imputation_flag: {source: T, part: date}}",
        type="str",
        columns=[
            "name: S, type: str, derivation: \"'2025-03'\"",
            "name: U, type: date, derivation: {impute: {type: date, source: S, day: last}}",
            "name: T, type: datetime, derivation: {impute: {type: datetime, source: U, time: last}}",
        ],
    ),
    "piece after a word end": make_case(
        ["c-d"] * 3,
        "{str_substr: {source: T, length: 4, piece: 2}}",
        type="str",
        columns=["name: T, type: str, derivation: \"'a bb  c-d  '\""],
    ),
    "only whitespace is no piece": make_case(
        [None] * 3,
        "{str_substr: {source: T, length: 4, piece: 2}}",
        type="str",
        columns=["name: T, type: str, derivation: \"'a bb   '\""],
    ),
    "quartile of the output": make_case(
        [1.5] * 3, "{aggregate: {expr: Q1(N), group_by: [T]}}", columns=["name: T, type: int, derivation: 1"]
    ),
    "pair filter": make_lookup_case(
        [2, 2, None],
        "key: [ID], order_by: [P.N], keep: first",
        dataset="P",
        others=PAIRS.replace("key:", "filter: B.K > A.N, key:"),
    ),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_a_specification_gives_the_values_or_the_condition_of_its_rule(tmp_path, text, expected):
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": text, **INPUTS})).run()
    if isinstance(expected, str):
        assert expected in get_conditions(run), run
    else:
        assert run.status == "succeeded", run
        assert run.frame["V"].to_list() == expected


@pytest.mark.parametrize(
    ("selection", "expected"), [("", ["invalid_derive_step"]), ("order_by: [A.N], keep: first", [])]
)
def test_a_function_of_a_donor_record_reads_only_a_lookup_with_a_selection(tmp_path, selection, expected):
    fields = f"key: [ID], {LAST}, derivations: {{U: {{function: {{name: same, args: {{x: M.X}}}}}}}}"
    text, _ = make_lookup_case(expected, fields, "L.U", f"{{id: M, dataset: A, key: {{N: B.K}}, {selection}}}")
    path = write_files(tmp_path, {"spec.yaml": f"model: ADaM\n{text}", **INPUTS, **FUNCTION_FILES})
    assert get_conditions(yamaa.spec(path).run()) == expected


ODM_ITEM = """<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3" xmlns:v="urn:v" xmlns:w="urn:w">
<ClinicalData StudyOID="S" MetaDataVersionOID="1"><SubjectData SubjectKey="a"><StudyEventData StudyEventOID="E">
<FormData FormOID="F"><ItemGroupData ItemGroupOID="G"><ItemData ItemOID="I" %s/></ItemGroupData></FormData>
</StudyEventData></SubjectData></ClinicalData></ODM>"""


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('Value="1" IsNull="Yes"', "source_odm_value_unsupported"),
        ('Value="a & b"', "source_odm_xml_malformed"),
        ('Value="1" v:ItemName="a" w:ItemName="b"', "source_odm_attribute_ambiguous"),
    ],
)
def test_an_odm_item_fails_with_the_condition_of_its_rule(tmp_path, attributes, expected):
    with pytest.raises(yamaa.Error) as caught:
        yamaa.read_odm(write_files(tmp_path, {"odm.xml": ODM_ITEM % attributes}))
    assert get_conditions(caught.value) == [expected]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('ID,N\na"b,1\n', "source_quote_in_bare_field"),
        ('ID,N\n"a"b,1\n', "source_text_after_quote"),
        ("ID,N,N\na,1,2\n", "source_field_name_duplicate"),
        ("ID,N\na,1 kg\n", "field_parse_failed"),
    ],
)
def test_a_csv_file_fails_with_the_condition_of_its_rule(tmp_path, content, expected):
    text = make_case(expected, "N")[0].replace(", X: int, D: date", "")
    assert get_conditions(yamaa.spec(write_files(tmp_path, {"spec.yaml": text, "a.csv": content})).run()) == [expected]


@pytest.mark.parametrize(
    ("version", "number", "expected"),
    [
        ("1.1", 2.0, []),
        ("1.0.0", 1, ["source_dataset_json_invalid"]),
        ("1.1.0", "1", ["source_dataset_json_invalid"]),
        ("1.1.0", 2.5, ["field_parse_failed"]),
    ],
)
def test_a_dataset_json_file_gives_the_condition_of_its_rule(tmp_path, version, number, expected):
    types = {"ID": "string", "N": "integer"}
    content = dict.fromkeys(["itemGroupOID", "name", "label"], "A") | {
        "datasetJSONCreationDateTime": "2024-02-29T08:30:00",
        "datasetJSONVersion": version,
        "records": 1,
        "columns": [{"itemOID": name, "name": name, "label": name, "dataType": each} for name, each in types.items()],
        "rows": [["a", number]],
    }
    text = make_case(expected, "N")[0].replace("a.csv, key: [ID], types: {N: int, X: int, D: date}", "a.json")
    path = write_files(tmp_path, {"spec.yaml": text, "a.json": json.dumps(content)})
    assert get_conditions(yamaa.spec(path).run()) == expected
