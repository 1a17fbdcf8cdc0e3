"""A partitioned run equals the unpartitioned run."""

import errno
import gc
import os
import random
import tempfile
from copy import replace
from pathlib import Path

import polars as pl
import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.engine.partitioned import memory
from yamaa.engine.partitioned.spill import SpillFile
from yamaa.kernels.config import ExecutionConfig, use_config

SMALL_PARTITIONS = ExecutionConfig(merge_batch_rows=8, partition_rows=5)
BASE = "base: LB\n"
DOSES = """base: LB
intermediates:
- id: L
  dataset: EX
  key: [USUBJID]
  order_by: [EX.DAY]
  keep: last
  derivations: {N: {type: float, derivation: EX.DOSE%s}}
"""
LOWS = """base: LB
intermediates: [{id: L, dataset: REF, key: [TEST], derivations: {N: {type: int, derivation: REF.LOW%s}}}]
"""
RANKED = """base: LB
intermediates:
- id: L
  dataset: EX
  key: [USUBJID]
  order_by: [EX.N]
  keep: first
  derivations: {GAP: EX.DAY - LB.DAY, N: {row_number: {window: {order_by: [GAP]}}}}
"""
RARELY = "{case: [{when: \"USUBJID = 'S1'\", then: L.N}]}"
TEMPLATES = """rows:
- id: mean
  dataset: LB
  group_by: [LB.USUBJID]
  derivations: {SEQ: 99, DAY: 0, TEST: null, X: {aggregate: MEAN(LB.X)}}
- {id: each, dataset: LB, filter: DAY > 1}
"""
PAIRS = """rows:
- {id: pairs, dataset: P, derivations: {USUBJID: P.S, X: P.X, DAY: P.D, SEQ: {row_number: {window: W}}}}
windows: {W: {group_by: [USUBJID], order_by: [DAY]}}
intermediates:
- {id: P, dataset: LB, inner_join: EX, key: [USUBJID], derivations: {S: LB.USUBJID, X: LB.X, D: EX.DAY}}
"""
ORDERS = ["", "{variable: X, direction: desc}", "TEST, {variable: V, nulls: last}", "USUBJID, DAY"]


def make_check_case(text, severity="warning"):
    return {"extra": f"{BASE}verifications: [{{{text}, severity: {severity}}}}}]"}


@pytest.fixture(autouse=True)
def small_partitions():
    with use_config(SMALL_PARTITIONS):
        yield


CASES = {
    "window": {"derivation": "{locf: {source: X, window: {group_by: [USUBJID, TEST], order_by: [DAY]}}}"},
    "sum in stored order": {"derivation": "{aggregate: {expr: SUM(X), group_by: [USUBJID]}}"},
    "partitioned lookup": {"derivation": "{aggregate: {expr: SUM(EX.DAY), between: {value: DAY, lower: DAY}}}"},
    "broadcast lookup": {"derivation": "REF.LOW", "type": "str"},
    "lookup by another key": {"derivation": "{aggregate: {expr: COUNT(EX.*), key: [DAY]}}"},
    "handlers of a rarely read intermediate": {"derivation": RARELY, "extra": DOSES % ", unconvertible: 0"},
    "errors of a rarely read intermediate": {"derivation": RARELY, "extra": DOSES % ""},
    "handlers of a broadcast intermediate": {"derivation": "L.N", "extra": LOWS % ", unconvertible: 0"},
    "errors of a broadcast intermediate": {"derivation": "L.N", "extra": LOWS % ""},
    "correlated window": {"derivation": "L.N", "extra": RANKED},
    "templates": {"extra": TEMPLATES, "order": ""},
    "inner join": {"extra": PAIRS, "order": ""},
    "several errors": {"derivation": "LN(X) / DAY"},
    "error that lists values": {"derivation": "{mapping: {source: TEST, dict: {A: 1}}}"},
    "several matches": {"derivation": "EX.DAY"},
    "duplicate keys": {"extra": "rows: [{id: a, dataset: LB}, {id: b, dataset: LB, filter: DAY = 1}]"},
    "empty column": {"derivation": "{case: [{when: DAY > 9, then: X}]}"},
    "near-match comparison": {"derivation": "{case: [{when: \"TEST = 'a'\", then: 1}, {otherwise: 0}]}"},
    "row checks": {"checks": "{range: {max: 1, severity: warning}}, not_missing"},
    "fraction that holds": {"checks": "{not_missing: {max_fraction: 0.35}}"},
    "fraction that fails": {"checks": "{not_missing: {max_fraction: 0.01, when: DAY > 0}}"},
    "unique in a subject": make_check_case("unique: {columns: [USUBJID, TEST]"),
    "unique across subjects": make_check_case("unique: {columns: [TEST, DAY, SEQ]", "error"),
    "count of all rows": make_check_case("row_count: {min: 12, filter: DAY > 0, min_fraction: 0.9"),
    "count in a subject": make_check_case("row_count: {group_by: [USUBJID], min: 4, when: DAY = 1"),
    "count across subjects": make_check_case("row_count: {group_by: [TEST], max: 5", "error"),
    "no records": make_check_case("row_count: {min: 1") | {"subjects": 0},
}


