"""Time a small specification for each operation, lookup kind and check against a plain copy of its input.

    python perf/features.py [NAME]... [--rows N] [--runs N]

The copy writes the same input columns to the same format. Times are the least CPU time of a whole `yamaa run`.
The exit status is 1 if a feature takes more than 3 times as long as its copy.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from study import TERMS, TESTS

MAX_RATIO = 3
TYPES = {pl.String: "str", pl.Int64: "int", pl.Float64: "float", pl.Date: "date", pl.Datetime: "datetime"}
PER_SUBJECT, DOSES = 100, 10


def make_tables(rows, seed):
    rng = np.random.default_rng(seed)
    subjects = max(1, rows // PER_SUBJECT)
    rows = subjects * PER_SUBJECT

    def draw_choices(values, size=rows):
        return pl.Series(values).gather(rng.integers(0, len(values), size))

    def draw_integers(low, high, size=rows):
        return pl.Series(rng.integers(low, high, size))

    dm = pl.DataFrame(
        {"ARM": draw_choices(["Placebo", "Active"], subjects), "REF": draw_integers(19000, 19700, subjects)}
    )
    dm = dm.with_columns(USUBJID=pl.format("STUDY01-{}", pl.int_range(subjects)))
    day = pl.col("REF") + draw_integers(-20, 200)
    timestamp = ((day * 1440 + draw_integers(0, 1440)) * 60_000_000).cast(pl.Datetime("us"))
    x = pl.Series(rng.lognormal(3, 0.8, rows).round(3)).scatter(np.flatnonzero(rng.random(rows) < 0.02), None)
    records = dm[np.repeat(np.arange(subjects), PER_SUBJECT)].select(
        "USUBJID",
        SEQ=pl.int_range(rows) % PER_SUBJECT + 1,
        TEST=draw_choices(TESTS),
        X=x,
        Y=pl.Series(rng.normal(30, 10, rows).round(1)),
        K=draw_integers(0, 6),
        RESULT=x.cast(pl.String).fill_null("<0.1"),
        NOTE=pl.format(
            "{} {} days, ref {}",
            draw_choices([term.lower() for term in TERMS]),
            draw_integers(1, 60),
            draw_integers(0, 10**6),
        ),
        REFDT=pl.col("REF").cast(pl.Date),
        DT=day.cast(pl.Date),
        DTM=timestamp,
        DTC=timestamp.dt.to_string("%Y-%m-%dT%H:%M").str.slice(0, draw_choices([16] * 6 + [10, 10, 7, 4])),
        TYPED=day.cast(pl.Date).dt.to_string("%d%b%Y"),
        YEAR=draw_integers(1930, 2005),
        MONTH=draw_integers(1, 13),
        DAY=draw_integers(1, 29),
        SPAN=pl.format("PT{}H{}M", draw_integers(0, 200), draw_integers(0, 60)),
    )
    start = pl.col("REF") + pl.int_range(subjects * DOSES) % DOSES * 14
    ex = dm[np.repeat(np.arange(subjects), DOSES)].select(
        "USUBJID",
        EXSTDT=start.cast(pl.Date),
        EXENDT=(start + 13).cast(pl.Date),
        DOSE=draw_choices([0.0, 12.5, 54.1, 81.3], subjects * DOSES),
        DRUG=draw_choices(["Red", "Blue", "Green"], subjects * DOSES),
    )
    return records.sample(fraction=1.0, shuffle=True, seed=seed), dm.drop("REF"), ex


def to_odm_items(records):
    """Convert the records to ODM items, ten per item group."""
    index = pl.col("SEQ") - 1
    fixed = ("StudyOID", "MetaDataVersionOID", "StudyEventOID", "FormOID", "ItemGroupOID")
    return records.select(
        *(pl.lit(name[:4]).alias(name) for name in fixed),
        *(pl.lit("1").alias(name) for name in ("StudyEventRepeatKey", "FormRepeatKey")),
        SubjectKey="USUBJID",
        ItemGroupRepeatKey=(index // 10).cast(pl.String),
        ItemOID=pl.format("IT.A{}", index % 10),
        Value="RESULT",
    )


def write_features(directory: Path, rows: int, seed: int, names: list[str] | None = None) -> None:
    """Write a directory for each feature, with only the columns that it uses, since the reference reads all columns."""
    directory.mkdir(parents=True, exist_ok=True)
    records, dm, ex = make_tables(rows, seed)
    shared = {"DM": dm, "EX": ex, "UNITS": pl.DataFrame({"TEST": TESTS, "UNIT": "U/L"})}
    for name, feature in yaml.safe_load((Path(__file__).parent / "features.yaml").read_text()).items():
        if names and name not in names:
            continue
        (feature_directory := directory / name).mkdir()
        for file, content in feature.pop("files", {}).items():
            (feature_directory / file).write_text(content if isinstance(content, str) else json.dumps(content))
        text = json.dumps(feature)
        keys, derived = feature.pop("keys", ["USUBJID", "SEQ"]), {"name": "V", "type": feature.pop("type", "str")}
        table = records.select(
            column for column in records.columns if column in (*keys, "SEQ") or re.search(rf"\b{column}\b", text)
        )
        table = to_odm_items(records) if name == "odm" else table
        table.head(feature.pop("most_rows", rows)).write_parquet(feature_directory / "D.parquet", compression="snappy")
        for each, shared_table in shared.items():
            shared_table.write_parquet(feature_directory / f"{each}.parquet")
        types = {each: TYPES[table.schema[each].base_type()] for each in (keys if name == "odm" else table.columns)}
        copied = [{"name": each, "type": type, "derivation": f"D.{each}"} for each, type in types.items()]
        inputs = {each: {"path": f"{each}.parquet", "key": ["USUBJID"]} for each in shared}
        output = {"path": "out_spec.csv", "columns": [*keys, "V"]}
        output |= {"order_by": feature.pop("order_by")} if "order_by" in feature else {}
        columns = [*copied, *feature.pop("columns", []), derived | {"derivation": feature.pop("V")}]
        spec = {"yamaa": "1.0", "type": "spec", "domain": "OUT", "keys": keys, "base": "D", "output": output}
        spec |= {"input": {"D": "D.parquet"} | inputs, "columns": columns} | feature
        (feature_directory / "spec.yaml").write_text(json.dumps(spec, indent=1))
        copy = {"yamaa": "1.0", "type": "spec", "domain": "OUT", "input": {"D": "D.parquet"}, "columns": copied}
        copy |= {
            "keys": keys if name == "odm" else ["USUBJID", "SEQ"],
            "output": {"path": "out_copy.csv", "columns": [*types]},
        }
        (feature_directory / "copy.yaml").write_text(json.dumps(copy, indent=1))


def time_run(path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run([sys.executable, "-m", "yamaa", "run", "--force", path], capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments, failure_count = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as directory:
        write_features(Path(directory), arguments.rows, 1, arguments.names)
        for each in sorted(Path(directory).iterdir()):
            samples = [(time_run(each / "spec.yaml"), time_run(each / "copy.yaml")) for _ in range(arguments.runs)]
            feature, copy = map(min, zip(*samples, strict=True))
            failure_count += (is_slow := feature > copy * MAX_RATIO)
            print(f"{each.name:24}{feature:6.3f} s{copy:7.3f} s{feature / copy:6.1f}x{'  slow' * is_slow}", flush=True)
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
