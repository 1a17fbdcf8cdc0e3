"""A template with `dataset: SELF` builds rows from those of the earlier templates."""

from random import Random

import pytest
from kit import get_conditions, write_files
from row_kit import describe_rule, draw_records, run_rows, write_spec

import yamaa
from yamaa.describe.descriptions import describe_template
from yamaa.describe.lines import format_lines
from yamaa.qc.explain import Explainer

COLUMNS = ("USUBJID", "SEQ", "KIND", "N", "X", "Y", "S", "TWICE", "POSITION")
SUBJECTS = [{"USUBJID": subject, "Y": number} for number, subject in enumerate("dzab", 1)]


def make_spec(*templates, columns=""):
    """TWICE is a formula of the row. POSITION is a window that a template can finish, and SEQ one over all rows."""
    entries = "".join(
        f"- {{id: t{number}, dataset: SELF, {options}, derivations: {{KIND: {number}, {derivations}}}}}\n"
        for number, (options, derivations) in enumerate(templates, 1)
    )
    return f"""
keys: [USUBJID, SEQ]
output: {{path: out.csv, columns: [{", ".join(COLUMNS)}]}}
intermediates: [{{id: VISITS, dataset: B, filter: B.Y > 1}}]
rows:
- {{id: collected, dataset: A}}
{entries}
columns:
- {{name: USUBJID, type: str, derivation: A.USUBJID}}
- {{name: SEQ, type: int, derivation: {{row_number: {{window: {{group_by: [USUBJID], order_by: [KIND]}}}}}}}}
- {{name: KIND, type: int, derivation: 0}}
- {{name: N, type: int, derivation: A.N}}
- {{name: X, type: int, derivation: A.X}}
- {{name: Y, type: int, derivation: A.Y}}
- {{name: S, type: str, derivation: A.S}}
- {{name: TWICE, type: int, derivation: 2 * X}}
- {{name: POSITION, type: int, derivation: {{row_number: {{window: {{group_by: [USUBJID], order_by: [N]}}}}}}}}
{columns}"""


def group_rows(rows, *names):
    groups = {}
    for row in rows:
        groups.setdefault(tuple(row[name] for name in names), []).append(row)
    return groups.values()


def sort_rows(rows, *names):
    return sorted(rows, key=lambda row: [(row[name] is not None, row[name]) for name in names])


def number_rows(rows, column, order):
    for group in group_rows(rows, "USUBJID"):
        for number, row in enumerate(sort_rows(group, order), 1):
            row[column] = number


def summarize_group(group, *names):
    return dict.fromkeys(COLUMNS) | {name: group[0][name] for name in names}


def copy_rows(rows):
    return [row | {"X": row["X"] + 1, "Y": row["X"]} for row in rows if row["X"] and row["X"] > 2]


def keep_lowest(rows):
    return [sort_rows(group, "X")[0] for group in group_rows([row for row in rows if row["X"]], "USUBJID", "S")]


def keep_last(rows):
    return [sort_rows(group, "POSITION")[-1] for group in group_rows(rows, "USUBJID")]


def sum_groups(rows):
    groups = group_rows([row for row in rows if row["X"] is not None], "USUBJID", "Y")
    return [summarize_group(group, "USUBJID", "Y") | {"X": sum(row["X"] for row in group)} for group in groups]


def carry_forward(rows):
    return [
        sort_rows(earlier, "Y", "X")[-1] | {"Y": visit}
        for group in group_rows([row for row in rows if row["X"] is not None], "USUBJID", "S")
        for visit in (2, 3, 4)
        if (earlier := [row for row in group if row["Y"] and row["Y"] < visit])
        and all(row["Y"] != visit for row in group)
    ]


def select_for_each_subject(rows):
    matches = [[row for row in rows if row["USUBJID"] == each["USUBJID"] and row["S"] == "P"] for each in SUBJECTS]
    return [
        sort_rows(group, "X")[-1] if group else summarize_group([subject], "USUBJID")
        for subject, group in zip(SUBJECTS, matches, strict=True)
    ]


