"""Properties of generated specifications that need no reference engine."""

import json
import os
import subprocess
import sys
from copy import replace

import polars as pl
import pytest

import yamaa
from tests.differential import worker
from tests.differential.compare_engines import normalize_dataset, run_example
from tests.differential.files import write_yaml
from tests.differential.specifications import SPEC_HEADER, generate_example
from tests.differential.values import POOLS, TYPES
from yamaa import formats
from yamaa.kernels.dtypes import DTYPES
from yamaa.types import Type


def generate_successful_examples(randoms):
    plain = {"is_layered": False, "has_low_thresholds": False, "parts": None, "row_count": 0}
    examples = (replace(generate_example(random), uses_file_options=False, **plain) for random in randoms)
    results = [(example, outcome) for example in examples if not (outcome := run_example(example))["issues"]]
    assert results
    return results


def test_nesting_partitioning_and_lowered_thresholds_change_no_byte(make_random_sources):
    for example, outcome in generate_successful_examples(make_random_sources(8)):
        other = replace(example.to_nested_form(), parts=3)
        assert run_example(other).get("dataset") == outcome["dataset"], str(example)
        lowered = run_example(replace(other, has_low_thresholds=True))  # Shortens Parquet's row groups.
        assert normalize_dataset(lowered.get("dataset", "")) == normalize_dataset(outcome["dataset"]), str(example)


def test_layered_and_resolved_specifications_match_the_single_file(make_random_sources, tmp_path):
    for example, outcome in generate_successful_examples(make_random_sources(6)):
        entry = replace(example, is_layered=True).write(directory := tmp_path / str(example.seed))
        assert worker.run_spec(entry) == outcome, str(example)
        resolved = yamaa.spec(directory / "spec.yaml").resolve()["entries"][0]["specification"]
        write_yaml(directory / "spec.yaml", resolved)
        assert worker.run_spec(entry) == outcome, str(example)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xpt", "json", "ndjson", "xlsx"])
def test_a_column_is_rejected_or_round_trips(make_random_sources, tmp_path, suffix):
    written = 0
    for random in make_random_sources(1):
        for type, pools in ((Type[name.upper()], POOLS[name]) for name in TYPES):
            frame = pl.DataFrame({"V": [None, *random.sample([*pools[0], *pools[1]], 6)], "N": "x"})
            frame = frame.with_columns(pl.col("V").str.strptime(DTYPES[type])) if type in Type.TEMPORAL else frame
            try:
                formats.write_table(formats.OutputDataset("X", frame), path := tmp_path / f"x.{suffix}")
            except yamaa.Error:
                continue
            read = formats.read_table(formats.ScanOptions(path, "X", types={"V": type}))
            assert read.rows() == frame.rows()
            written += 1
    assert written


def test_the_thread_count_changes_no_byte(make_random_sources, tmp_path):
    paths = []
    for number, (example, _) in enumerate(generate_successful_examples(make_random_sources(5))):
        paths.append(example.write(tmp_path / str(number)))
    (tmp_path / "a.csv").write_text(
        "N,G,F\n" + "".join(f"{n},g{n * 7 % 13},{n * 37 % 1009 / 7}\n" for n in range(140_000))
    )
    reduced = {name: {"aggregate": {"expr": f"{name}(F)", "group_by": ["G"]}} for name in ("SUM", "STDDEV", "MEDIAN")}
    reduced["RANK"] = {"row_number": {"window": {"group_by": ["G"], "order_by": ["F"]}}}
    columns = [{"name": name, "type": "str" if name == "G" else "float", "derivation": f"A.{name}"} for name in "NGF"]
    columns += [{"name": name, "type": "str", "derivation": value} for name, value in reduced.items()]
    output = {"path": "out.csv", "columns": ["N", *reduced], "order_by": ["G"]}
    large = {"domain": "X", "keys": ["N"], "input": {"A": "a.csv"}, "output": output, "columns": columns}
    write_yaml(tmp_path / "spec.yaml", SPEC_HEADER | large)
    one, many = (
        subprocess.run(
            [sys.executable, worker.__file__],
            input="".join(f"{path}\n" for path in [*paths, tmp_path / "spec.yaml"]).encode(),
            env=os.environ | {"POLARS_MAX_THREADS": threads},
            capture_output=True,
            check=True,
        ).stdout
        for threads in "15"
    )
    assert bool(one == many)
    assert [json.loads(line)["issues"] for line in one.splitlines()] == [[]] * (len(paths) + 1)
