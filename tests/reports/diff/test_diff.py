import json
import random

import polars as pl
import pytest
from kit import get_conditions

import yamaa

RAISE_LIMIT = ("adsl.yaml", "derivation: 65", "derivation: 75")


def list_rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_equal_versions_have_no_changes(write_study):
    result = yamaa.diff(write_study("old"), write_study("new", ("adsl.yaml", "AGE + 1", "AGE + 1 ")))
    assert result.equal
    assert result.conclusion == "No changes."


def test_a_rule_change_is_traced_to_variables_methods_and_cells(write_study):
    result = yamaa.diff(write_study("old"), write_study("new", RAISE_LIMIT))
    assert [rule["text"] for rule in result.to_dict()["rules"]] == [
        "ADSL, working variable LIMIT: Rule changed.\n    Was: Set to 65.\n    Now: Set to 75."
    ]
    assert result.downstream == {"ADSL.LIMIT": ["ADSL.ELDERLY", "ADAE.ELDERLY"]}
    assert result.stale_methods == [("ADSL", "ELDERLY", None, "Y if at least sixty-five.", ["ADSL.LIMIT"])]
    assert list_rows(result.datasets["ADAE"].cells) == [
        ("S2", number, "ELDERLY", "Y", "N", "rule") for number in (1, 2)
    ]


def test_a_method_that_was_rewritten_with_its_rule_is_not_stale(write_study):
    new = write_study("new", RAISE_LIMIT, ("adsl.yaml", "sixty-five", "seventy-five"))
    assert yamaa.diff(write_study("old"), new).stale_methods == []


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("adsl.yaml", "label: Note", "label: Remark"), {}),
        (("adsl.yaml", ">= 18", ">= 50"), {"the rows of ADSL": ["ADAE.ELDERLY"]}),
        (
            ("adsl.yaml", "derivation: DM.AGE}", "derivation: DM.AGE * 2}"),
            {"ADSL.AGE": ["ADSL.ELDERLY", "ADSL.NEXT", "ADAE.ELDERLY"]},
        ),
    ],
)
def test_only_the_readers_of_a_changed_rule_are_downstream(edit, expected, write_study):
    assert yamaa.diff(write_study("old"), write_study("new", edit)).downstream == expected


def test_causes_equal_a_row_by_row_oracle(write_study):
    generator = random.Random(19)
    old_ages, new_ages = (
        {f"S{n}": generator.choice([10, 30, 31, 70]) for n in generator.sample(range(90), 75)} for _ in "ab"
    )

    def write_version(name, ages, *edits):
        text = "USUBJID,AGE,NOTE\n" + "".join(f"{subject},{age},x\n" for subject, age in ages.items())
        return write_study(name, *edits, files={"raw/dm.csv": text})

    def derive_rows(ages, minimum, limit, step):
        return {
            subject: {"AGE": age, "ELDERLY": "NY"[age >= limit], "NEXT": age + step}
            for subject, age in ages.items()
            if age >= minimum
        }

    edits = RAISE_LIMIT, ("adsl.yaml", ">= 18", ">= 31"), ("adsl.yaml", "AGE + 1", "AGE + 2")
    result = yamaa.diff(write_version("old", old_ages), write_version("new", new_ages, *edits)).datasets["ADSL"]
    old, middle, new = (
        derive_rows(old_ages, 18, 65, 1),
        derive_rows(new_ages, 18, 65, 1),
        derive_rows(new_ages, 31, 75, 2),
    )
    expected = {
        (subject, name, str(before), str(after), "data" if mixed == after else "rule" if mixed == before else "both")
        for subject in old.keys() & new.keys()
        for name in ("AGE", "ELDERLY", "NEXT")
        for before, mixed, after in [[rows[subject][name] for rows in (old, middle, new)]]
        if before != after
    }
    assert {cell[-1] for cell in expected} == {"data", "rule", "both"}
    assert set(list_rows(result.cells)) == expected
    assert dict(list_rows(result.added_rows)) == dict.fromkeys(new.keys() - old, "data")
    assert dict(list_rows(result.removed_rows)) == {
        each: "rule" if each in middle else "data" for each in old.keys() - new
    }


def test_if_the_old_rules_stop_on_the_new_data_the_new_rules_run_on_the_old(write_study):
    edits = ("raw/ae.csv", "S1,1,MILD", "S1,1,SEVERE"), ("adae.yaml", "MILD: 1", "MILD: 2, SEVERE: 3")
    result = yamaa.diff(write_study("old"), write_study("new", *edits)).datasets["ADAE"]
    assert [cell[-3:] for cell in list_rows(result.cells)] == [("1", "3", "both"), *[("1", "2", "rule")] * 2]
    assert result.notes[1] == "The causes come from a run of the new rules on the old data."


