import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import yamaa
from yamaa.bench import sandbox
from yamaa.bench.answers import Grading, write_answer_key
from yamaa.bench.case import TIERS, Case, find_cases
from yamaa.bench.check import check
from yamaa.bench.prompts import draft_prompt, validate_prompts, write_prompts
from yamaa.commands.main import main

NEGATIVE = "negative-dm-unmapped-sex"


def get_statuses(directory, **options):
    return {each.check: each.status for each in check(directory, trusted=True, **options).outcomes}


def test_the_collection_covers_many_domains_and_its_prompts_are_valid(benchmarks):
    cases = find_cases(benchmarks)
    positive = [case for case in cases if not case.is_negative]
    assert len(cases) >= 24
    assert len(cases) - len(positive) >= 4
    assert len({case.metadata.domain for case in positive}) >= 12
    assert sum("r" in case.solutions for case in positive) >= 6
    assert [message for case in positive for message in validate_prompts(case)] == []
    assert all(len(case.concerns) == 3 and case.readme.variables for case in cases)


def test_a_fixed_width_input_is_not_perturbed(copy_case, tmp_path):
    layout = "[{name: STUDYID, columns: 1-6}, {name: USUBJID, columns: 8-17}, {name: SEX, columns: 19-19}]"
    directory = copy_case(file="spec.yaml", old="input/dm.csv,", new=f"input/dm.csv, skip: 1, fixed_width: {layout},")
    (tmp_path / "key").mkdir()
    write_answer_key(find_cases(directory)[0], tmp_path / "key", Grading())
    copies = [path.read_bytes() for path in (tmp_path / "key").rglob("dm.csv")]
    assert len(copies) > 1
    assert set(copies) == {(directory / "input" / "dm.csv").read_bytes()}


def test_the_expected_path_of_a_copied_column_may_be_an_index(copy_case):
    directory = copy_case(NEGATIVE)
    path = directory / "expected" / "error.yaml"
    path.write_text("condition: unmapped_value\nphase: derivation\nspec_paths: ['columns[4].copy.columns[0]']\n")
    assert get_statuses(directory)["engine"] == "passed"


def test_valid_cases_pass(copy_case):
    assert get_statuses(copy_case()) == dict.fromkeys(["folder", "engine", "prompts", "python"], "passed")
    assert get_statuses(copy_case(NEGATIVE)) == dict.fromkeys(["folder", "engine"], "passed")


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "failing_check", "expected_text"),
    [
        (None, "benchmark.yaml", "covers", "cover", "folder", "Did you mean covers"),
        (None, "benchmark.yaml", "domain: LB", "domain: LB\ndomain: LB", "folder", "written twice"),
        (None, "benchmark.yaml", "SDTM", "ADaM", "folder", "model is SDTM"),
        (
            None,
            "benchmark.yaml",
            "covers",
            "entries: {python: [{specification: /x}]}\ncovers",
            "engine",
            "outside",
        ),
        (None, "README.md", "**Goal:**", "", "folder", "lacks Goal:"),
        (None, "expected/lb.csv", "40,HIGH", "40,LOW", "engine", "Cells that differ in LBNRIND"),
        (None, "spec.yaml", "DM.SEX", "DM.SX", "engine", "unknown_field"),
        (None, "spec.yaml", "  path: lb.csv", "  path: lb.csv\n  order_by: [LBTESTCD]", "engine", "another order"),
        (None, "solutions/result.py", '"LOW"', '"L"', "python", "wrong cells, in LBNRIND"),
        (NEGATIVE, "input/dm_raw.csv", "Mujer", "Female", "engine", "the engine succeeded"),
        (NEGATIVE, "expected/error.yaml", "unmapped_value", "missing_key", "engine", "missing_key is expected"),
        (NEGATIVE, "expected/error.yaml", "columns.SEX", "columns.AGE", "engine", "was raised at columns.SEX"),
        (NEGATIVE, "README.md", "## How to fix", "## Remedy", "folder", "How to fix"),
    ],
)
def test_an_invalid_case_fails_the_matching_check(copy_case, name, file, old, new, failing_check, expected_text):
    result = check(copy_case(name or "sdtm-lb-ranges", file, old, new), trusted=True)
    (outcome,) = (each for each in result.outcomes if each.check == failing_check)
    assert (result.status, outcome.status) == ("failed", "failed")
    assert expected_text in " ".join(outcome.details)


