import inspect
import json
import random
import sys
from copy import replace
from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner
from kit import run_derivation, write_files

import yamaa
from yamaa.commands.main import main
from yamaa.qc.explain import Explainer, explain

EX = pl.DataFrame({"N": [1, 1, 1, 3], "DOSE": [5, 20, 10, 7], "DAY": [3, 2, 1, 1]})

ADSL = """
    domain: ADSL
    keys: [ID]
    input: {DM: {path: dm.csv, types: {AGE: int}}}
    output: {path: adsl.csv, columns: [ID, AGE], order_by: [{variable: ID, direction: desc}]}
    columns:
    - {name: ID, type: str, label: Subject, derivation: DM.ID}
    - {name: AGE, type: int, label: Age, derivation: DM.AGE}
"""
ADVS = """
    domain: ADVS
    keys: [ID, KIND, SEQ]
    input:
      VS: {path: vs.csv, types: {SEQ: int, RES: float}}
      ADSL: {path: adsl.csv, schema: adsl.yaml, key: [ID]}
    output: {path: advs.csv, columns: [ID, KIND, SEQ, AVAL, AGE], order_by: [ID, KIND, SEQ]}
    intermediates:
    - {id: DONE, dataset: VS, filter: "VS.RES IS NOT NULL", derivations: {TWICE: VS.RES * 2}}
    - {id: LAST, dataset: SELF, key: [ID], filter: "KIND = 'OBS'", order_by: [SEQ], keep: last}
    columns:
    - {name: ID, type: str}
    - {name: KIND, type: str}
    - {name: SEQ, type: int}
    - {name: AVAL, type: float}
    - {name: AGE, type: int, derivation: ADSL.AGE}
    rows:
    - id: obs
      dataset: DONE
      filter: SEQ > 1
      derivations: {ID: DONE.ID, KIND: "'OBS'", SEQ: DONE.SEQ, AVAL: DONE.TWICE}
    - id: sum
      dataset: VS
      group_by: [VS.ID]
      filter: AVAL > 10
      derivations: {ID: VS.ID, KIND: "'SUM'", SEQ: 0, AVAL: {aggregate: SUM(VS.RES)}}
    - {id: end, dataset: VS, group_by: [VS.ID], derivations: {ID: VS.ID, KIND: "'END'", SEQ: 0, AVAL: LAST.AVAL}}
"""


@pytest.fixture
def project(tmp_path):
    files = {"project.yaml": 'yamaa: "1.0"\ntype: project\nadam: {specs: [adsl.yaml, advs.yaml]}\n'}
    files |= {"adsl.yaml": ADSL, "advs.yaml": ADVS, "dm.csv": "ID,AGE\nA,40\nB,70\n"}
    return write_files(tmp_path, files | {"vs.csv": "ID,SEQ,RES\nA,1,1\nA,2,\nA,3,3\nB,1,10\nB,2,20\nB,3,30\n"})


def find_parts(explanation, role):
    return [part for _, part, _ in explanation._walk_tree() if part.role == role]


def get_record_numbers(explanations):
    return [record.number for each in explanations for record in each.records]


def test_a_case_shows_each_test_up_to_the_branch_taken():
    case = "{case: [{when: X < 0, then: 1}, {when: X < 10, then: X * 2}, {when: X < 99, then: 3}]}"
    run = run_derivation(case, "int", X=[4, None])
    rule = explain(run, "V", {"N": 1}).parts[0]
    assert [(part.role, part.value) for part in rule.parts] == [("branch 1", False), ("branch 2", True), ("then", 8)]
    assert explain(run, "V", {"N": 2}).parts[0].notes == ["No branch applies."]


def test_a_lookup_shows_the_record_that_it_chose_and_among_how_many():
    extra = "intermediates: [{id: L, dataset: EX, key: [N], order_by: [EX.DAY], keep: first}]"
    run = run_derivation("L.DOSE", "int", extra, {"EX": EX}, X=[0, 0, 0])
    cell = explain(run, "V", {"N": 1})
    assert (
        cell.value,
        get_record_numbers(find_parts(cell, "chosen")),
        get_record_numbers(find_parts(cell, "candidate")),
    ) == (10, [3], [1, 2, 3])
    assert "Found 3 records." in str(cell)
    assert "Found 0 records." in str(explain(run, "V", {"N": 2}))


