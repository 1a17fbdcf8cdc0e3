"""The fast exit of the command line never skips a finalizer."""

import subprocess
import sys

import pytest

FAST_EXIT = "import yamaa.engine.udf.importer; import yamaa.commands.interpreter as i; i.schedule_fast_exit(0)\n"
REFERENCE_CYCLE = "def cycle(): pass\n"
OPEN_FILE = "file = open('log', 'w'); file.write('all')\n"
OPEN_DESCRIPTOR = f"{FAST_EXIT}import os; descriptor = os.open('log', os.O_WRONLY | os.O_CREAT)\n"


def run_python(code, directory, *options):
    command = [sys.executable, *options, "-c", code]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    "code",
    [
        f"{FAST_EXIT}{REFERENCE_CYCLE}{OPEN_FILE}",
        f"import atexit; atexit.register(exec, {OPEN_FILE!r}, globals())\n{FAST_EXIT}{REFERENCE_CYCLE}",
        f"{OPEN_DESCRIPTOR}class A:\n def __del__(self): os.write(descriptor, b'all')\na = A(); a.a = a; del a",
        f"{OPEN_DESCRIPTOR}def g():\n try: yield\n finally: os.write(descriptor, b'all')\nrunning = g(); next(running)",
    ],
    ids=["open file", "exit handler", "finalizer in a cycle", "suspended generator"],
)
def test_pending_finalizers_run_at_exit(tmp_path, code):
    assert run_python(code, tmp_path).stderr == ""
    assert (tmp_path / "log").read_text() == "all"


@pytest.mark.skipif(sys.version_info < (3, 15), reason="without lazy imports, every extension module is loaded")
@pytest.mark.parametrize(
    ("module", "is_skipped"), [("polars", True), ("yamaa.runner.spec_runner", True), ("markupsafe", False)]
)
def test_shutdown_is_skipped_unless_an_unknown_extension_is_loaded(tmp_path, module, is_skipped):
    process = run_python(f"{FAST_EXIT}import sys, {module}; print('out')", tmp_path, "-v")
    assert process.stdout == "out\n"
    assert ("# cleanup" not in process.stderr) == is_skipped
