"""Time the language server on a project's largest specification: python perf/lsp.py PROJECT_DIRECTORY."""

import gzip
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import yamaa

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from lsp_client import Editor

REPETITIONS = 30
PAUSE_SECONDS = 0.1


def copy_project(source, target):
    """Copy the project, and decompress each `.gz` file, so that its specifications find their inputs' headers."""
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for directory in [target, *filter(Path.is_dir, target.rglob("*"))]:
        directory.chmod(0o755)
    for path in list(target.rglob("*.gz")):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))


def measure_requests(editor, name, server):
    """Yield each measure with the elapsed and the server's CPU seconds of each repetition."""
    original = editor.get_text(name)
    derivation = [*re.finditer(r"derivation: (\w+)\.\w+", original)][-1]
    head, tail = original[: derivation.start(1)], original[derivation.end() :]

    def check_edit(number):
        editor.set_text(name, f"{original}# {number}\n")
        assert not [each for each in editor.wait_for_diagnostics(name) if each["severity"] == 1]

    def check_error(number):
        editor.set_text(name, f"{head}UNKNOWN{number}{tail}")
        assert editor.wait_for_diagnostics(name)

    def complete_after(prefix):
        def complete_edit(number):
            editor.set_text(name, f"{head}{prefix}{tail}# {number}\n")
            assert editor.request_at("completion", name, f"{head[-200:]}{prefix}|\n")

        return complete_edit

    for measure, action in {
        "diagnostics, valid edit": check_edit,
        "diagnostics, unknown name": check_error,
        "completion of fields": complete_after(f"{derivation[1]}."),
        "completion in a formula": complete_after("1 + "),
    }.items():
        samples = []
        for number in range(REPETITIONS):
            start, cpu_start = time.perf_counter(), sum(server.cpu_times()[:2])
            action(number)
            samples.append((time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu_start))
            editor.wait_for_diagnostics(name)
            time.sleep(PAUSE_SECONDS)
        yield measure, *zip(*samples, strict=True)


def main(project_directory):
    with TemporaryDirectory() as directory:
        copy_project(project_directory, root := Path(directory) / "study")
        path = max((spec.path for spec in yamaa.load(root).specs().values()), key=lambda path: path.stat().st_size)
        print(f"{path.name}: {len(path.read_bytes().splitlines())} lines. Milliseconds from the edit:")
        print(f"{'':26}{'median':>8}{'90th':>8}{'mean CPU':>10}")
        command = [sys.executable, "-m", "yamaa", "lsp"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            editor, name = Editor(root, process.stdout, process.stdin), path.relative_to(root).as_posix()
            editor.set_text(name)
            editor.wait_for_diagnostics(name)
            for measure, elapsed, cpu in measure_requests(editor, name, psutil.Process(process.pid)):
                median, ninetieth = statistics.median(elapsed), statistics.quantiles(elapsed, n=10)[-1]
                print(f"{measure:26}{median * 1000:8.0f}{ninetieth * 1000:8.0f}{statistics.mean(cpu) * 1000:10.0f}")
            editor.shut_down()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
