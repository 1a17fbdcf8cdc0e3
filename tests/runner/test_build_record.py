"""The build record: which datasets are rebuilt, which are skipped, and which files are never read."""

import json
import os
import shutil
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner
from kit import get_conditions, write_files

import yamaa
from yamaa.commands.main import main
from yamaa.system.hashing import hash_file


def make_consumer_spec(name, source):
    return f"""
        domain: {name.upper()}
        keys: [USUBJID]
        input: {{D: {{path: out/{source}.csv, schema: {source}.yaml}}}}
        output: {{path: out/{name}.csv, columns: [USUBJID, AGE]}}
        columns:
        - {{name: USUBJID, type: str, label: Subject, derivation: D.USUBJID}}
        - {{name: AGE, type: int, label: Age, derivation: D.AGE + 1}}
    """


FILES = {
    "project.yaml": """
        yamaa: "1.0"
        type: project
        codelists: [codes.yaml]
        functions: [twice.yaml]
        sdtm: {specs: [dm.yaml, xx.yaml]}
        adam: {specs: [adsl.yaml, adtte.yaml]}
    """,
    "codes.yaml": 'yamaa: "1.0"\ntype: codelists\ncodelists: [{id: SEX, name: Sex, items: [Female, Male]}]\n',
    "twice.yaml": """
        yamaa: "1.0"
        type: function
        name: twice
        description: Doubles.
        params: [{name: x, type: int}]
        returns: int
        implementations: {python: record_functions.twice}
        tests:
        - {id: a, covers: [normal, boundary], args: {x: 1}, result: 2}
        - {id: b, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
    """,
    "record_functions.py": "from record_factor import FACTOR\n\ndef twice(x):\n    return FACTOR * x\n",
    "record_factor.py": "FACTOR = 2\n",
    "base.yaml": "keys: [USUBJID]\ncolumns: [{name: USUBJID, type: str, label: Subject, derivation: D.ID}]\n",
    "dm.yaml": """
        parent: base.yaml
        domain: DM
        input: {D: {path: raw.csv, types: {AGE: int}}}
        output: {path: out/dm.csv, report: out/dm_report.csv, columns: [USUBJID, AGE]}
        columns: [{name: AGE, type: int, label: Age, derivation: D.AGE}]
    """,
    "xx.yaml": """
        parent: base.yaml
        domain: XX
        model: SDTM
        input: {D: {path: other.csv, types: {AGE: int}}}
        output: {path: out/xx.csv, columns: [USUBJID, SEX, TWICE]}
        columns:
        - name: SEX
          type: str
          label: Sex
          derivation: {mapping: {source: D.SEX, dict: dict.yaml}}
          submission: {codelist: SEX, origins: [{type: Assigned, source: Sponsor}]}
        - {name: TWICE, type: int, label: Twice, derivation: {function: {name: twice, args: {x: D.AGE}}}}
    """,
    "dict.yaml": "F: Female\nM: Male\n",
    "adsl.yaml": make_consumer_spec("adsl", "dm"),
    "adtte.yaml": make_consumer_spec("adtte", "adsl"),
    "raw.csv": "ID,AGE,NOTE\n1,30,a\n",
    "other.csv": "ID,AGE,SEX\n1,30,F\n",
}
ALL_NAMES = ["DM", "XX", "ADSL", "ADTTE"]


@pytest.fixture
def study(tmp_path):
    assert list_rebuilt(yamaa.project(write_files(tmp_path, FILES)).update()) == ALL_NAMES
    return tmp_path


def list_rebuilt(update):
    assert update.status == "succeeded", update
    return [name for name in update if update[name].status == "succeeded"]


def update_project(study, **options):
    return yamaa.project(study / "project.yaml").update(**options)