LOCF = "filter: X IS NOT NULL, group_by: [USUBJID, S], order_by: [X], locf: "
ORACLES = {
    ("filter: X > 2", "X: X + 1, Y: X"): copy_rows,
    ("filter: X > 0, group_by: [USUBJID, S], order_by: [X], keep: first", ""): keep_lowest,
    ("group_by: [USUBJID], order_by: [POSITION], keep: last", ""): keep_last,
    ("filter: X IS NOT NULL, group_by: [USUBJID, Y]", "X: {aggregate: SUM(X)}"): sum_groups,
    (LOCF + "{field: Y, values: [2, 3, 4]}", ""): carry_forward,
    (LOCF + "{field: Y, dataset: VISITS}", ""): carry_forward,
    ("for_each: B, filter: S = 'P', group_by: [USUBJID], order_by: [X], keep: last", ""): select_for_each_subject,
}


@pytest.mark.parametrize("seed", range(8))
def test_derived_rows_match_a_row_by_row_oracle(tmp_path, seed):
    random = Random(seed)
    a = draw_records(random, 0 if seed == 7 else 14)
    templates = random.sample([[*ORACLES][seed % len(ORACLES)], *random.sample([*ORACLES], 2)], 3)
    rows, is_finished, written = [record | {"KIND": 0} for record in a], False, []
    for kind, (options, derivations) in enumerate(templates, 1):
        after = ", after: POSITION" * (random.random() < 0.3)
        written.append((options + after, derivations))
        if not is_finished and "POSITION" in options + after:
            number_rows(rows, "POSITION", "N")
            is_finished = True
        rows += [row | {"KIND": kind} for row in ORACLES[options, derivations](rows)]
    number_rows([] if is_finished else rows, "POSITION", "N")
    number_rows(rows, "SEQ", "KIND")
    expected = [tuple((row | {"TWICE": row["X"] and 2 * row["X"]})[name] for name in COLUMNS) for row in rows]
    assert run_rows(write_spec(tmp_path, make_spec(*written), a, SUBJECTS)) == expected


PIVOT = ("group_by: [USUBJID, Y], pivot: {name: S, value: X, fields: [P, Q]}", "X: 10 * P + Q")


def test_a_pivot_computes_a_parameter_where_every_name_has_a_value(tmp_path):
    random = Random(0)
    a = [group[0] for group in group_rows(draw_records(random, 80), "USUBJID", "Y", "S")]
    groups = [(group[0], {row["S"]: row["X"] for row in group}) for group in group_rows(a, "USUBJID", "Y")]
    expected = [
        (first["USUBJID"], 10 * values["P"] + values["Q"], first["Y"])
        for first, values in groups
        if None not in (values.get("P"), values.get("Q"))
    ]
    rows = run_rows(write_spec(tmp_path, make_spec(PIVOT), a))[len(a) :]
    assert expected and [(row[0], row[4], row[5]) for row in rows] == expected


def test_summary_and_locf_columns_are_described(tmp_path):
    spec = write_spec(tmp_path, make_spec(PIVOT, (LOCF + "{field: Y, values: [2, 3]}", "")))
    assert 'Take X from the source row of the group where S is "P".' in describe_rule(spec, "X")
    assert "Set to the value that the row is built for: one of 2, 3." in describe_rule(spec, "Y")


def test_a_pivot_stops_at_two_rows_with_one_name(tmp_path):
    spec = write_spec(tmp_path, make_spec(PIVOT), [{"USUBJID": "a", "X": 1, "S": "P"}] * 2)
    assert get_conditions(spec.run()) == get_conditions(spec.run(parts=2)) == ["aggregate_multiple_records"]


RECORDS = [{"USUBJID": "a", "N": 1, "X": 5, "Y": 1}, {"USUBJID": "a", "N": 2, "X": 3, "Y": 1}]
COPY_SECOND = ("filter: V IS NOT NULL AND N = 2", "X: 100")