@pytest.mark.parametrize(
    ("aggregate", "value", "chosen", "among"),
    [
        ("expr: SUM(EX.DOSE)", 35, [], [1, 2, 3]),
        ("expr: MAX(EX.DOSE)", 20, [2], [1, 2, 3]),
        ("expr: MIN(EX.DOSE), filter: EX.DAY < 3", 10, [3], [2, 3]),
        ("expr: SUM(EX.DOSE), between: {value: X, lower: DAY}", 30, [], [2, 3]),
    ],
)
def test_an_aggregate_shows_its_records(aggregate, value, chosen, among):
    run = run_derivation(f"{{aggregate: {{key: [N], {aggregate}}}}}", "int", tables={"EX": EX}, X=[2, 0, 0])
    cell = explain(run, "V", {"N": 1})
    assert (
        cell.value,
        get_record_numbers(find_parts(cell, "chosen")),
        get_record_numbers(find_parts(cell, "among")),
    ) == (value, chosen, among)


@pytest.mark.parametrize(("operation", "row"), [("locf: {source: X", 1), ("row_value: {offset: -1, source: X", 2)])
def test_a_window_shows_the_row_that_gave_the_value(operation, row):
    run = run_derivation(f"{{{operation}, window: {{order_by: [N]}}}}}}", "int", X=[5, 5, None, None])
    cell = explain(run, "V", {"N": 4})
    (chosen,) = find_parts(cell, "chosen")
    assert (chosen.row, [record.number for record in chosen.sources]) == (row, [row + 1])
    assert get_record_numbers(find_parts(cell, "in order")) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("where", "value", "records"),
    [
        ({"ID": "A", "KIND": "OBS"}, 6, {3}),
        ({"ID": "B", "KIND": "SUM"}, 60, {4, 5, 6}),
        ({"ID": "A", "KIND": "END"}, 6, {1, 3}),
    ],
)
def test_rows_of_filtered_and_grouped_templates_lead_to_their_records(project, where, value, records):
    cell = explain(project, "AVAL", where)
    assert (cell.value, {record.number for record in cell.sources}) == (value, records)


def test_a_linked_input_leads_into_its_producer_and_nothing_is_saved(project):
    cell = explain(project, "ADVS.AGE", {"ID": "B", "KIND": "SUM"})
    assert [(record.file.name, record.number) for record in cell.sources[:2]] == [("adsl.csv", 1), ("dm.csv", 2)]
    assert not list(project.parent.glob("ad*.csv"))


def test_a_failed_run_shows_where_it_stopped():
    cell = explain(run_derivation("1 + X / Y", "float", X=[1, 2], Y=[1, 0]), "V", {"N": 2})
    division = cell.parts[0].parts[0]
    assert "division_by_zero" in division.notes[0]
    assert [part.value for part in division.parts] == [2, 0]
    run = run_derivation("L.DOSE", "int", "intermediates: [{id: L, dataset: EX, key: [N]}]", {"EX": EX})
    cell = explain(run, "V", {"N": 1})
    assert (find_parts(cell, "chosen"), get_record_numbers(find_parts(cell, "candidate"))) == ([], [1, 2, 3])


@pytest.mark.parametrize(
    ("derivation", "extra", "notes"),
    [
        ("S", "", [None, "The run stops here: "]),
        (
            "L.Y",
            "intermediates:\n"
            "- {id: L, dataset: D, key: [N], filter: D.N = 1, derivations: {Y: {type: int, derivation: S}}}",
            ["D record 2: D.S is 'x'", "Found 0 records."],
        ),
        (
            "N",
            "verifications: [{row_count: {group_by: [S], filter: N = 1, min: 1}}]",
            [None, "This row's group fails a check"],
        ),
        ("N", "verifications: [{row_count: {max: 1}}]", ["This row's group fails a check"] * 2),
    ],
)
def test_a_failed_run_marks_the_rule_or_check_that_stopped_it(derivation, extra, notes):
    cells = Explainer(run_derivation(derivation, "int", extra, S=["1", "x"])).cells("V", [0, 1])
    for cell, note in zip(cells, notes, strict=True):
        assert note in str(cell) if note else "fails" not in str(cell)


