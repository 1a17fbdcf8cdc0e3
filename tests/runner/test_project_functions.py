"""A run executes its own project's current code, and a dataset is fresh only if that code is fingerprinted."""

import importlib
import sys

import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.engine.udf.code import collect_function_code

FILES = {
    "project.yaml": 'yamaa: "1.0"\ntype: project\nfunctions: [dose.yaml]\nadam: {specs: [adsl.yaml]}\n',
    "dose.yaml": """
        yamaa: "1.0"
        type: function
        name: dose
        description: The dose for a weight.
        params: [{name: weight, type: int}]
        returns: int
        implementations: {python: dosing.dose}
        tests:
        - {id: zero, covers: [normal, boundary], args: {weight: 0}, result: 0}
        - {id: missing, covers: ["short-circuit-missing:weight"], args: {weight: null}, result: null}
    """,
    "adsl.yaml": """
        domain: ADSL
        keys: [USUBJID]
        input: {VS: {path: vs.csv, types: {WEIGHT: int}}}
        output: {path: adsl.csv, columns: [USUBJID, DOSE]}
        columns:
        - {name: USUBJID, type: str, derivation: VS.USUBJID}
        - {name: DOSE, type: int, derivation: {function: {name: dose, args: {weight: VS.WEIGHT}}}}
    """,
    "vs.csv": "USUBJID,WEIGHT\nA,10\n",
}
DOSE = "\ndef dose(weight):\n    return weight * FACTOR\n"
DEFERRED = "def dose(weight):\n    if weight:\n        {}\n    return weight and weight * FACTOR\n"
DYNAMIC_IMPORT = "FACTOR = importlib.import_module('limits').FACTOR"
DATACLASS = "from __future__ import annotations\nimport dataclasses\n@dataclasses.dataclass\nclass Rule:\n    x: int\n"
LAYOUTS = {
    "module": {"dosing.py": "FACTOR = {}" + DOSE},
    "dataclass": {"dosing.py": DATACLASS + "FACTOR = Rule({}).x" + DOSE},
    "import": {"dosing.py": "from limits import FACTOR" + DOSE, "limits.py": "FACTOR = {}"},
    "deferred": {"dosing.py": DEFERRED.format("from limits import FACTOR"), "limits.py": "FACTOR = {}"},
    "package": {"dosing/__init__.py": DEFERRED.format("from .limits import FACTOR"), "dosing/limits.py": "FACTOR = {}"},
    "namespace": {"dosing.py": "from lib import limits\nFACTOR = limits.F" + DOSE, "lib/limits.py": "F = {}"},
    "dynamic": {"dosing.py": "import importlib\n" + DEFERRED.format(DYNAMIC_IMPORT), "limits.py": "FACTOR = {}"},
    "sys.path": {
        "dosing.py": "import sys\nsys.path.append(__file__[:-9] + 'lib')\nfrom limits import FACTOR" + DOSE,
        "lib/limits.py": "FACTOR = {}",
    },
}


def write_study(directory, layout, factor):
    code = {name: text.format(factor) for name, text in LAYOUTS[layout].items()}
    return yamaa.project(write_files(directory, FILES | code))


def update_dose(project, **options):
    result = project.update(**options)
    assert result.status == "succeeded", result
    return int(project.path.with_name("adsl.csv").read_text().split(",")[-1])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_project_runs_its_own_current_code(tmp_path, layout):
    host_state = list(sys.path), list(sys.meta_path)
    assert update_dose(write_study(tmp_path / "a", layout, 2)) == 20
    assert update_dose(write_study(tmp_path / "b", layout, 3), parts=2) == 30
    assert update_dose(project := write_study(tmp_path / "a", layout, 4)) == 40
    assert project.update()["ADSL"].status == ("succeeded" if layout in ("dynamic", "sys.path") else "unchanged")
    assert ((sys.path, sys.meta_path), {"dosing", "limits", "lib"} & sys.modules.keys()) == (host_state, set())


@pytest.mark.parametrize("layout", ["import", "namespace", "dynamic", "sys.path"])
def test_an_edit_of_imported_code_changes_the_review_hash(tmp_path, layout):
    def get_review_hash(factor):
        return yamaa.review(write_study(tmp_path / "study", layout, factor).path, tmp_path / "site").pages[0].hash

    assert get_review_hash(2) != get_review_hash(3)