def edit_file(path, old="\n", new="\n\n"):
    """Preserves the modification time, on which freshness must not depend."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def get_warnings(result):
    return [warning.condition for warning in result.warning_diagnostics]


def get_ages(run):
    return run.frame["AGE"].to_list()


@pytest.mark.parametrize(
    ("file", "change", "expected"),
    [
        ("raw.csv", ("30", "31"), ["DM", "ADSL", "ADTTE"]),
        ("raw.csv", (",a", ",b"), ["DM"]),
        ("adtte.yaml", (), ["ADTTE"]),
        ("base.yaml", (), ["DM", "XX", "ADSL"]),
        ("dict.yaml", (), ["XX"]),
        ("codes.yaml", (), ["XX"]),
        ("twice.yaml", (), ["XX"]),
        ("record_functions.py", (), ["XX"]),
        ("record_factor.py", (), ["XX"]),
        ("out/adsl.csv", ("31", "99"), ["ADSL"]),
        ("out/dm_report.csv", (), ["DM"]),
        ("out/.yamaa/adsl.csv.jsonl", ('"engine": "', '"engine": "old'), ["ADSL"]),
        ("out/.yamaa/adsl.csv.jsonl", ('"engine_hash": "', '"engine_hash": "0'), ["ADSL"]),
        ("out/.yamaa/adsl.csv.jsonl", ('"format": 1', '"format": 2'), ["ADSL"]),
        ("out/.yamaa/adsl.csv.jsonl", ("}\n", ""), ["ADSL"]),
    ],
)
def test_a_change_rebuilds_what_depends_on_it(study, file, change, expected):
    edit_file(study / file, *change)
    assert list_rebuilt(update_project(study)) == expected
    assert list_rebuilt(update_project(study)) == []


def test_a_module_imported_inside_a_function_is_recorded(tmp_path):
    code = "def twice(x):\n    if x == 1:\n        return 2\n    from .rare import FACTOR\n    return FACTOR * x\n"
    files = {"twice.yaml": FILES["twice.yaml"].replace("record_functions", "deferred"), "deferred/__init__.py": code}
    write_files(tmp_path, FILES | files | {"deferred/rare.py": "FACTOR = 2\n"})
    assert (list_rebuilt(update_project(tmp_path)), list_rebuilt(update_project(tmp_path))) == (ALL_NAMES, [])
    edit_file(tmp_path / "deferred" / "rare.py", "2", "3")
    assert list_rebuilt(update_project(tmp_path)) == ["XX"]


def test_copying_a_study_keeps_it_fresh(study, tmp_path_factory):
    moved = shutil.copytree(study, tmp_path_factory.mktemp("moved") / "study", copy_function=shutil.copy)
    assert list_rebuilt(result := update_project(moved)) == result.paths == []
    assert list_rebuilt(update_project(study, force=True)) == ALL_NAMES


def test_run_and_save_enter_the_record_and_give_only_their_own_paths(study):
    shutil.rmtree(study / "out")
    paths = yamaa.project(study / "project.yaml").run().save()
    assert [os.path.relpath(path, study / "out") for path in paths[:2]] == ["dm_report.csv", "dm.csv"]
    assert len(paths) == 5
    assert list_rebuilt(update_project(study)) == []


def test_the_record_reads_as_an_audit_trail(study):
    edit_file(study / "raw.csv", "30", "31")
    update_project(study)
    first, second = map(json.loads, (study / "out/.yamaa/dm.csv.jsonl").read_text().splitlines())
    assert (second["format"], second["engine"], second["specification"]) == (1, yamaa.__version__, "../dm.yaml")
    assert [*second["definitions"]] == ["../base.yaml", "../dm.yaml"]
    assert first["inputs"] != second["inputs"] == {"../raw.csv": hash_file(study / "raw.csv")}


def test_the_command_says_what_it_skips_and_imports_no_polars_for_it(study):
    code = (
        "import sys; from yamaa.commands.main import main; main(standalone_mode=False); print('polars' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "run", study], text=True)
    assert printed.count("unchanged") == 4
    assert printed.endswith("False\n")
    forced = json.loads(CliRunner().invoke(main, ["--format", "json", "run", str(study), "--force"]).stdout)
    assert [member["status"] for member in forced["members"]] == ["succeeded"] * 4


def test_a_failure_leaves_every_dataset_as_it_was(study):
    before = {path: path.read_bytes() for path in (study / "out").glob("*.csv") if "report" not in path.name}
    edit_file(study / "raw.csv", "30", "31")
    edit_file(study / "adtte.yaml", "+ 1", "/ 0")
    assert get_conditions(result := update_project(study)) == ["division_by_zero"]
    assert result.paths == [str(study / "out/dm_report.csv")]
    assert before == {path: path.read_bytes() for path in before}
    assert not [*(study / "out").glob(".*tmp*")]


@pytest.mark.parametrize(("file", "change"), [("raw.csv", ("30", "40")), ("dm.yaml", ("n: D.AGE", "n: D.AGE + 10"))])
def test_a_stale_link_is_never_read_however_far_up_the_change_is(study, file, change):
    edit_file(study / file, *change)
    run = yamaa.spec(study / "adtte.yaml").run()
    assert get_ages(run) == [42]
    assert [issue.condition for issue in run.warning_diagnostics] == ["stale_input"]
    assert run.save() == [str(study / "out/adtte.csv")]
    assert "31" in (study / "out/adsl.csv").read_text()
    assert list_rebuilt(yamaa.spec(study / "adtte.yaml").update()) == ["DM", "ADSL"]
    assert list_rebuilt(update_project(study)) == []


def test_a_section_brings_its_stale_inputs_up_to_date(study):
    edit_file(study / "raw.csv", "30", "40")
    assert list_rebuilt(result := update_project(study, section="adam")) == ["DM", "ADSL", "ADTTE"]
    assert get_ages(result["ADTTE"]) == [42]


def test_a_stale_link_that_cannot_be_rebuilt_stops_the_run(study):
    edit_file(study / "raw.csv", "30", "old")
    assert get_conditions(yamaa.spec(study / "adsl.yaml").run()) == ["field_parse_failed", "producer_not_completed"]


def test_datasets_that_read_each_other_are_refused_once_they_are_stale(study):
    write_files(study, {"dm.yaml": make_consumer_spec("dm", "adsl")})
    assert get_conditions(yamaa.spec(study / "dm.yaml").run())[0] == "producer_workflow_cycle"


def test_an_edited_linked_file_is_read_with_a_warning(study):
    edit_file(study / "raw.csv", "30", "40")
    edit_file(study / "out/dm.csv", "30", "70")
    run = yamaa.spec(study / "adsl.yaml").run()
    assert (get_ages(run), get_warnings(run)) == ([71], ["unverified_dataset"])


def test_a_producer_whose_input_is_gone_is_not_needed(study):
    (study / "raw.csv").unlink()
    assert get_ages(yamaa.spec(study / "adsl.yaml").run()) == [31]
    assert get_conditions(yamaa.spec(study / "dm.yaml").update()) == ["resource_path_missing"]


def test_a_dataset_built_from_an_in_memory_table_is_stale(study):
    yamaa.spec(study / "dm.yaml").run(inputs={"D": pl.DataFrame({"ID": ["1"], "AGE": [5]})}).save()
    assert list_rebuilt(update_project(study)) == ["DM"]


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("content", ["ID,AGE,NOTE\n1,31,a\n", 'ID,AGE,NOTE\n1,30,a\n2,"4', None])
def test_an_input_modified_while_it_is_read_fails_the_run(study, parts, content):
    def modify_input(event):
        if (event["name"], event["phase"], event["kind"]) == (str(study / "dm.yaml"), "input", "start"):
            (study / "raw.csv").write_text(content) if content else (study / "raw.csv").unlink()

    before = (study / "out/dm.csv").stat()
    result = yamaa.spec(study / "dm.yaml").update(force=True, parts=parts, progress=modify_input)
    assert (get_conditions(result), (study / "out/dm.csv").stat().st_ino) == (["input_changed"], before.st_ino)


def test_two_datasets_never_use_different_versions_of_one_input(study):
    def modify_input(event):
        if (event["name"], event["phase"], event["kind"]) == ("XX", "preparation", "start"):
            edit_file(study / "raw.csv", "30", "31")

    edit_file(study / "xx.yaml", "other.csv", "raw.csv")
    write_files(study, {"raw.csv": FILES["other.csv"]})
    result = update_project(study, progress=modify_input)
    assert (get_conditions(result), result["DM"].status) == (["input_changed"], "not_saved")


def test_the_record_hashes_the_text_that_was_parsed(study):
    def modify_spec(event):
        if (event["phase"], event["kind"]) == ("preparation", "end"):
            edit_file(study / "dm.yaml", "n: D.AGE", "n: D.AGE + 10")

    yamaa.spec(study / "dm.yaml").run(progress=modify_spec).save()
    assert get_ages(update_project(study)["DM"]) == [40]


def test_an_input_modified_between_run_and_save_is_detected_later(study):
    run = yamaa.spec(study / "dm.yaml").run()
    edit_file(study / "raw.csv", "30", "40")
    run.save()
    assert list_rebuilt(update_project(study)) == ["DM", "ADSL", "ADTTE"]
