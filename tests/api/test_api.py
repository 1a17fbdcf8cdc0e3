import json
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kit import get_conditions, write_files

import yamaa

SPEC = """
    domain: ADSL
    keys: [ID]
    input: {DM: {path: dm.csv, types: {AGE: int}}}
    output: {path: out/adsl.csv, report: out/report.csv, columns: [ID, HALF]}
    columns:
      - {name: ID, type: str, label: <Subject>, derivation: DM.ID}
      - {name: HALF, type: float, derivation: 30 / DM.AGE}
"""


@pytest.fixture
def path(tmp_path):
    return write_files(tmp_path, {"spec.yaml": SPEC, "dm.csv": "ID,AGE\na,60\nb,\n"})


def test_nothing_is_written_until_save(path):
    run = yamaa.spec(path).run()
    assert repr(run) == f"yamaa run of {path}: succeeded, 2 rows x 2 columns, 0 issues"
    assert not (path.parent / "out").exists()
    assert run.save() == [str(path.parent / "out" / name) for name in ("report.csv", "adsl.csv")]
    assert (path.parent / "out" / "adsl.csv").read_text() == "ID,HALF\na,0.5\nb,\n"


def test_a_failed_run_saves_its_report_and_leaves_the_dataset(path):
    yamaa.spec(path).run().save()
    run = yamaa.spec(path).run(inputs={"DM": pl.DataFrame({"ID": ["a"], "AGE": [0]})})
    with pytest.raises(yamaa.Error) as raised:
        run.save()
    assert (run.output, raised.value.paths) == (None, [str(path.parent / "out" / "report.csv")])
    assert raised.value.issues.to_polars()["condition"].to_list() == ["division_by_zero"]
    assert "failed,division_by_zero" in (path.parent / "out" / "report.csv").read_text()
    assert (path.parent / "out" / "adsl.csv").read_text() == "ID,HALF\na,0.5\nb,\n"


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_an_in_memory_table_replaces_a_file(path, kind):
    run = yamaa.spec(path).run(inputs={"DM": kind({"id": ["z"], "AGE": [15], "UNREAD": [True]})})
    assert run.output.to_pylist() == [{"ID": "z", "HALF": 2.0}]


def test_a_table_for_no_input_is_refused(path):
    assert get_conditions(yamaa.spec(path).run(inputs={"dm": pl.DataFrame()})) == ["unknown_field"]


def test_the_output_converts_and_renders(path):
    output = yamaa.spec(path).run().output
    assert (len(output), output.column_names) == (2, ["ID", "HALF"])
    assert output.to_arrow().num_rows == len(output.to_pandas()) == pa.table(output).num_rows == 2
    assert repr(output).splitlines()[1:4] == ["ID         HALF", "<Subject>", "<str>      <float>"]
    assert "&lt;Subject&gt;" in output._repr_html_()


def test_a_wide_table_wraps_and_a_long_one_is_truncated(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    text = repr(yamaa.Table(lambda: pl.DataFrame({f"C{n}": [date(2024, 1, 1)] * 99 for n in range(9)})))
    assert "C8" in text and "..." in text and max(map(len, text.splitlines())) <= 40


def test_the_progress_callback_receives_each_phase(path):
    events = []
    run = yamaa.spec(path).run(progress=events.append)
    assert [event["phase"] for event in events if event["kind"] == "end"] == run.timings.to_polars()["phase"].to_list()
    assert get_conditions(yamaa.spec(path).run(progress=lambda event: 1 / 0)) == ["engine_rejected"]


def test_yamaa_domain_gives_a_polars_frame(path):
    run = yamaa.yamaa_domain(path)
    assert run.output.rows() == [("a", 0.5), ("b", None)]
    assert pl.read_parquet(run.save(path.parent / "copy.parquet")).equals(run.output)
    with pytest.raises(yamaa.Error):
        run.save(path.parent / "dm.csv")
    with pytest.raises(FileNotFoundError):
        yamaa.yamaa_domain(path.parent / "absent.yaml")


def test_a_read_only_file_is_not_replaced(path):
    saved = Path(yamaa.spec(path).run().save()[-1])
    saved.write_text("signed")
    saved.chmod(0o444)
    with pytest.raises(yamaa.Error, match="read-only"):
        yamaa.spec(path).run().save()
    assert saved.read_text() == "signed"


@pytest.mark.parametrize("invalid_name", ["a" * 300, "loop", "loop/a", "dm.csv/a", "a\0b"], ids=ascii)
def test_an_invalid_path_is_a_diagnostic(path, invalid_name):
    for name in "loop", "loop.csv", "loop.yaml":
        path.with_name(name).symlink_to(name)
    text = path.read_text()
    project = write_files(path.parent, {"project.yaml": 'yamaa: "1.0"\ntype: project\nadam: {specs: [spec.yaml]}'})
    for old, new in [
        ("dm.csv", json.dumps(f"{invalid_name}.csv")),
        ("types: {AGE: int}", f"schema: {json.dumps(f'{invalid_name}.yaml')}"),
        ("domain:", f"parent: {json.dumps(f'{invalid_name}.yaml')}\ndomain:"),
    ]:
        path.write_text(text.replace(old, new))
        assert yamaa.spec(path).run().errors
        assert yamaa.project(project).update().errors
    with pytest.raises(yamaa.Error):
        yamaa.load(path.parent / f"{invalid_name}.yaml")