def test_one_cell_of_many_is_explained_as_it_is_among_all():
    run = run_derivation("{case: [{when: X > 9, then: 'ROUND(X / 7, 1)'}]}", "float", X=list(range(3000)))
    one, among = Explainer(run).cells("V", [2500])[0], Explainer(run).cells("V", range(2490, 2510))[10]
    assert (one.parts[0].value, one.to_dict()) == (357.1, among.to_dict())


def test_a_partitioned_run_is_rejected_with_a_hint(project):
    with pytest.raises(yamaa.Error, match="parts=1"):
        explain(yamaa.spec(project.parent / "adsl.yaml").run(parts=2), "AGE", {"ID": "A"})


def test_explaining_does_not_change_the_handler_counts():
    run = run_derivation("{first_available: {sources: [X], missing: 0}}", "int", X=[None, 1])
    before = dict(run.executor.log.handler_counts)
    assert explain(run, "V", {"X": None}).value == 0
    assert dict(run.executor.log.handler_counts) == before


def test_plain_data_refers_to_other_cells_unless_it_follows_them():
    cell = Explainer(run_derivation("D1", "date", D1=[None, date(2024, 2, 29)])).cells("V", [1])[0]
    (read,) = json.loads(json.dumps(cell.to_dict(follow=False)))["parts"]
    assert (read["value"], read["cell"], read["parts"]) == (
        "2024-02-29",
        {"dataset": "X", "column": "D1", "row": 1},
        [],
    )
    assert cell.to_dict()["parts"][0]["parts"][0]["records"] == [{"input": "D", "record": 2, "file": None}]


@pytest.mark.parametrize("seed", range(3))
def test_every_cell_ends_in_the_output_and_every_leaf_in_its_file(project, seed):
    rng = random.Random(seed)
    records = [(id, seq, rng.choice([None, *range(9)])) for id in "AB" for seq in range(1, 7)]
    rng.shuffle(records)
    pl.DataFrame(records, ["ID", "SEQ", "RES"], orient="row").write_csv(project.parent / "vs.csv")
    run = yamaa.project(project).run()["ADVS"]
    explainer, fields = Explainer(run), ("VS.ID", "VS.SEQ", "VS.RES")
    for column in run.frame:
        cells = explainer.cells(column.name, range(len(column)))
        assert [cell.parts[0].value for cell in cells] == column.to_list()
        leaves = [part for cell in cells for _, part, _ in cell._walk_tree() if part.rule in fields]
        assert leaves or column.name == "KIND"
        for leaf in leaves:
            assert leaf.value == run.inputs["VS"][leaf.rule[3:]][leaf.records[0].number - 1]


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("ADSL.AGE --where ID=B", 0, "dm.csv record 2"),
        ("AVAL --spec ADVS --where KIND=OBS --row 2", 0, "ADVS.AVAL = 40"),
        ("AGE --where ID=B", 1, "Write ADSL.AGE or ADVS.AGE."),
        ("AVALL", 1, "Did you mean AVAL?"),
        ("ADSLL.AGE", 1, "Did you mean ADSL?"),
        ("AVAL --where ID=B", 1, "4 rows match"),
        ("AVAL --where ID=B --where SEQ=x", 1, "no row with ID='B' and SEQ='x'"),
        ("AVAL --where ID=\udcff", 1, "no_such_row"),
        ("AVAL --row 99", 1, "no_such_row"),
        ("AVAL --where ID", 2, "NAME=VALUE"),
    ],
)
def test_exit_status_and_output_of_the_command(project, arguments, status, text):
    result = CliRunner().invoke(main, ["explain", str(project), *arguments.split()], catch_exceptions=False)
    assert (result.exit_code, text in result.output) == (status, True), result.output


def test_a_grouped_templates_window_is_explained_among_the_rows_that_pass_its_filter(tmp_path):
    spec = """
        domain: X
        keys: [G]
        input: {A: a.csv}
        output: {path: x.csv, columns: [G, ROWNUM, V]}
        columns: [{name: G, type: str, derivation: A.G}, {name: ROWNUM, type: int}, {name: V, type: int}]
        rows:
        - id: t
          group_by: [A.G]
          filter: G <> 'a'
          derivations:
            ROWNUM: {row_number: {window: {order_by: [G]}}}
            V: {case: [{when: ROWNUM = 1, then: {aggregate: COUNT(A.S)}}]}
    """
    path = write_files(tmp_path, {"x.yaml": spec, "a.csv": "G,S\na,x\nb,x\nc,x\nb,x\n"})
    assert "This is number 1 of 2 rows in its window." in str(explain(path, "ROWNUM", {"G": "b"}))
    cell = explain(path, "V", {"G": "b"})
    assert (cell.parts[0].value, get_record_numbers(find_parts(cell, "among"))) == (2, [2, 4])


