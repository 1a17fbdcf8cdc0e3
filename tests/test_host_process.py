"""The library leaves its host process unchanged, and no feature depends on when a module is imported."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import yamaa

needs_lazy_imports = pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports need Python 3.15")

HOST_PROGRAM = """
import atexit, gc, json, signal, sys

calls = []


def record_calls(module, name):
    original = getattr(module, name)

    def wrapper(*arguments, **options):
        if sys._getframe(1).f_globals["__name__"].startswith("yamaa"):
            calls.append(name)
        return original(*arguments, **options)

    setattr(module, name, wrapper)


def get_state():
    collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), len(gc.callbacks)
    return [*collector, sys.getrecursionlimit(), sys.getswitchinterval(), sys.stdout.encoding, sys.stdout.errors]


for name in "disable", "freeze", "set_threshold":
    record_calls(gc, name)
record_calls(sys, "setrecursionlimit")
record_calls(atexit, "register")
record_calls(signal, "signal")
before = get_state()

import yamaa

public_objects = [getattr(yamaa, name) for name in yamaa.__all__]
yamaa.project("project.yaml").run().save()
yamaa.review("sdtm/dm.yaml", "site")
print(json.dumps({"calls": calls, "before": before, "after": get_state()}))
"""

ALL_COMMANDS_PROGRAM = """
import json, sys
from yamaa.commands.main import main

for arguments in json.loads(sys.argv[1]):
    if status := main.main(arguments, standalone_mode=False):
        sys.exit(f"{arguments} exited with {status}")
"""


def run_python(directory, *arguments):
    process = subprocess.run([sys.executable, *arguments], cwd=directory, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_importing_and_running_change_no_interpreter_setting(tmp_path):
    yamaa.init(tmp_path)
    result = json.loads(run_python(tmp_path, "-c", HOST_PROGRAM))
    assert result["calls"] == []
    assert result["after"] == result["before"]


@needs_lazy_imports
def test_importing_the_package_defers_every_public_module(tmp_path):
    modules = run_python(tmp_path, "-c", "import sys, yamaa; print(*sys.modules)").split()
    assert {name for name in modules if name.startswith("yamaa")} == {"yamaa", "yamaa.version"}


@needs_lazy_imports
def test_commands_write_the_same_files_when_all_imports_are_lazy(tmp_path):
    benchmark = Path(__file__).parents[1] / "benchmarks" / "negative-dm-unmapped-sex"
    commands = [
        "init .",
        "check",
        "lint",
        "resolve",
        "run --coverage",
        "run --force --parts 2",
        "submission",
        "explain . ADSL.AGEGR1 --row 1",
        "compare output/sdtm/dm.csv output/sdtm/dm.csv",
        "mapping -o mapping.xlsx",
        "review -o site",
        "import output/sdtm/define.xml -o imported",
        "selftest",
    ]
    arguments = [*map(str.split, commands), ["bench", "check", str(benchmark)]]
    (lazy_directory := tmp_path / "lazy").mkdir()
    run_python(lazy_directory, "-X", "lazy_imports=all", "-c", ALL_COMMANDS_PROGRAM, json.dumps(arguments))
    yamaa.init(tmp_path / "eager")
    expected_paths = [Path(path) for path in yamaa.project(tmp_path / "eager/project.yaml").run().save()]
    assert len(expected_paths) >= 4
    for path in expected_paths:
        if "report" not in path.name:
            assert (lazy_directory / path.relative_to(tmp_path / "eager")).read_bytes() == path.read_bytes()
