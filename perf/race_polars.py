"""Prints the speed and memory of yamaa against hand-written Polars, with one row for each data directory.

    python perf/race_polars.py --race WORKLOADS/race.py [--runs N] DIRECTORY [DIRECTORY ...]

WORKLOADS has the hand-written scripts, their `race.py`, and the `make.py` that writes each DIRECTORY.
"""

import argparse
import compileall
import importlib.util
import re
import statistics
import subprocess
import sys
from pathlib import Path

RESULT_LINE = re.compile(r"^(\w+) +([\d.]+) +([\d.]+) +[\d.]+x +(\d+) +(\d+)$", re.MULTILINE)
SUMMARY_LINE = re.compile(r"^mean (\S+) worst (\S+) worst-memory (\S+)$", re.MULTILINE)


def format_race_row(race_path, directory, run_count):
    """Run the race in `directory`, echo its lines to stderr, and return its table row."""
    command = [sys.executable, race_path, directory, "--ours", sys.executable, "--by-hand", "--runs", str(run_count)]
    output = subprocess.check_output(command, text=True)
    print(f"{directory}\n{output}", file=sys.stderr, flush=True)
    mean, worst, worst_memory = SUMMARY_LINE.search(output).groups()
    results = [(name, *map(float, figures)) for name, *figures in RESULT_LINE.findall(output)]
    slowest = min(results, key=lambda result: result[2] / result[1])[0]
    mean_memory = statistics.geometric_mean(yamaa_mib / script_mib for *_, yamaa_mib, script_mib in results)
    return f"| {directory.name} | {mean}x | {worst}x ({slowest}) | {mean_memory:.2f}x | {worst_memory}x |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", nargs="+", type=Path, metavar="DIRECTORY")
    parser.add_argument("--race", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    compileall.compile_dir(Path(importlib.util.find_spec("yamaa").origin).parent, quiet=1)
    rows = [format_race_row(options.race, directory, options.runs) for directory in options.directories]
    print("| Data | Mean speed-up | Worst speed-up | Mean memory | Worst memory |\n|---|---|---|---|---|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