@pytest.mark.parametrize(
    ("tier", "old", "new", "expected_text"),
    [
        ("conventions", '"NORMAL"', '"IN RANGE"', 'states "IN RANGE"'),
        ("conventions", "the terms", "3 terms", "states 3"),
        ("conventions", "the terms", "LBFAST and", "states LBFAST"),
        ("conventions", "the terms", "many\n" * 100, "is longer than full.md"),
        ("conventions", "Build", "Make", "does not keep the opening"),
        ("brief", "The input files", "Use the ranges.\n\nThe input files", "brief.md states rules"),
        ("full", "DOMAIN is", "In Python,\nDOMAIN is", "names no tool or language"),
        ("full", "DOMAIN is", "x" * 80 + "\nDOMAIN is", "more than 79"),
        ("full", "DOMAIN, STUDYID", "STUDYID, DOMAIN", "the expected columns in order"),
        ("full", "lb.csv", "labs.csv", "must name /app/output/lb.csv"),
    ],
)
def test_a_tier_states_no_more_than_the_one_above(copy_case, tier, old, new, expected_text):
    assert expected_text in " ".join(validate_prompts(Case(copy_case(file=f"prompts/{tier}.md", old=old, new=new))))


def test_sas_is_not_run_without_opensas_and_is_run_with_it(copy_case, tmp_path, monkeypatch):
    case = copy_case()
    (case / "solutions/result.sas").write_text("data _null_; run;")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sandbox, "probe_bubblewrap", lambda: "bubblewrap is absent")
    assert get_statuses(case)["sas"] == "not run"
    assert get_statuses(case, require=["sas"])["sas"] == "failed"
    if os.name == "posix":
        (tmp_path / "bin/opensas").write_text('#!/bin/sh\necho "unsupported: ${1##*/}" >&2\nexit 2\n')
        (tmp_path / "bin/opensas").chmod(0o755)
        assert "status 2\n    unsupported: result.sas" in check(case, trusted=True).outcomes[-1].details[0]


def test_prompts_and_solutions_may_be_outside_the_case(copy_case, tmp_path):
    case = copy_case()
    for kind in "prompts", "solutions":
        shutil.move(case / kind, tmp_path / "evaluations/harbor" / kind / case.name)
    assert (list(Case(case).prompts), list(Case(case).solutions)) == (["full", "conventions", "brief"], ["python"])


def test_the_command_reports_a_case_without_metadata(copy_case):
    case = copy_case(NEGATIVE)
    assert CliRunner().invoke(main, ["bench", "check", str(case.parent)]).exit_code == 0
    (case / "benchmark.yaml").unlink()
    result = CliRunner().invoke(main, ["--format", "json", "bench", "check", str(case.parent)])
    assert (result.exit_code, json.loads(result.output)["status"]) == (1, "failed")


def test_the_brief_prompt_is_regenerated_and_the_full_prompt_is_never_overwritten(copy_case):
    case = copy_case(file="prompts/full.md", old="Build", new="Make")
    assert write_prompts(case) == [case / "prompts/brief.md"]
    assert (case / "prompts/brief.md").read_text().startswith("Make")
    assert write_prompts(case) == []


def test_a_missing_full_prompt_is_drafted_with_its_working_variables(copy_case):
    case = copy_case()
    shutil.rmtree(case / "prompts")
    assert [path.name for path in write_prompts(case)] == ["full.md", "brief.md"]
    rules = Case(case).prompts["full"].rules
    assert all(expected_text in rules for expected_text in ["SEX (a working variable)", '"LOW"', "lbrange.csv"])


def test_every_draft_is_a_valid_full_prompt(benchmarks, copy_case):
    for name in (case.name for case in find_cases(benchmarks) if not case.is_negative):
        case = Case(copy_case(name))
        prompt = draft_prompt(case)
        for tier in TIERS:
            case.get_prompt_path(tier).write_text(str(prompt if tier == "full" else prompt._replace(rules="")), "utf-8")
        assert list(validate_prompts(case)) == [], name


@pytest.mark.parametrize(
    ("old", "new", "expected_details"),
    [("", "", []), ("<ItemGroupDef", "<Group", ["define.xml of the submission differs from the expected file"])],
)
def test_a_case_may_name_projects_and_expect_a_submission(tmp_path, old, new, expected_details):
    directory, created = tmp_path / "schema-study", "2027-01-01T00:00:00"
    yamaa.init(directory)
    project = yamaa.project(directory / "project.yaml")
    project.update("sdtm")
    define = next(Path(each) for each in project.submission("sdtm", created=created).save() if each.endswith(".xml"))
    (directory / "expected").mkdir()
    (directory / "expected/define.xml").write_text(define.read_text("utf-8").replace(old, new), "utf-8")
    (directory / "benchmark.yaml").write_text(f"""
        lifecycle: draft
        standard: SDTM
        domain: LB
        define: {{environment: project.yaml, standard: sdtm, created: "{created}"}}
        entries:
          python:
          - {{specification: sdtm/dm.yaml, environment: null}}
          - {{specification: sdtm/lb.yaml, environment: project.yaml}}
    """)
    assert [each.details for each in check(directory).outcomes if each.check == "engine"] == [expected_details]
