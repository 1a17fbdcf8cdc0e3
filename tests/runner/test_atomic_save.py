"""After any failure during a save, each file is the old or the new version, and its build record matches it."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from kit import write_files

import yamaa
from yamaa.runner import build_record, staging
from yamaa.system.hashing import hash_bytes

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and permissions")

SPEC = """
    domain: X
    keys: [USUBJID]
    input: {D: raw.csv}
    output: {path: out/x.csv, columns: [USUBJID, V]}
    columns:
    - {name: USUBJID, type: str, derivation: D.USUBJID}
    - {name: V, type: str, derivation: D.V}
"""
OLD, NEW = ("USUBJID,V\n" + "".join(f"{n},{word}\n" for n in range(500)) for word in ("old", "new"))

# Saves once for each file operation of a save, and receives the signal just before that operation.
INTERRUPT_EACH_STEP = """
import itertools, os, shutil, signal, sys, yamaa
from pathlib import Path
directory, signal_number = Path(sys.argv[1]), int(sys.argv[2])
signal.signal(signal.SIGINT, signal.default_int_handler)
remaining_steps = None

def count_file_event(event, arguments):
    global remaining_steps
    on_file = event in ("open", "os.rename", "os.chmod", "os.mkdir")
    if remaining_steps is not None and on_file and "out" in Path(str(arguments[0])).parts:
        if (remaining_steps := remaining_steps - 1) < 0:
            remaining_steps = None
            if signal_number == signal.SIGKILL:
                shutil.copytree(copy, directory.parent / f"stopped-{step}")  # the state after a kill
            else:
                os.kill(os.getpid(), signal_number)

sys.addaudithook(count_file_event)
for step in itertools.count():
    prefix = "copy" if signal_number == signal.SIGKILL else "stopped"
    copy = shutil.copytree(directory, directory.parent / f"{prefix}-{step}")
    run, remaining_steps = yamaa.spec(copy / "spec.yaml").run(), step
    try:
        run.save()
    except KeyboardInterrupt:
        pass
    if remaining_steps is not None:
        break
"""


@pytest.fixture
def study_directory(tmp_path):
    """The old dataset is saved, and the input has changed since."""
    yamaa.spec(write_files(tmp_path / "study", {"spec.yaml": SPEC, "raw.csv": OLD})).run().save()
    write_files(tmp_path / "study", {"raw.csv": NEW})
    return tmp_path / "study"


def assert_recoverable(study_directory):
    """Return the dataset's content, which must be complete, match its build record, and be current after an update."""
    content = (study_directory / "out/x.csv").read_text()
    assert content in (OLD, NEW)
    assert build_record.find_build_record(study_directory / "out/x.csv", hash_bytes(content.encode()))
    assert yamaa.spec(study_directory / "spec.yaml").update()["X"].status == (
        "succeeded" if content == OLD else "unchanged"
    )
    assert (study_directory / "out/x.csv").read_text() == NEW
    return content


def list_output_files(study_directory):
    return sorted(path.name for path in (study_directory / "out").iterdir())


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-B", "-c", code, *map(str, arguments)], capture_output=True, text=True)


@requires_posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_save_can_be_interrupted_at_any_step(study_directory, name):
    assert run_python(INTERRUPT_EACH_STEP, study_directory, int(getattr(signal, name))).stderr == ""
    interrupted_copies = [*study_directory.parent.glob("stopped-*")]
    assert len(interrupted_copies) > 5
    for copy in interrupted_copies:
        assert name == "SIGKILL" or list_output_files(copy) == [".yamaa", "x.csv"]
        assert_recoverable(copy)


@requires_posix
@pytest.mark.parametrize(("when", "expected"), [("before", OLD), ("after", NEW)], ids=["before", "after"])
def test_a_process_killed_around_the_rename_leaves_a_complete_file(study_directory, when, expected):
    code = """if True:
        import os, sys, yamaa
        replace = os.replace
        def replace_and_kill(source, target):
            if sys.argv[2] == "after" or not str(target).endswith("x.csv"):
                replace(source, target)
            if str(target).endswith("x.csv"):
                os.kill(os.getpid(), 9)
        os.replace = replace_and_kill
        yamaa.spec(sys.argv[1]).run().save()"""
    assert run_python(code, study_directory / "spec.yaml", when).returncode == -signal.SIGKILL
    assert assert_recoverable(study_directory) == expected


@requires_posix
@pytest.mark.parametrize("parts", [1, 2])
def test_a_full_disk_keeps_the_old_file(study_directory, parts):
    code = (
        "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000)); from yamaa.commands.main import main; main()"
    )
    result = run_python(code, "run", study_directory, "--parts", parts)
    assert result.returncode == 1
    assert "[publication_failed]" in result.stderr
    assert "Traceback" not in result.stderr
    assert parts > 1 or "x.csv could not be written" in result.stderr
    assert list_output_files(study_directory) == [".yamaa", "x.csv"]
    assert assert_recoverable(study_directory) == OLD


@pytest.mark.parametrize(("code", "failing_directory"), [(errno.EROFS, "out"), (errno.ENOSPC, ".yamaa")])
def test_an_unwritable_directory_keeps_the_old_file(study_directory, monkeypatch, code, failing_directory):
    def make_failing(original):
        def fail_on_write(path, mode="r", *arguments, **options):
            if path.parent.name == failing_directory and mode not in ("r", "rb"):
                raise OSError(code, os.strerror(code))
            return original(path, mode, *arguments, **options)

        return fail_on_write

    run = yamaa.spec(study_directory / "spec.yaml").run()
    with monkeypatch.context() as patch:  # permissions would not hold for root
        patch.setattr(Path, "open", make_failing(Path.open))
        patch.setattr(Path, "touch", make_failing(Path.touch))
        with pytest.raises(yamaa.Error, match=rf"x.csv could not be written: {os.strerror(code)}"):
            run.save()
    assert list_output_files(study_directory) == [".yamaa", "x.csv"]
    assert assert_recoverable(study_directory) == OLD


@pytest.mark.parametrize("last_saved", [OLD, NEW], ids=["old", "new"])
def test_after_concurrent_saves_the_record_describes_the_last_file(study_directory, monkeypatch, last_saved):
    runs = {}
    for text in (OLD, NEW):
        (study_directory / "raw.csv").write_text(text)
        runs[text] = yamaa.spec(study_directory / "spec.yaml").run()
    append = build_record.append_build_record

    def append_then_save_other_run(*arguments):
        append(*arguments)
        monkeypatch.undo()
        runs[NEW if last_saved == OLD else OLD].save()

    monkeypatch.setattr(staging, "append_build_record", append_then_save_other_run)
    runs[last_saved].save()
    assert assert_recoverable(study_directory) == last_saved


def test_concurrent_commands_both_succeed(study_directory):
    command = [sys.executable, "-m", "yamaa", "run", "--force", study_directory]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert list_output_files(study_directory) == [".yamaa", "x.csv"]
    assert assert_recoverable(study_directory) == NEW


@requires_posix
def test_a_private_file_stays_private(study_directory):
    (study_directory / "out/x.csv").chmod(0o600)
    yamaa.spec(study_directory / "spec.yaml").run().save()
    assert (study_directory / "out/x.csv").stat().st_mode & 0o777 == 0o600
