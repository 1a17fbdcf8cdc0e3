"""Times one workload on shuffled inputs of growing size, as whole processes, with their peak memory.

python perf/scale.py [--rows N ...] [--directory DIRECTORY] [--parts N]

With --directory, the inputs are kept in that directory for the next run. Thirty million rows need 12 GB of disk.
"""

# Only the child that generates the inputs loads these, because a child inherits the peak memory of this process.
__lazy_modules__ = ["polars", "study"]

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from race import CLI, PERF_DIRECTORY, generate_inputs, time_process
from study import make_study

BATCH_ROWS = 1_000_000


def write_scale(directory, rows):
    """The inputs of adlb_bds: studies of a million rows each, with their own subjects, shuffled together."""
    directory.mkdir(parents=True, exist_ok=True)
    tables = {"lb": [], "dm": []}
    for start in range(0, rows, BATCH_ROWS):
        study = make_study(min(BATCH_ROWS, rows - start), start)
        for name, batches in tables.items():
            batches.append(study[name].with_columns(pl.col("USUBJID").str.replace("-00", f"-{start // BATCH_ROWS:02}")))
    for name, batches in (tables | {name: [study[name]] for name in ("lbrange", "visits")}).items():
        pl.concat(batches, rechunk=True).sample(fraction=1.0, shuffle=True, seed=1).write_csv(directory / f"{name}.csv")


def measure_run(directory, rows, parts):
    if not (directory / "visits.csv").exists():
        generate_inputs("scale", directory, rows)
    spec = shutil.copy(PERF_DIRECTORY / "specs" / "adlb_bds.yaml", directory / "adlb_bds.yaml")
    seconds, memory = time_process(
        sys.executable, CLI, "run", "--force", *(["--parts", str(parts)] if parts else []), spec
    )
    (directory / "out_adlb_bds.csv").unlink()
    print(f"{rows:>12,} rows{seconds:8.1f} s{seconds / rows * 1e6:7.2f} s a million{memory:7.0f} MiB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 3_000_000, 10_000_000, 30_000_000])
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--parts", type=int)
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as temporary:
            measure_run((options.directory or Path(temporary)).absolute() / str(rows), rows, options.parts)


if __name__ == "__main__":
    main()