def test_a_cause_is_undetermined_if_neither_mix_runs(write_study):
    edits = ("raw/dm.csv", "NOTE\nS1,40,a", "TEXT\nS1,40,z"), ("adsl.yaml", "DM.NOTE", "DM.TEXT")
    result = yamaa.diff(write_study("old"), write_study("new", *edits))
    assert list_rows(result.datasets["ADSL"].cells) == [("S1", "NOTE", "a", "z", "undetermined")]


def test_a_failed_dataset_is_reported_and_hides_no_other_change(write_study):
    result = yamaa.diff(write_study("old"), write_study("new", RAISE_LIMIT, ("raw/ae.csv", "S1,1,MILD", "S1,1,X")))
    assert [each.status for each in result.datasets.values()] == ["changed", "failed"]
    assert result.conclusion.endswith("1 changed dataset and 1 failed dataset.")


def test_added_and_removed_datasets_and_variables(write_study):
    old = write_study("old", ("project.yaml", ", adae.yaml", ""), ("adsl.yaml", "NEXT, NOTE", "NOTE"))
    for first, second, status, attribute in (
        (old, new := write_study("new"), "added", "added_columns"),
        (new, old, "removed", "removed_columns"),
    ):
        result = yamaa.diff(first, second)
        assert (result.datasets["ADAE"].status, result.inputs["raw/ae.csv"].status) == (status, status)
        assert getattr(result.datasets["ADSL"], attribute) == ["NEXT"]


def test_every_field_and_record_of_an_input_is_compared(write_study):
    old = write_study("old", files={"raw/dm.csv": "USUBJID,AGE,NOTE,SITE,GONE\nS1,40,a,1,x\nS2,70,b,1,x\n"})
    new = write_study("new", files={"raw/dm.csv": "USUBJID,AGE,NOTE,SITE,RACE\nS4,9,d,1,y\nS1,40,a,01,y\n"})
    result = yamaa.diff(old, new).inputs["raw/dm.csv"]
    assert (result.added_columns, result.removed_columns, result.keys) == (["RACE"], ["GONE"], ["USUBJID"])
    assert list_rows(result.added_rows) == [("S4", "9", "d", "1", "y", 1)]
    assert list_rows(result.removed_rows) == [("S2", "70", "b", "1", "x", 2)]
    assert list_rows(result.cells) == [("S1", "SITE", "1", "01")]


def test_unread_parquet_fields_may_hold_values_that_a_run_refuses(write_study):
    versions = [write_study(name, ("adsl.yaml", "dm.csv", "dm.parquet")) for name in ("old", "new")]
    for study, flag, score in zip(versions, (True, False), (1.5, float("nan")), strict=True):
        record = {"USUBJID": "S1", "AGE": 40, "NOTE": "a", "FLAG": flag, "SCORE": score, "TAGS": [1]}
        pl.DataFrame([record]).write_parquet(study / "raw/dm.parquet")
    result = yamaa.diff(*versions).inputs["raw/dm.parquet"]
    assert result.cell_counts == {"FLAG": 1, "SCORE": 1}
    assert result.notes == ["The field TAGS is nested or binary, and was not compared."]


def test_records_without_a_key_are_compared_as_a_multiset(write_study):
    header = "USUBJID,AGE,NOTE\n"
    old = write_study("old", files={"raw/dm.csv": header + "S1,40,a\n" * 3 + "S2,5,b\n"})
    new = write_study("new", files={"raw/dm.csv": header + "S1,40,a\n" * 2 + "S2,6,b\n"})
    result = yamaa.diff(old, new).inputs["raw/dm.csv"]
    assert list_rows(result.removed_rows) == [("S1", "40", "a", 3), ("S2", "5", "b", 4)]
    assert list_rows(result.added_rows) == [("S2", "6", "b", 3)]


def test_a_new_cut_under_another_path_is_data(write_study):
    new = write_study("new", ("adsl.yaml", "raw/dm", "cut2/dm"), files={"cut2/dm.csv": "USUBJID,AGE,NOTE\nS1,40,z\n"})
    result = yamaa.diff(write_study("old"), new)
    assert list_rows(result.datasets["ADSL"].cells) == [("S1", "NOTE", "a", "z", "data")]
    assert result.inputs["raw/dm.csv -> cut2/dm.csv"].removed_row_count == 2


