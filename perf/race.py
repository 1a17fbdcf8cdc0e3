"""Times this engine and the reference, as whole processes, and checks that their outputs are equal.

    python perf/race.py --reference PYTHON [--rows N] [--runs N] [--study PROJECT] [PART ...]

PART is workloads, features, start, growth or study; the default is all that can be run. The runs are interleaved,
and medians are compared. Memory is read from wait4, so this needs Linux or macOS.
"""

import argparse
import compileall
import hashlib
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PERF_DIRECTORY = Path(__file__).parent
API = "import sys, yamaa; (yamaa.project if sys.argv[1] == 'project.yaml' else yamaa.spec)(sys.argv[1]).run().save()"
STUDY = "import sys, yamaa; p = yamaa.project(sys.argv[1]); p.run().save(); p.submission().save()"
CLI = "from yamaa.commands.main import main; main()"
PARQUET = (
    "import sys, polars; f = polars.read_parquet(sys.argv[1]); print(f.schema, f.with_row_index().hash_rows().sum())"
)


def time_process(python, code, *arguments):
    """Wall seconds and peak MiB. This process must stay small, because a child inherits its peak memory.

    The last argument is a file, in whose directory the child runs.
    """
    *words, file = arguments or [PERF_DIRECTORY / "none"]
    start = time.perf_counter()
    command = [python, "-c", code, *words, file.name]
    child = subprocess.Popen(command, cwd=file.parent, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed under {python}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)


def hash_and_remove_outputs(paths):
    """Return the digests of the saved datasets, and delete the files."""
    digests = []
    for path in sorted(paths):
        if path.suffix == ".parquet":
            digests.append(subprocess.check_output([sys.executable, "-c", PARQUET, path]))
        else:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").digest())
        path.unlink()
    return tuple(digests)


def generate_inputs(module, *arguments):
    call = f"from {module} import write_{module}; from pathlib import PosixPath; write_{module}{arguments!r}"
    subprocess.run([sys.executable, "-c", call], cwd=PERF_DIRECTORY, check=True)


def compute_medians(results):
    return [statistics.median(column) for column in zip(*results, strict=True)]


def compare_engines(directory, options, *, cli):
    """Time every specification in `directory` on both engines."""
    commands = {"api": (sys.executable, API), "reference": (options.reference, API)}
    commands |= {"cli": (sys.executable, CLI, "run", "--force")} if cli else {}
    print(f"{'':22}{'API s':>7}{'CLI s':>7}{'ref s':>7}{'speed-up':>10}{'MiB':>6}{'ref MiB':>9}")
    speedups = []
    specs = {spec.stem: spec for spec in directory.glob("*.yaml")}
    specs |= {file.parent.name: file for name in ("spec", "project") for file in directory.glob(f"*/{name}.yaml")}
    for title, spec in sorted(specs.items()):
        if options.only and title not in options.only:
            continue
        results, digests = {name: [] for name in commands}, set()
        for _ in range(options.runs):
            for name, command in commands.items():
                results[name].append(time_process(*command, spec))
                digests.add(hash_and_remove_outputs(spec.parent.glob("out_*")))
        if len(digests) != 1:
            sys.exit(f"{title}: the saved datasets differ")
        (seconds, memory), (reference_seconds, reference_memory) = (
            compute_medians(results["api"]),
            compute_medians(results["reference"]),
        )
        command = f"{compute_medians(results['cli'])[0]:7.2f}" if cli else " " * 7
        speedups.append(reference_seconds / seconds)
        print(
            f"{title:22}{seconds:7.2f}{command}{reference_seconds:7.2f}"
            f"{reference_seconds / seconds:9.1f}x{memory:6.0f}{reference_memory:9.0f}",
            flush=True,
        )
    if speedups:
        print(f"geometric mean {statistics.geometric_mean(speedups):.1f}x, worst {min(speedups):.1f}x")


def benchmark_workloads(directory, options):
    for shuffle in (False, True):
        print(f"{options.rows:,} rows, {'shuffled' if shuffle else 'sorted'}")
        generate_inputs("study", directory, options.rows, options.seed, shuffle)
        compare_engines(directory, options, cli=True)


def benchmark_features(directory, options):
    generate_inputs("features", directory, options.rows, options.seed)
    compare_engines(directory, options, cli=False)


def benchmark_start(directory, options):
    """A specification of ten rows."""
    generate_inputs("study", directory, 100, options.seed, False)
    (directory / "lb.csv").write_text("".join((directory / "lb.csv").read_text().splitlines(keepends=True)[:11]))
    spec = directory / "lb_ranges.yaml"
    commands = {
        "import polars": (sys.executable, "import polars"),
        "API": (sys.executable, API, spec),
        "yamaa run": (sys.executable, CLI, "run", "--force", spec),
        "yamaa check": (sys.executable, CLI, "check", spec),
        "reference": (options.reference, API, spec),
    }
    samples = [[time_process(*command)[0] for command in commands.values()] for _ in range(5 * options.runs)]
    for name, seconds in zip(commands, compute_medians(samples), strict=True):
        print(f"{name:22}{seconds:7.3f} s")


def benchmark_growth(directory, options):
    """Ten times the rows, on this engine alone."""
    seconds = {}
    for rows in (options.rows, 10 * options.rows):
        generate_inputs("study", directory, rows, options.seed, True)
        for spec in sorted(directory.glob("*.yaml")):
            results = []
            for _ in range(options.runs):
                results.append(time_process(sys.executable, API, spec))
                hash_and_remove_outputs(directory.glob("out_*"))
            seconds.setdefault(spec.stem, []).append(compute_medians(results))
    for name, ((small, _), (large, memory)) in seconds.items():
        print(f"{name:22}{small:7.2f} s{large:7.2f} s{large / small:6.1f}x{memory:7.0f} MiB")


def benchmark_study(directory, options):
    """A project of your own, with its define.xml."""
    if not options.study:
        return print("not run: name a project file with --study")
    shutil.copytree(options.study.parent, directory, dirs_exist_ok=True)
    project = directory / options.study.name
    commands = {
        "reference": (options.reference, STUDY, project),
        "API": (sys.executable, STUDY, project),
        "yamaa run --force": (sys.executable, CLI, "run", "--force", project),
        "yamaa run, unchanged": (sys.executable, CLI, "run", project),
    }
    samples = [[time_process(*command)[0] for command in commands.values()] for _ in range(options.runs)]
    for name, seconds in zip(commands, compute_medians(samples), strict=True):
        print(f"{name:22}{seconds:7.2f} s")


def main():
    parts = {
        part.__name__.removeprefix("benchmark_"): part
        for part in (benchmark_workloads, benchmark_features, benchmark_start, benchmark_growth, benchmark_study)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    parser.add_argument("--reference", type=os.path.abspath, required=True, help="a Python that has yamaa 0.6.2")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--study", type=Path)
    parser.add_argument("--only", action="append", metavar="NAME", help="one workload or feature")
    options = parser.parse_intermixed_args()
    compileall.compile_dir(Path(importlib.util.find_spec("yamaa").origin).parent, quiet=1)
    for name in options.parts:
        print(f"\n== {name}")
        with tempfile.TemporaryDirectory() as directory:
            parts[name](Path(directory), options)


if __name__ == "__main__":
    main()
