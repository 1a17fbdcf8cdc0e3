"""The states of a run with `stream=True`."""

import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kit import PARENT_SPEC, get_conditions, write_files

import yamaa

ROWS = [{"N": 1, "V": "first"}, {"N": 2, "V": "other"}]


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"x.yaml": PARENT_SPEC, "a.csv": "N,S\n1,a\n2,b\n"}).parent)
    monkeypatch.setattr("yamaa.table._ARROW_BATCH_ROWS", 1)
    return yamaa.spec("x.yaml")


def open_reader(run):
    return pa.RecordBatchReader.from_stream(run.output)


@pytest.mark.parametrize("parts", [1, 2])
def test_a_stream_is_built_when_it_is_read_and_is_read_once(spec, tmp_path, parts):
    events = []
    run = spec.run(stream=True, parts=parts, progress=events.append)
    output = run.output
    assert events == []
    assert pl.DataFrame(output).to_dicts() == ROWS
    assert [(event["kind"], event["number"], event["rows"]) for event in events[-2:]] == [
        ("batch", 1, 1),
        ("batch", 2, 1),
    ]
    assert (run.status, run.save()) == ("succeeded", [str(tmp_path / "x.csv")])
    for read_again in pa.table, len, pickle.dumps:
        with pytest.raises(yamaa.StateError) as raised:
            read_again(output)
        assert get_conditions(raised.value) == ["stream_consumed"]


@pytest.mark.parametrize(
    "read_first", [lambda run: run.status, repr, pickle.dumps, lambda run: len(run.output), lambda run: run.save()]
)
def test_asking_for_the_result_first_keeps_the_output(spec, read_first):
    run = spec.run(stream=True)
    output = run.output
    read_first(run)
    assert pa.table(output).to_pylist() == pa.table(output).to_pylist() == run.output.to_pylist() == ROWS


@pytest.mark.parametrize("batch_count", [0, 1])
def test_a_reader_that_is_dropped_early_cancels_the_run(spec, batch_count):
    run = spec.run(stream=True)
    reader = open_reader(run)
    for _ in range(batch_count):
        reader.read_next_batch()
    with pytest.raises(yamaa.StateError, match="has not reached its end"):
        run.save()
    del reader
    with pytest.raises(yamaa.StateError, match=r"^cannot read x\.yaml: operation cancelled$"):
        run.save()


def test_the_last_batch_ends_the_stream(spec):
    run = spec.run(stream=True)
    reader = open_reader(run)
    assert [reader.read_next_batch().num_rows for _ in ROWS] == [1, 1]
    assert run.status == "succeeded"


def test_an_empty_stream_has_its_columns(spec, tmp_path):
    (tmp_path / "a.csv").write_text("N,S\n")
    run = spec.run(stream=True)
    assert (pa.table(run.output).column_names, run.status) == (["N", "V"], "succeeded")


def test_a_failed_run_ends_the_stream_with_its_first_issue(spec, tmp_path):
    run = spec.run(stream=True)
    (tmp_path / "a.csv").write_text("N,S\n1,a\n1,b\n")
    with pytest.raises((OSError, pa.ArrowException), match="multiple_values_per_key"):
        open_reader(run).read_all()
    assert (run.status, get_conditions(run)) == ("failed", ["multiple_values_per_key"])


@pytest.mark.parametrize("stream", [False, True])
def test_a_frame_that_is_modified_after_the_call_does_not_change_the_output(spec, stream):
    frame = pd.DataFrame({"N": [1, 2], "S": ["a", "b"]})
    run = spec.run(inputs={"A": frame}, stream=stream)
    frame.loc[0, "N"] = 7
    assert run.output.to_pylist() == ROWS