@pytest.mark.parametrize(
    ("template", "derivation", "expected"),
    [
        (COPY_SECOND, "{aggregate: {expr: SUM(X), group_by: [USUBJID]}}", [8, 8, 8]),
        (("filter: N = 2", "X: 100"), "{aggregate: {expr: SUM(X), group_by: [USUBJID]}}", [108, 108, 108]),
        (("filter: N = 2", "V: 0"), "{aggregate: {expr: SUM(X), group_by: [USUBJID]}}", [8, 8, 0]),
        (COPY_SECOND, "X + POSITION", [6, 5, 102]),
        (COPY_SECOND, "X + A.Y", [6, 4, 4]),
        (COPY_SECOND, "{aggregate: {expr: SUM(A.X), key: {X: X}}}", [5, 3, None]),
        (COPY_SECOND, "'X + COALESCE(row_value(V, -1, group_by = [USUBJID], order_by = [N]), 0)'", [5, 8, 8]),
        (("filter: N = 2", "X: 100"), "'X + COALESCE(row_value(V, -1, order_by = [N]), 0)'", [5, 8, 108]),
        (("group_by: [USUBJID]", "X: {aggregate: {expr: MAX(X), filter: N > 1}}"), "X + 1", [6, 4, 4]),
    ],
)
def test_a_column_is_copied_or_derived_according_to_what_it_reads(tmp_path, template, derivation, expected):
    text = make_spec(template, columns=f"- {{name: V, type: int, derivation: {derivation}}}")
    run = write_spec(tmp_path, text.replace("TWICE, POSITION]", "V]"), RECORDS).run()
    assert run.frame["V"].to_list() == expected


@pytest.mark.parametrize(
    ("templates", "derivation", "expected"),
    [
        # A summary row does not copy V, so TOTAL stays unfinished and includes that row.
        ([("group_by: [USUBJID]", "X: 1")], "A.Y + TOTAL", [(9, 10), (9, 10), (9, None)]),
        # The second template copies V, because the first sets it. That finishes TOTAL.
        ([("filter: N = 1", "V: 0"), ("filter: KIND = 1", "")], "TOTAL", [(13, 13), (13, 13), (13, 0), (13, 0)]),
    ],
)
def test_a_window_is_finished_only_for_a_column_that_is_copied(tmp_path, templates, derivation, expected):
    columns = "- {name: TOTAL, type: int, derivation: {aggregate: {expr: SUM(X), group_by: [USUBJID]}}}\n"
    text = make_spec(*templates, columns=f"{columns}- {{name: V, type: int, derivation: {derivation}}}")
    rows = run_rows(write_spec(tmp_path, text.replace("TWICE, POSITION]", "TOTAL, V]"), RECORDS))
    assert [row[-2:] for row in rows] == expected


def test_a_self_lookup_reads_the_derived_rows(tmp_path):
    lookup = "{id: TOP, dataset: SELF, key: [USUBJID], order_by: [SELF.TWICE], keep: last}, "
    text = make_spec(("filter: N = 2", "X: 100"), columns="- {name: V, type: int, derivation: TOP.TWICE}")
    text = text.replace("TWICE, POSITION]", "V]").replace("intermediates: [", "intermediates: [" + lookup)
    assert [row[-1] for row in run_rows(write_spec(tmp_path, text, RECORDS))] == [200, 200, 200]


