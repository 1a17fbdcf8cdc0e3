"""Time `compare` on a million rows against reading both files: python perf/compare.py [ROWS] [CASE...]."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from yamaa import formats
from yamaa.formats.batching import parallel_map
from yamaa.qc.compare import compare

KEYS = ["USUBJID", "PARAMCD", "AVISITN"]


def make_lab_table(rows):
    """An ADLB of twenty columns."""
    random = np.random.default_rng(1)
    n, value, base = pl.col("n"), pl.col("AVAL"), pl.col("BASE")
    numbers = {name: random.lognormal(3, 1, rows).round(2) for name in ("AVAL", "BASE", "ANRLO", "ANRHI")}
    frame = pl.DataFrame({"n": np.arange(rows), **numbers})
    frame = frame.with_columns(
        STUDYID=pl.lit("ORCA3"),
        USUBJID=pl.format("ORCA3-{}-{}", n // 20_000 + 100, n // 200 + 10_000),
        SITEID=pl.format("S{}", n // 20_000),
        TRTP=pl.format("Orcanib {} mg", n // 200 % 3 * 50),
        AGE=n // 200 % 60 + 20,
        PARAMCD=pl.format("TEST{}", n // 10 % 20),
        PARAM=pl.format("Laboratory test number {} (mmol/L)", n // 10 % 20),
        AVISITN=n % 10,
        AVISIT=pl.format("Week {}", n % 10 * 2),
        ADT=(n // 200 % 700 + n % 10 * 14 + 19_000).cast(pl.Date),
        ADY=n % 10 * 14 + 1,
        LBSEQ=n % 200 + 1,
        CHG=value - base,
        PCHG=100 * (value - base) / base,
        ABLFL=pl.when(n % 10 == 0).then(pl.lit("Y")),
        ANRIND=pl.when(value > pl.col("ANRHI")).then(pl.lit("HIGH")).otherwise(pl.lit("NORMAL")),
    )
    return frame.drop("n")


def measure_best_times(*jobs):
    """Return the minimum of five interleaved runs of each job."""
    times = [[] for _ in jobs]
    for _ in range(5):
        for job, durations in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            durations.append(time.perf_counter() - start)
    return [min(durations) for durations in times]


def make_typical_pair(table):
    """One wrong value in a thousand, and binary rounding error in most of one column."""
    wrong = pl.int_range(pl.len()) % 1000 == 0
    return table, table.with_columns(AVAL=pl.col("AVAL") + wrong, CHG=pl.col("CHG").round(2))


def make_pair_with_many_differences(table):
    """A tenth of the cells differ in each of six columns."""
    tenth = pl.int_range(pl.len()) % 10
    numbers = (pl.col(name) + (tenth == n) for n, name in enumerate(["AVAL", "ADY", "AGE"]))
    texts = (pl.when(tenth != n + 3).then(name).alias(name) for n, name in enumerate(["PARAM", "TRTP", "ANRIND"]))
    return table, table.with_columns(*numbers, *texts)


def make_pair_with_float_noise(table):
    """Binary rounding error in every float."""
    return table, table.with_columns(pl.col(pl.Float64) * (1 + 2**-50))


def make_pair_with_long_keys(table):
    return make_typical_pair(
        table.with_columns(PARAMCD="PARAM", USUBJID="urn:example:clinical:subject:" + pl.col("USUBJID"))
    )


def make_pair_with_missing_rows(table):
    """Each side lacks one row in a hundred."""
    return (side.filter(pl.int_range(pl.len()) % 100 != n + 1) for n, side in enumerate(make_typical_pair(table)))


CASES = {
    "usual": make_typical_pair,
    "many": make_pair_with_many_differences,
    "noisy": make_pair_with_float_noise,
    "long_keys": make_pair_with_long_keys,
    "gaps": make_pair_with_missing_rows,
}


def measure_comparison(a, b):
    """Return the seconds for reading, sequentially or in parallel, whichever is faster, and for comparing."""

    def read_both(map_function):
        return list(map_function(lambda path: formats.read_table(formats.ScanOptions(path)), (a, b)))

    def build_report():
        result = compare(a, b, keys=KEYS)
        assert "AVAL" in result.cells or "AVAL" in result.forgiven, result
        return result.to_text()

    *reading, comparing = measure_best_times(lambda: read_both(map), lambda: read_both(parallel_map), build_report)
    return min(reading), comparing


def main(rows, cases):
    print("case       files            row order  read both  compare  ratio")
    for case in cases:
        table, second_table = CASES[case](make_lab_table(rows))
        with TemporaryDirectory() as directory:
            for order, other in (
                ("same", second_table),
                ("shuffled", second_table.sample(fraction=1, shuffle=True, seed=1)),
            ):
                for suffix in "parquet", "csv":
                    formats.write_table(formats.OutputDataset("ADLB", table), Path(directory, f"a.{suffix}"))
                    formats.write_table(formats.OutputDataset("ADLB", other), Path(directory, f"b.{suffix}"))
                for a, b in ("parquet", "parquet"), ("csv", "csv"), ("parquet", "csv"):
                    reading, comparing = measure_comparison(Path(directory, f"a.{a}"), Path(directory, f"b.{b}"))
                    times = f"{reading:9.2f} s{comparing:7.2f} s{comparing / reading:7.2f}"
                    print(f"{case:11}{a + ', ' + b:17}{order:9}{times}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, sys.argv[2:] or CASES)
