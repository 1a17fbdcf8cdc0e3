"""Time `explain` beside a run, and the warnings as a fraction of a run: python perf/qc.py [ROWS]."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from compare import measure_best_times
from study import write_study

import yamaa


def measure_specification(path):
    """Seconds for a run, for its warnings, and for the slowest of its columns to explain, the run included."""
    spec, warning_times = yamaa.spec(path), []
    first = spec.run()
    row = first.frame.row(first.frame.height // 2, named=True)
    where = {key: row[key] for key in first.plan.keys}

    def time_explain(column, run):
        start = time.perf_counter()
        assert yamaa.explain(run, column, where).value == row[column]
        return time.perf_counter() - start

    def time_warnings():
        run = spec.run()
        start = time.perf_counter()
        assert run.warnings is not None
        warning_times.append(time.perf_counter() - start)

    slowest = max(row, key=lambda column: time_explain(column, first))
    run_seconds, explain_seconds, _ = measure_best_times(spec.run, lambda: time_explain(slowest, path), time_warnings)
    return run_seconds, min(warning_times), explain_seconds, slowest


def main(rows):
    print("specification       run  warnings  explain / run")
    with TemporaryDirectory() as directory:
        write_study(Path(directory), rows, seed=1, shuffle=False)
        for path in sorted(Path(directory).glob("*.yaml")):
            run_seconds, warning_seconds, explain_seconds, column = measure_specification(path)
            print(
                f"{path.stem:15}{run_seconds:6.2f} s{warning_seconds / run_seconds:10.1%}"
                f"{explain_seconds / run_seconds:9.2f} ({column})"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