@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)))
def test_values_order_issues_and_report_equal_the_unpartitioned_run(write_spec, summarize_run, number, case):
    for seed in range(2):
        spec = yamaa.spec(write_spec(**{"order": ORDERS[(number + seed) % 4], "seed": seed} | CASES[case]))
        partitioned = spec.run(parts=2 + 2 * seed)
        assert partitioned.partitioned_run, partitioned
        assert summarize_run(partitioned) == summarize_run(spec.run())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "derivation",
    [
        "{source: {variable: REF.LOW, absent: '0'}}",
        "{aggregate: {expr: COUNT(EX.*), key: {USUBJID: USUBJID, DOSE: TEST}}}",
        "L.DOSE",
    ],
)
def test_near_matches_are_those_of_the_unpartitioned_run(write_spec, summarize_run, derivation, seed):
    last = "{id: L, dataset: EX, key: [USUBJID], filter: EX.DOSE = LB.TEST, order_by: [EX.DAY], keep: last}"
    path = write_spec(derivation, f"{BASE}intermediates: [{last}]", "str", seed=seed, subjects=20)
    rng = random.Random(seed)
    doses = [f"{rng.choice(['S', 'S', 's', 'S '])}{rng.randrange(20)},1,{rng.choice('AaBb')}\n" for _ in range(60)]
    write_files(path.parent, {"ex.csv": "USUBJID,DAY,DOSE\n" + "".join(doses), "ref.csv": "TEST,LOW\nA,1\na,2\nb,3\n"})
    unpartitioned = yamaa.spec(path).run()
    assert {diagnostic.condition for diagnostic in unpartitioned.warning_diagnostics} == {"near_match"}, unpartitioned
    assert summarize_run(yamaa.spec(path).run(parts=5)) == summarize_run(unpartitioned)


def test_a_derived_subject_determines_the_partition(write_spec, summarize_run):
    path = write_spec("{row_number: {window: {group_by: [USUBJID], order_by: [DAY]}}}", subjects=30)
    derived = "{str_substr: {source: LB.USUBJID, start: 1, length: 2}}"
    text = path.read_text().replace("LB.USUBJID", derived).replace("LB.SEQ", "LB.N")
    path.write_text(text.replace("lb.csv,", "lb.csv, ordinal: N,"))
    partitioned = yamaa.spec(path).run(parts=4)
    assert (partitioned.status, partitioned.partitioned_run.job.partition_count) == ("succeeded", 4)
    assert summarize_run(partitioned) == summarize_run(yamaa.spec(path).run())


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("partitioned lookup", {"LB", "EX"}),
        ("inner join", {"LB", "EX"}),
        ("broadcast lookup", {"LB"}),
        ("lookup by another key", {"LB"}),
    ],
)
def test_an_input_is_partitioned_only_if_it_is_read_by_subject(write_spec, case, expected):
    assert set(yamaa.spec(write_spec(**CASES[case])).plan().partitioning.partition_keys) == expected


@pytest.mark.parametrize(
    ("derivation", "reason"),
    [
        ("{rank: {window: {group_by: [TEST], order_by: [X]}}}", "is not grouped by USUBJID"),
        ("{aggregate: {expr: MEAN(X), group_by: [TEST]}}", "is not grouped by USUBJID"),
        ("{aggregate: {expr: MEAN(LB.X), key: [TEST]}}", "reads the LB records of other subjects"),
    ],
)
def test_the_warning_locates_the_step_that_needs_all_rows(write_spec, summarize_run, derivation, reason):
    spec = yamaa.spec(write_spec(derivation))
    run = spec.run(parts=3)
    [warning] = run.warning_diagnostics
    assert (warning.condition, warning.location.path.split(".")[:2]) == ("needs_all_rows", ["columns", "V"])
    assert reason in warning.message
    assert summarize_run(run) == summarize_run(spec.run())


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xpt"])
def test_a_large_input_is_partitioned_automatically_and_saves_the_same_file(write_spec, monkeypatch, suffix):
    path = write_spec(order="USUBJID", subjects=5)
    path.write_text(path.read_text().replace("path: x.csv", f"path: x.{suffix}").replace("lb.csv", "lb.parquet"))
    pl.read_csv(path.with_name("lb.csv")).write_parquet(path.with_name("lb.parquet"))
    unpartitioned, saved = yamaa.spec(path).run(), path.with_name(f"x.{suffix}")
    unpartitioned.save()
    expected, events = saved.read_bytes(), []
    config = replace(SMALL_PARTITIONS, min_partitioned_rows=10)
    monkeypatch.setattr(memory, "get_available_memory", lambda: 1 << 20)
    with use_config(config):
        assert not yamaa.spec(path).run().partitioned_run
    monkeypatch.setattr(memory, "get_available_memory", lambda: 1 << 10)
    with use_config(config):
        partitioned = yamaa.spec(path).run(progress=events.append)
    saved.unlink()
    partitioned.save()
    assert not unpartitioned.partitioned_run
    assert saved.read_bytes() == expected
    assert sum(event["rows"] for event in events if event["kind"] == "partition") == len(unpartitioned.output)
    del partitioned
    gc.collect()
    assert [entry.name for entry in path.parent.glob(".*")] == [".yamaa"]


