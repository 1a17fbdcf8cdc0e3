"""`allow`, `--allow` and YAMAA_ALLOW, their part in freshness, and how a run tells of its warnings."""

import os
import warnings
from datetime import date

import polars as pl
import pytest
from kit import get_conditions, write_files

import yamaa

SPEC = """
domain: X
keys: [USUBJID]
input: {A: {path: a.csv, types: {X: float}}}
output: {path: x.csv, columns: [USUBJID, V]}
columns:
- {name: USUBJID, type: str, label: Subject, derivation: A.USUBJID}
- {name: V, type: str, label: High, derivation: {flag: A.X >= 1.1 * 101}}
"""
PROJECT = 'yamaa: "1.0"\ntype: project\nadam: {specs: [spec.yaml]}\n'


def write_spec(directory, extra="", project="", limit="111.1"):
    files = {
        "spec.yaml": SPEC + extra,
        "a.csv": f"USUBJID,X\na,200\nb,{limit}\nc,1\n",
        "project.yaml": PROJECT + project,
    }
    return yamaa.spec(write_files(directory, files))


@pytest.mark.parametrize("parts", [1, 3])
def test_a_guard_stops_the_run_and_keeps_its_rows(tmp_path, parts):
    run = write_spec(tmp_path).run(parts=parts, allow=["missing_count"])
    assert (get_conditions(run), run.output) == (["float_noise"], None)
    assert [(row["USUBJID"], row["A.X"]) for row in run.offenders.to_pylist()] == [("b", 111.1)]
    with pytest.raises(yamaa.Error, match=r"allow: \[float_noise\]"):
        run.save()
    assert not (tmp_path / "x.csv").exists()


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("source", ["specification", "project", "argument", "environment"])
def test_an_allowed_guard_gives_the_literal_value_and_a_warning(tmp_path, monkeypatch, source, parts):
    field = "allow: [float_noise]"
    monkeypatch.setenv("YAMAA_ALLOW", "missing_count, all" * (source == "environment"))
    spec = write_spec(tmp_path, field * (source == "specification"), field * (source == "project"))
    run = spec.run(parts=parts, allow="float_noise" * (source == "argument"))
    assert run.frame["V"].to_list() == ["Y", None, None]
    assert [(each.condition, each.severity) for each in run.warning_diagnostics] == [("float_noise", "warning")]


def test_an_unknown_name_is_refused(tmp_path, monkeypatch):
    assert get_conditions(write_spec(tmp_path, "allow: [duplicate_key]").run()) == ["value_not_permitted"]
    spec = write_spec(tmp_path)
    assert yamaa.cli(["run", spec.path, "--allow", "noise"]) == 2
    with pytest.raises(yamaa.Error, match="Did you mean float_noise"):
        spec.run(allow="float_nose")
    monkeypatch.setenv("YAMAA_ALLOW", "order_tie")
    assert get_conditions(spec.run()) == ["value_not_permitted"]


def test_a_dataset_is_fresh_only_while_its_guard_is_allowed(tmp_path):
    spec = write_spec(tmp_path)
    assert yamaa.cli(["run", spec.path, "--allow", "float_noise"]) == 0
    assert not os.environ.get("YAMAA_ALLOW")
    assert spec.update(allow="all")["X"].status == "unchanged"
    assert spec.update(dry_run=True)["X"].stale_reasons == ["it was built with float_noise allowed"]
    assert get_conditions(spec.update()) == ["float_noise"]
    assert write_spec(tmp_path, limit="2").update(allow="all")["X"].saved
    assert spec.update()["X"].status == "unchanged"


def test_a_consumer_does_not_read_a_dataset_whose_guard_is_no_longer_allowed(tmp_path):
    write_spec(tmp_path).update(allow="all")
    text = SPEC.replace("a.csv, types: {X: float}", "x.csv, schema: spec.yaml").replace(
        "{path: x.csv, c", "{path: y.csv, c"
    )
    consumer = yamaa.spec(write_files(tmp_path, {"y.yaml": text.replace("{flag: A.X >= 1.1 * 101}", "A.V")}))
    assert get_conditions(consumer.run())[0] == "float_noise"
    assert consumer.run(allow="float_noise").status == "succeeded"


def test_a_sas_date_is_a_number_only_while_that_is_allowed(tmp_path):
    header = "domain: X\nkeys: [V]\ncolumns: [{name: V, type: %s, derivation: A.V}]\n"
    files = {
        "sas.yaml": header % "date" + "input: {A: a.csv}\noutput: {path: a.xpt, columns: [V]}",
        "spec.yaml": header % "str" + "input: {A: a.xpt}\noutput: {path: x.csv, columns: [V]}",
    }
    yamaa.spec(write_files(tmp_path, files)).run(inputs={"A": pl.DataFrame({"V": [date(1960, 1, 3)]})}).save()
    spec = yamaa.spec(tmp_path / "spec.yaml")
    assert [each.condition for each in spec.run(allow="all").warning_diagnostics] == ["sas_date_as_number"]
    for allow, expected in [((), "1960-01-03"), (("sas_date_as_number",), "2"), ((), "1960-01-03")]:
        assert spec.update(allow=allow)["X"].frame["V"].item() == expected


def test_a_run_with_warnings_says_so_when_printed_and_saved(tmp_path):
    spec = write_spec(tmp_path, "allow: [float_noise]")
    assert "1 warning (see .warnings), first: " in repr(spec.run())
    saves = [spec.run().save, yamaa.project(tmp_path / "project.yaml").run().save, lambda: spec.update(force=True)]
    for save in [*saves, lambda: yamaa.yamaa_domain(spec.path).save(tmp_path / "other.csv")]:
        with pytest.warns(yamaa.RunWarning, match=r"X was saved with 1 warning.*\[float_noise\]") as caught:
            save()
        assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        assert yamaa.cli(["run", spec.path, "--force"]) == 0
        assert write_spec(tmp_path, limit="2").run().save()