@pytest.mark.parametrize(
    ("options", "derivations", "expected"),
    [
        ("filter: Z > 1", "", "unknown_field"),
        ("after: Z", "", "undeclared_column"),
        ("group_by: []", "", "missing_required_field"),
        ("group_by: [A.X]", "", "unknown_field"),
        ("order_by: [X], keep: first", "", "missing_required_field"),
        ("group_by: [USUBJID], keep: first", "", "unpaired_fields"),
        ("group_by: [USUBJID]", "Y: X", "ungrouped_driver_field"),
        ("filter: X > 1", "Y: {aggregate: SUM(X)}", "invalid_aggregate_context"),
        ("group_by: [USUBJID], locf: {field: USUBJID, values: [a]}", "", "missing_required_field"),
        ("group_by: [USUBJID], locf: {field: Y, values: [1, 1]}", "", "invalid_field_type"),
        ("group_by: [USUBJID], locf: {field: Z, values: [1]}", "", "unknown_field"),
        ("group_by: [USUBJID], keep: last, locf: {field: Y, values: [1]}", "", "prohibited_construct"),
        ("group_by: [USUBJID], pivot: {name: S, value: X, fields: [Y]}", "", "duplicate_derivation"),
        ("group_by: [USUBJID], pivot: {name: N, value: X, fields: [P]}", "", "incompatible_input_type"),
        ("group_by: [TWICE], for_each: B", "", "unknown_field"),
    ],
)
def test_an_invalid_template_is_refused(tmp_path, options, derivations, expected):
    assert get_conditions(write_spec(tmp_path, make_spec((options, derivations))).check()) == [expected]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("- {id: collected, dataset: A}", "", "phase_boundary"),
        ("\ncolumns:\n", "- {id: late, dataset: A}\ncolumns:\n", "phase_boundary"),
        ("collected, dataset: A", "collected, dataset: A, after: X", "prohibited_construct"),
    ],
)
def test_derived_templates_follow_the_others(tmp_path, old, new, expected):
    assert expected in get_conditions(write_spec(tmp_path, make_spec(("filter: X > 1", "")).replace(old, new)).check())


def test_a_derived_row_is_described_and_traced_to_its_source_record(tmp_path):
    template = ("after: POSITION, filter: X > 0, group_by: [USUBJID], order_by: [X], keep: first", "")
    spec = write_spec(tmp_path, make_spec(template), RECORDS)
    wording = " ".join(format_lines(describe_template(plan := spec.plan(), plan.templates[1])).split())
    assert "Take the rows of the earlier templates where X is greater than 0. Group them by USUBJID." in wording
    assert "the source row's X" in describe_rule(spec, "X")
    assert "the rows of the templates before" in describe_rule(spec, "POSITION")
    (cell,) = Explainer(spec.run()).cells("X", [2])
    assert (cell.value, 2 in [record.number for record in cell.sources]) == (3, True)
    assert "take the first as the source row" in str(cell)
    assert "handler" not in [row["KIND"] for row in spec.run().report.to_pylist()]
    findings = [issue.message for issue in yamaa.lint(tmp_path / "spec.yaml", portable=True).diagnostics]
    assert "a template with `dataset: SELF` is not in yamaa 1.0.0" in findings


def test_an_early_column_may_read_a_filtered_field_of_a_later_grouped_template(tmp_path):
    spec = """
        domain: X
        keys: [ID, P]
        input: {A: {path: a.csv, key: [ID]}, B: {path: b.csv, key: [ID]}}
        output: {path: x.csv, columns: [ID, P, V]}
        rows:
        - {id: first, dataset: A, group_by: [A.ID], derivations: {ID: A.ID, P: 0}}
        - id: copy
          dataset: SELF
          filter: V = 'x' AND W IS NULL
          group_by: [ID]
          order_by: [P]
          keep: first
          for_each: B
          derivations: {P: 1}
        columns:
        - {name: ID, type: str}
        - {name: P, type: int}
        - {name: W, type: int, derivation: L.P}
        - {name: V, type: str, derivation: {source: {variable: B.F, filter: "B.F <> 'y'"}}}
        intermediates:
        - {id: L, dataset: SELF, key: {P: "30"}, order_by: [SELF.ID], keep: last}
    """
    files = {"spec.yaml": spec, "a.csv": "ID\n1\n2\n", "b.csv": "ID,F\n1,x\n2,y\n"}
    run = yamaa.spec(write_files(tmp_path, files)).run()
    assert run.frame.rows() == [("1", 0, "x"), ("2", 0, None), ("1", 1, "x"), ("2", 1, None)]
