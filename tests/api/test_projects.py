import re
from pathlib import Path

import pytest
from kit import get_conditions, write_files

import yamaa

ROOT = Path(__file__).parents[2]


@pytest.fixture
def study(tmp_path):
    yamaa.init(tmp_path)
    return tmp_path


def edit_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_producers_run_first_whatever_the_listing(study):
    edit_file(study / "project.yaml", "sdtm/dm.yaml, sdtm/lb.yaml", "sdtm/lb.yaml, sdtm/dm.yaml")
    run = yamaa.project(study / "project.yaml").run()
    assert (run.status, run.names, run.warning_diagnostics) == ("succeeded", ["DM", "LB", "ADSL", "ADLB"], [])
    assert run["ADSL"].frame["TRTDURD"].to_list() == [56, 56, 19, 56, 56, None]
    assert run["ADLB"].output.labels["TRT01P"] == "Planned Treatment for Period 01"


def test_a_failure_stops_only_its_consumers_and_saves_nothing(study):
    edit_file(study / "raw" / "labs.csv", "GLUC,5.1", "CHOL,5.1")
    run = yamaa.project(study / "project.yaml").run()
    assert [run[name].status for name in run] == ["succeeded", "failed", "succeeded", "skipped"]
    with pytest.raises(yamaa.Error):
        run.save()
    assert not (study / "output").exists()


def test_a_specification_alone_finds_the_codelists_of_its_project(study):
    edit_file(study / "raw" / "subjects.csv", "Male,Placebo", "Male,placebo")
    assert get_conditions(yamaa.spec(study / "sdtm" / "dm.yaml").run()) == ["allowed_values_failed"]
    (study / "project.yaml").unlink()
    assert set(get_conditions(yamaa.spec(study / "sdtm" / "dm.yaml").run())) >= {"project_binding_missing"}


@pytest.mark.parametrize(
    ("file", "old", "new", "condition"),
    [
        ("sdtm/lb.yaml", "schema: dm.yaml, ", "", "unlinked_producer"),
        ("sdtm/lb.yaml", "path: ../output/sdtm/lb.csv", "path: ../output/sdtm/dm.csv", "artifact_path_collision"),
        ("sdtm/lb.yaml", "domain: LB", "domain: ADSL", "duplicate_specification_name"),
        ("sdtm/lb.yaml", "codelist: NRIND", "codelist: RIND", "unknown_codelist"),
        ("codelists.yaml", "{value: HIGH}", "{value: LOW}", "codelist_duplicate_value"),
    ],
)
def test_conflicting_specifications_are_rejected(study, file, old, new, condition):
    edit_file(study / file, old, new)
    assert condition in get_conditions(yamaa.project(study / "project.yaml").check())


@pytest.fixture
def with_function(tmp_path):
    """The files that docs/projects.md prints."""
    page = (ROOT / "docs" / "projects.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page.partition("## Functions")[2], re.DOTALL):
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_function_is_called_for_each_row_that_has_its_arguments(with_function):
    run = yamaa.project(with_function / "project.yaml").run()
    assert run["ADSL"].frame["BSA"].to_list() == [2.0, None]


def test_a_test_cannot_claim_what_it_does_not_show(with_function):
    edit_file(with_function / "bsa.yaml", "{height: null, weight: null}", "{height: null, weight: 70.0}")
    assert get_conditions(yamaa.project(with_function / "project.yaml").check()) == ["function_file_invalid"]


def test_a_function_must_pass_its_own_tests_and_check_does_not_run_it(with_function):
    edit_file(with_function / "body_size.py", "3600", "3000")
    project = yamaa.project(with_function / "project.yaml")
    assert project.check().status == "succeeded"
    assert get_conditions(project.run()) == ["function_conformance_failed"]


@pytest.mark.parametrize(
    ("file", "old", "new", "condition"),
    [
        ("project.yaml", "sdtm/lb.yaml", "sdtm/gone.yaml", "resource_path_missing"),
        ("codelists.yaml", "{value: HIGH}", "{value: LOW}", "codelist_duplicate_value"),
        ("sdtm/common.yaml", "type: spec", "type: sp3c", "unexpected_file_type"),
        ("sdtm/lb.yaml", "codelist: NRIND", "codelist: NRINT", "unknown_codelist"),
    ],
)
def test_a_project_sees_each_change_between_its_calls(study, file, old, new, condition):
    project = yamaa.project(study / "project.yaml")
    assert project.spec("DM").project is project.spec("DM").project
    text = (study / file).read_text()
    edit_file(study / file, old, new)
    assert condition in get_conditions(project.check())
    (study / file).write_text(text)
    assert project.check().status == "succeeded"


def test_a_project_sees_a_dictionary_file_that_is_created_or_changed(tmp_path):
    spec = """
        domain: X
        keys: [A]
        input: {D: d.csv}
        output: {path: x.csv, columns: [A]}
        columns: [{name: A, type: str, derivation: {mapping: {source: D.A, dict: dict.yaml}}}]
    """
    head = 'yamaa: "1.0"\ntype: project\nadam: {specs: [x.yaml]}'
    project = yamaa.project(write_files(tmp_path, {"project.yaml": head, "x.yaml": spec, "d.csv": "A\na\n"}))
    assert get_conditions(project.run()) == ["resource_path_missing"]
    for value in "bc":
        write_files(tmp_path, {"dict.yaml": f"a: {value}"})
        assert project.run()["X"].frame["A"].to_list() == [value]


def test_no_file_is_saved_if_one_cannot_be_written(study):
    run = yamaa.project(study / "project.yaml").run()
    outputs = [run[name].plan.loaded.output_path for name in run]
    outputs[2].parent.parent.mkdir(exist_ok=True)
    outputs[2].parent.write_text("a file where the directory should be")
    with pytest.raises(yamaa.Error) as raised:
        run.save()
    assert get_conditions(raised.value) == ["publication_failed"]
    assert raised.value.paths == [path for path in outputs if path.exists()] == []
    assert not list(study.rglob("*.tmp*"))