def test_a_reader_gets_the_rounded_values_of_its_partitioned_producer(write_spec):
    path = write_spec("X / 3")
    path.write_text(
        path.read_text().replace("path: x.csv", "path: x.csv, decimals: 1").replace("type: f", "label: L, type: f", 1)
    )
    labelled = "columns: [{name: USUBJID, label: L}, {name: SEQ, label: L}, {name: V, label: L}]"
    files = {
        "project.yaml": 'yamaa: "1.0"\ntype: project\nadam: {specs: [x.yaml, y.yaml]}',
        "x.yaml": f"parent: spec.yaml\n{labelled}",
        "y.yaml": """
            domain: Y
            keys: [USUBJID, SEQ]
            input: {X: {path: x.csv, schema: x.yaml}}
            output: {path: y.csv, columns: [USUBJID, SEQ, V]}
            columns: [{copy: {dataset: X, columns: [USUBJID, SEQ, V]}}]""",
    }
    project = yamaa.project(write_files(path.parent, files))
    partitioned = project.run(parts=3)["Y"]
    assert partitioned.partitioned_run
    assert partitioned.frame.equals(project.run()["Y"].frame)
    assert 0.2 in partitioned.frame["V"]


def test_an_invalid_input_is_reported_as_in_an_unpartitioned_run(write_spec, summarize_run):
    path = write_spec()
    path.with_name("lb.csv").write_text(path.with_name("lb.csv").read_text() + "S1,one,A,1,1\n")
    partitioned = yamaa.spec(path).run(parts=2)
    assert get_conditions(partitioned) == ["field_parse_failed"]
    assert summarize_run(partitioned) == summarize_run(yamaa.spec(path).run())


def test_offenders_are_those_of_the_unpartitioned_run(write_spec):
    spec = yamaa.spec(write_spec("X / DAY"))
    assert spec.run(parts=3).offenders.to_pylist() == spec.run().offenders.to_pylist() != []


def test_partitions_spill_to_the_temporary_directory_if_an_acl_denies_writing(write_spec, summarize_run, monkeypatch):
    """`os.access` reports such a directory as writable."""
    path = write_spec()
    expected = summarize_run(yamaa.spec(path).run())

    def deny_in_output_directory(create):
        def create_unless_denied(target, *arguments, **options):
            if Path(target).parent == path.parent and Path(target).name.startswith("."):
                raise PermissionError(errno.EACCES, "Access is denied")
            return create(target, *arguments, **options)

        return create_unless_denied

    monkeypatch.setattr(os, "open", deny_in_output_directory(os.open))
    monkeypatch.setattr(os, "mkdir", deny_in_output_directory(os.mkdir))
    run = yamaa.spec(path).run(parts=2)
    assert run.partitioned_run.job.spill_directory.parent == Path(tempfile.gettempdir())
    assert summarize_run(run) == expected


def test_a_full_disk_is_reported_as_publication_failed(write_spec, monkeypatch):
    def fail_to_append(self, table):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(SpillFile, "append", fail_to_append)
    assert get_conditions(yamaa.spec(write_spec()).run(parts=2)) == ["publication_failed"]


@pytest.mark.parametrize(
    ("subject", "reason"),
    [
        ("REF.LOW", "derives USUBJID from more than the fields of a record"),
        ("\"'S1'\"", "does not derive USUBJID from the fields of LB"),
    ],
)
def test_the_subject_must_follow_from_the_fields_of_one_record(write_spec, subject, reason):
    path = write_spec(extra="rows: [{id: all, dataset: LB}]")
    path.write_text(path.read_text().replace("LB.USUBJID", subject).replace("[USUBJID, SEQ]", "[USUBJID]"))
    assert reason in yamaa.spec(path).plan().partitioning.message