def test_a_module_that_the_host_imported_is_neither_used_nor_replaced(tmp_path, monkeypatch):
    write_study(tmp_path / "a", "import", 2)
    monkeypatch.syspath_prepend(tmp_path / "a")
    try:
        module = importlib.import_module("dosing")
        assert update_dose(write_study(tmp_path / "b", "import", 3)) == 30
        assert update_dose(write_study(tmp_path / "a", "import", 4)) == 40
        assert (sys.modules["dosing"], module.FACTOR) == (module, 2)
    finally:
        del sys.modules["dosing"], sys.modules["limits"]


def test_a_module_on_the_python_path_is_tracked(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write_files(tmp_path / "lib", {"dosing.py": "FACTOR = 2" + DOSE}).parent)
    assert update_dose(project := yamaa.project(write_files(tmp_path / "study", FILES))) == 20
    write_files(tmp_path / "lib", {"dosing.py": "FACTOR = 3" + DOSE})
    assert update_dose(project) == 30
    write_files(tmp_path / "study", {"dosing.py": "FACTOR = 4" + DOSE})
    assert update_dose(project) == 40


def test_the_code_that_was_hashed_is_the_code_that_runs(tmp_path):
    def edit_module(event):
        write_files(tmp_path, {"limits.py": "FACTOR = 3" if event["phase"] != "preparation" else "FACTOR = 2"})

    project = write_study(tmp_path, "deferred", 2)
    assert (update_dose(project, progress=edit_module, parts=2), update_dose(project)) == (20, 30)


def write_study_with_limits(directory, code):
    """The project also builds limits.csv, whose last value changes from 2 to 10."""
    limits = FILES["adsl.yaml"].replace("ADSL", "LIMITS").replace("adsl", "limits")
    limits = limits.replace("{function: {name: dose, args: {weight: VS.WEIGHT}}}", "VS.WEIGHT")
    files = {"project.yaml": FILES["project.yaml"].replace("[adsl", "[limits.yaml, adsl"), "limits.yaml": limits}
    return yamaa.project(write_files(directory, FILES | files | {"dosing.py": code, "limits.csv": "A,2"}))


@pytest.mark.parametrize("file_name", ["'limits.csv'", "'lim' + 'its.csv'"])
def test_a_function_that_reads_a_dataset_of_the_same_run_does_not_succeed_on_its_old_content(tmp_path, file_name):
    code = f"FACTOR = int(open(__file__[:-9] + {file_name}).read().split(',')[-1])" + DOSE
    project = write_study_with_limits(tmp_path, code)
    assert get_conditions(project.update()) == ["input_changed"]
    assert update_dose(project) == 100


@pytest.mark.parametrize("factor", ["2", "random.getrandbits(50)"])
def test_an_untracked_function_that_reads_no_dataset_succeeds(tmp_path, factor):
    assert write_study_with_limits(tmp_path, f"import random\nFACTOR = {factor}" + DOSE).update().errors == []


def test_a_syntax_error_is_reported_by_the_import(tmp_path):
    assert get_conditions(write_study(tmp_path, "module", "(").update()) == ["function_file_invalid"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import math, re\nfrom datetime import date\nPATTERN = re.compile('a')", None),
        ("def f(id, input):\n    return id + input", None),
        ("if __name__ == '__main__':\n    import sys\n    open(sys.argv[1])", None),
        ("import os", "m.py imports os"),
        ("from pathlib import Path", "m.py imports pathlib"),
        ("def f():\n    import polars", "m.py imports polars"),
        ("try:\n    import absent_override\nexcept ImportError:\n    pass", "m.py imports absent_override"),
        ("read = open", "m.py uses open"),
        ("from datetime import date\nT = date.today()", "m.py uses today"),
        ("import datetime\nT = getattr(datetime.datetime, 'now')", "m.py uses now"),
        ("X = hash('a')", "m.py uses hash"),
        ("X = __import__('os')", "m.py uses __import__"),
    ],
)
def test_code_that_could_read_external_state_is_untracked(tmp_path, source, reason):
    write_files(tmp_path, {"entry.py": "import m", "m.py": source})
    assert collect_function_code(["entry"], tmp_path).untracked_reason == reason
