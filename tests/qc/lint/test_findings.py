"""The findings about spelling, likely mistakes and portability."""

import pytest
from kit import PARENT_SPEC, write_files

import yamaa


def lint_child(directory, text, **options):
    files = {"spec.yaml": f"parent: parent.yaml\n{text}", "parent.yaml": PARENT_SPEC}
    return yamaa.lint(write_files(directory, files), **options)


def list_findings(result):
    return [row["finding"] for row in result.findings.to_pylist() if row["finding"] != "missing_label"]


def derive(derivation):
    return f"columns:\n- name: V\n  derivation: {derivation}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("domain: X", ["restated_inherited_value"]),
        ("domain: Y\noutput: {path: x.csv, columns: [V, N]}", ["restated_inherited_value"]),
        ("columns: [{name: N, type: int, label: N}]", ["restated_inherited_value"]),
        ("columns: [{name: N, label: N}]", []),
        ("clear: [columns.N.derivation]\ncolumns: [{name: N, derivation: A.N}]", []),
        (derive("012"), ["number_for_text"]),
        (derive("12"), []),
        (derive("{mapping: {dict: {b: 1.50, c: 1.5}}}"), ["number_for_text"]),
        (derive("{case: [{when: N = 1, then: 007}]}"), ["number_for_text"]),
        (derive("""{flag: "A.S = ''"}"""), ["empty_text_comparison"]),
        (derive("""{flag: "A.S NOT IN ('a', '')"}"""), ["empty_text_comparison"]),
        (derive("""{flag: "A.S = ''"}""") + "input: {A: {empty_string: present}}", []),
        (derive("{locf: {source: A.S, window: {order_by: [A.S]}}}"), ["window_tie"]),
        (derive("{locf: {source: A.S, window: {order_by: [A.S, N]}}}"), []),
        (derive("{locf: {source: A.S, window: {order_by: [A.N]}}}"), []),
        (derive("{rank: {window: {order_by: [A.S]}}}"), []),
        (derive("{value: A.S}"), ["redundant_long_form"]),
        (derive("{value: A.S, unconvertible: x}"), []),
        ("# yamaa-lint: allow restated_inherited_value -- pinned\ndomain: X\nkeys: [N]", ["restated_inherited_value"]),
        ("# yamaa-lint: allow number_for_text -- meant\n" + derive("012"), []),
        ("# yamaa-lint: allow number_for_text\n" + derive("012"), ["number_for_text"]),
    ],
)
def test_findings(tmp_path, text, expected):
    assert list_findings(lint_child(tmp_path, text)) == expected


def test_an_equal_path_in_another_directory_is_not_a_restatement(tmp_path):
    files = {"b/spec.yaml": "parent: ../parent.yaml\ninput: {A: a.csv}\noutput: {path: x.csv}"}
    assert list_findings(yamaa.lint(write_files(tmp_path, files | {"parent.yaml": PARENT_SPEC}))) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (derive("012"), derive("\"'012'\"")),
        (derive("{mapping: {dict: {b: 01, c: 02}}}"), derive('{mapping: {dict: {b: "01", c: "02"}}}')),
        ("input:\n  A:\n    path: b.csv  # new\n", "input:\n  A: b.csv  # new\n"),
        ("input:\n  A: # new\n    path: b.csv\n", "input:\n  A: # new\n    b.csv\n"),
        (
            "columns: [{name: V, verifications: [{not_missing: {}}]}]",
            "columns: [{name: V, verifications: [not_missing]}]",
        ),
    ],
)
def test_fix_rewrites_only_the_finding(tmp_path, text, expected):
    result = lint_child(tmp_path, text, fix=True)
    assert (list_findings(result), result.paths) == ([], [str(tmp_path / "spec.yaml")])
    assert (tmp_path / "spec.yaml").read_text().partition("parent.yaml\n")[2] == expected


def test_an_uncalled_function_is_reported_at_its_listing(tmp_path):
    function = """
        yamaa: "1.0"
        type: function
        name: f
        description: One.
        params: []
        returns: int
        implementations: {python: m.f}
        tests: [{id: a, covers: [normal, boundary], args: {}, result: 1}]
    """
    project = 'yamaa: "1.0"\ntype: project\nfunctions: [f.yaml]\nadam: {specs: [x.yaml]}'
    result = yamaa.lint(write_files(tmp_path, {"project.yaml": project, "f.yaml": function, "x.yaml": PARENT_SPEC}))
    assert list_findings(result) == ["uncalled_function"]
    assert (result.status, result.to_pylist()[0]["spec_path"]) == ("failed", "functions[0]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (derive("{str_case: {source: {str_case: {source: A.S, to: upper}}, to: lower}}"), "as an operand"),
        (derive("COALESCE(A.S, 'x')"), "COALESCE"),
        (derive("ROUND(N, 1)"), "ROUND"),
        (derive("{date_text: {source: A.S, forms: [mm-yyyy]}}"), "picture"),
        (derive("{date_text: {source: A.S, forms: [iso, dd_mon_yyyy]}}"), "dd_mon_yyyy"),
        (derive("{flag: N != 1}"), "!="),
        ("columns: [{name: V, verifications: [{max_length: 9}]}]", "shorthand"),
        ("allow: [float_noise]", "allow"),
        ("input: {A: {match_missing: true}}", "match_missing"),
        (derive("{str_case: {source: A.S, to: upper, letters: ascii}}"), "letters"),
        (derive("{row_number: {window: {order_by: [N], ties: error}}}"), "ties"),
        ("input: {A: a.xlsx}", ".xlsx"),
        ("output: {path: x.xpt}", "neither CSV nor Parquet"),
        ("output: {order_by: V}", "single value"),
        ("columns: [{name: V, derivation: W}, {name: W, type: str, derivation: A.S}]", "declared later"),
        ("metadata: {a: \u00b5g}", "beyond ASCII"),
        (
            "intermediates: [{id: R, dataset: A, repeat: {count: 1, index: I}, derivations: {N: I}},"
            " {id: T, dataset: R, repeat: {count: 1, index: I}, derivations: {N: I}, verifications: [{unique: [N]}]}]",
            "records of another",
        ),
        (
            "intermediates: [{id: L, dataset: A, key: {S: A.S}}]\n"
            "columns: [{name: V, derivation: {row_value: {source: W, offset: -1, window: {order_by: [N]}}}},"
            " {name: W, type: str, derivation: {first_available: {sources: [V, L.S]}}}]",
            "calculated history",
        ),
        (derive("{aggregate: {expr: MAX(N), group_by: [N], filter: N <= X.N}}"), "current row"),
        (
            "intermediates: [{id: R, dataset: A, expand: {field: I, values: [1]}, verifications: [{unique: [I]}]}]",
            "`expand`",
        ),
        ("metadata: {a: &x text, b: *x}", "alias"),
    ],
)
def test_portable_lists_each_addition(tmp_path, text, expected):
    assert list_findings(lint_child(tmp_path, text)) == []
    [finding] = [
        each for each in lint_child(tmp_path, text, portable=True).diagnostics if each.condition != "missing_label"
    ]
    assert finding.condition == "not_portable"
    assert expected in finding.message