@pytest.mark.parametrize(("row", "operands"), [(1, ["DTC"]), (2, ["DTC", "LOW"]), (3, ["DTC", "OTHER"])])
def test_only_the_operands_that_a_row_evaluates_are_shown(row, operands):
    derivation = "{impute: {type: date, source: DTC, day: first, not_before: LOW, fallback: OTHER}}"
    dates = [date(2024, 1, 9)] * 3
    run = run_derivation(derivation, "date", DTC=["2024-01-05", "2024-01", None], LOW=dates, OTHER=dates)
    assert [part.rule for part in explain(run, "V", {"N": row}).parts[0].parts] == operands


@pytest.mark.parametrize(("text", "failing_depth"), [("x", 1), (None, 2)])
def test_an_error_is_attributed_by_node_class_and_not_by_message(text, failing_depth):
    run = run_derivation("{str_template: '{S}'}", "int", S=[text])
    run.executor.log.errors[0] = replace(run.executor.log.errors[0], message="cannot convert" if not text else "other")
    depths = [len(ancestors) for ancestors, part, _ in Explainer(run).cells("V", [0])[0]._walk_tree() if part.notes]
    assert depths == [failing_depth]


def test_a_long_chain_of_operators_and_a_long_case_are_explained():
    branches = "".join(f"{{when: N = {number}, then: 1}}, " for number in range(2, 400))
    run = run_derivation(f"{{case: [{branches}{{otherwise: {' + '.join(['N'] * 150)}}}]}}", "int")
    assert [part.value for part in find_parts(explain(run, "V"), "otherwise")] == [150]


def test_a_window_that_a_grouped_templates_filter_reads_is_explained_among_all_groups(tmp_path):
    spec = """
        domain: X
        keys: [G]
        input: {A: a.csv}
        output: {path: x.csv, columns: [G, ROWNUM]}
        columns: [{name: G, type: str, derivation: A.G}, {name: ROWNUM, type: int}]
        rows:
        - {id: t, group_by: [A.G], filter: ROWNUM > 1, derivations: {ROWNUM: {row_number: {window: {order_by: [G]}}}}}
    """
    cell = explain(write_files(tmp_path, {"x.yaml": spec, "a.csv": "G\na\nb\nc\nb\n"}), "ROWNUM", {"G": "b"})
    assert (cell.value, cell.parts[0].value) == (2, 2)
    assert "This is number 2 of 3 rows in its window." in str(cell)


def test_a_chain_of_datasets_is_explained_without_recursion(tmp_path):
    names, header = [f"d{i}" for i in range(12)], 'yamaa: "1.0"\ntype: project\n'
    files = {"project.yaml": f"{header}adam: {{specs: [{', '.join(f'{name}.yaml' for name in names)}]}}"}
    for producer, name in zip([None, *names], names, strict=False):
        source = f"{{path: {producer}.csv, schema: {producer}.yaml}}" if producer else "in.csv"
        files[f"{name}.yaml"] = (
            f"domain: {name.upper()}\nkeys: [ID]\ninput: {{IN: {source}}}\n"
            f"output: {{path: {name}.csv, columns: [ID]}}\n"
            "columns: [{name: ID, type: str, label: ID, derivation: IN.ID}]"
        )
    write_files(tmp_path, files | {"in.csv": "ID\na\n"})
    run, limit = yamaa.project(tmp_path / "project.yaml").run(), sys.getrecursionlimit()
    yamaa.explain(run, "D0.ID", row=1)  # completes the lazy imports
    sys.setrecursionlimit(len(inspect.stack(0)) + 60)
    try:
        explanation = yamaa.explain(run, "D11.ID", row=1)
    finally:
        sys.setrecursionlimit(limit)
    assert [record.file.name for record in explanation.sources] == [
        *(f"{name}.csv" for name in names[-2::-1]),
        "in.csv",
    ]