@pytest.mark.parametrize(("option", "cause", "downstream_count"), [("", "data", 0), (", rule_table: true", "rule", 1)])
def test_a_rule_table_is_a_rule(option, cause, downstream_count, write_study):
    declaration = f"base: DM\ninput: {{T: {{path: t.csv, key: [USUBJID], types: {{AT: int}}{option}}}, DM"
    edits = ("adsl.yaml", "input: {DM", declaration), ("adsl.yaml", "derivation: 65", "derivation: T.AT")
    old, new = (write_study(f"v{limit}", *edits, files={"t.csv": f"USUBJID,AT\nS2,{limit}\n"}) for limit in (65, 75))
    result = yamaa.diff(old, new)
    assert list_rows(result.datasets["ADSL"].cells) == [("S2", "ELDERLY", "Y", "N", cause)]
    assert len(result.downstream) == len(result.stale_methods) == downstream_count


def test_a_specification_is_compared_with_its_working_datasets(write_study):
    edits = [
        ("adsl.yaml", "model: ADaM\nsubmission: {label: Subjects}", "working: true"),
        ("adsl.yaml", "  submission: {method: Y if at least sixty-five.}\n", ""),
    ]
    result = yamaa.diff(write_study("old", *edits) / "adae.yaml", write_study("new", *edits, RAISE_LIMIT) / "adae.yaml")
    assert result.datasets["ADAE"].cell_counts == {"ELDERLY": 2}
    assert [method[:2] for method in result.stale_methods] == [("ADAE", "ELDERLY")]


def test_the_code_of_a_function_is_a_rule(write_study):
    function = """yamaa: "1.0"
type: function
name: next_age
description: The age next year.
params: [{name: age, type: int}]
returns: int
implementations: {python: ages.compute_next}
tests:
- {id: zero, covers: [normal, boundary], args: {age: 0}, result: 1}
- {id: unknown, covers: ["short-circuit-missing:age"], args: {age: null}, result: null}
"""
    edits = (
        ("project.yaml", "adam:", "functions: [f.yaml]\nadam:"),
        ("adsl.yaml", "AGE + 1", "{function: {name: next_age, args: {age: AGE}}}"),
    )
    old, new = (
        write_study(name, *edits, files={"f.yaml": function, "ages.py": f"def compute_next(age):\n    return {body}\n"})
        for name, body in (("old", "age + 1"), ("new", "age + 1 + (age == 80)"))
    )
    result = yamaa.diff(old, new)
    assert result.to_dict()["rules"][0]["text"] == "Function next_age: the code of ages changed."
    assert result.downstream == {"ADSL.next_age()": ["ADSL.NEXT"]}
    assert list_rows(result.datasets["ADSL"].cells) == [("S3", "NEXT", "81", "82", "rule")]


def test_a_rule_outdates_the_reviews_downstream_and_data_outdates_none(write_study, save_review, tmp_path):
    old = write_study("old")
    for page in yamaa.review(old, tmp_path / "site", data=False).pages:
        save_review(old / "reviews", page, "First")
    save_review(old / "reviews", page, "Second", hash="earlier")
    reviews = yamaa.diff(old, write_study("new", RAISE_LIMIT)).outdated_reviews
    assert [(each.dataset, each.reviewer, each.was_current) for each in reviews] == [
        ("ADSL", "First", True), ("ADAE", "First", True), ("ADAE", "Second", False),
    ]  # fmt: skip
    reviews = yamaa.diff(old, write_study("cut", ("raw/dm.csv", "40", "41"))).outdated_reviews
    assert [each.reviewer for each in reviews] == ["Second"]


def test_the_command_exits_with_1_on_a_change_and_prints_json(write_study, tmp_path, capsys):
    old, new = write_study("old"), write_study("new", RAISE_LIMIT)
    assert yamaa.cli(["diff", old, old]) == 0
    capsys.readouterr()
    assert yamaa.cli(["--format", "json", "diff", old, new, "-o", tmp_path / "diff.txt"]) == 1
    assert json.loads(capsys.readouterr().out)["datasets"][0]["cells"] == {
        "ELDERLY": {
            "count": 1,
            "causes": {"rule": 1},
            "examples": [{"USUBJID": "S2", "column": "ELDERLY", "old": "Y", "new": "N", "cause": "rule"}],
        }
    }
    assert "Cells changed in ELDERLY (rule): 2" in (tmp_path / "diff.txt").read_text(encoding="utf-8")


def test_the_report_cannot_replace_a_file_of_the_study(write_study):
    study = write_study("old", ("adsl.yaml", "dm.csv", "dm.json"), files={"raw/dm.json": "{}"})
    with pytest.raises(yamaa.Error) as raised:
        yamaa.diff(study, study).save(study / "raw/dm.json")
    assert get_conditions(raised.value) == ["output_is_input"]
