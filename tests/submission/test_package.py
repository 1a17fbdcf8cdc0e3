"""Transport files, saved datasets and the command."""

import json
import random
import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import pyreadstat
import pytest
from click.testing import CliRunner
from kit import get_conditions

import yamaa
from yamaa.commands.main import main

XPT, JSON = {"transport": "xpt"}, {"transport": "dataset_json"}
REPORT = {"report": "report.csv"}


@pytest.mark.parametrize("saved", ["data.csv", "data.parquet", "data.xpt", "data.json", "data.xlsx"])
def test_an_independent_reader_finds_the_values_labels_and_formats_in_xpt(submit, saved):
    rng = random.Random(5)
    rows = [
        (
            f"k{number}",
            "x" * rng.randint(1, 9),
            round(rng.uniform(-1e6, 1e6), 4),
            rng.randint(-(10**14), 10**14),
            date(1950, 1, 1) + timedelta(rng.randrange(40000)),
            datetime(1950, 1, 1) + timedelta(seconds=rng.randrange(3 * 10**9)),
        )
        for number in range(60)
    ]
    data = "K,T,V,N,D,DT|" + "|".join(",".join(map(str, row)).replace(" ", "T") for row in rows)
    more = [("N", {"type": "int"}), ("D", {"type": "date"}), ("DT", {"type": "datetime"})]
    v = {"type": "float", "label": "Value", "display_format": "8.2"}
    path, _ = submit("ADaM", section=XPT, v=v, more=more, data=data, output={"path": saved}).save()
    table, about = pyreadstat.read_xport(path, output_format="polars")
    assert table.rows() == rows
    assert (about.table_name, about.file_label, about.column_names_to_labels["V"]) == ("XX", "Data", "Value")
    assert [about.original_variable_types[name] for name in ("V", "D", "DT")] == ["8.2", "DATE9.", "DATETIME20."]


def test_the_dates_of_a_tabulation_are_stored_as_text(submit):
    path, _ = submit(section=XPT, v={"type": "date"}, data="K,T,V|a,A,1500-01-02|b,B,").save()
    assert pyreadstat.read_xport(path, output_format="polars")[0]["V"].to_list() == ["1500-01-02", ""]


def test_both_forms_of_dataset_json_hold_the_same(submit):
    changes = {"v": {"type": "date"}, "data": "K,T,V|a,é,2020-01-02|b,,"}
    whole, lines = (
        Path(submit("ADaM", section={"transport": form, "context": "Other"}, **changes).save()[0]).read_bytes()
        for form in ("dataset_json", "dataset_ndjson")
    )
    head, *rows = map(json.loads, lines.splitlines())
    assert json.loads(whole) == head | {"rows": rows}
    assert rows == [["a", "é", "2020-01-02"], ["b", None, None]]
    assert [(each["dataType"], each.get("targetDataType"), each["length"]) for each in head["columns"]] == [
        ("string", None, 1),
        ("string", None, 2),
        ("date", "integer", 8),
    ]


@pytest.mark.parametrize(
    ("changes", "condition"),
    [
        ({"section": XPT, "data": "K,T,V|a,é,1"}, "transport_text_invalid"),
        ({"section": JSON, "data": "K,T,V|a,é,1"}, "transport_text_invalid"),
        ({"section": XPT, "data": "K,T,V|a,A ,1"}, "transport_text_invalid"),
        ({"section": XPT, "data": f"K,T,V|a,A,{'x' * 201}", "v": {"length": 300}}, "transport_text_invalid"),
        ({"section": XPT, "data": f"K,T,V|a,A,{2**53 + 1}", "v": {"type": "int"}}, "xpt_value_out_of_range"),
        ({"section": XPT, "v": {"type": "int", "display_format": "#0"}}, "xpt_display_format_invalid"),
        ({"section": JSON, "output": {"decimals": 2}}, "decimals_not_applicable"),
        ({"section": JSON, "data": "K,T,V"}, "transport_dataset_empty"),
        ({"section": XPT, "dataset": {"has_no_data": True, "comment": "None."}}, "stale_artifact"),
        ({"section": XPT, "output": {"path": "xx.xpt"}}, "artifact_path_collision"),
    ],
)
def test_nothing_is_truncated_dropped_or_replaced_and_a_refusal_writes_nothing(submit, tmp_path, changes, condition):
    result = submit(**changes)
    before = sorted(tmp_path.iterdir())
    with pytest.raises(yamaa.Error):
        result.save()
    assert (get_conditions(result), sorted(tmp_path.iterdir())) == ([condition], before)


@pytest.mark.parametrize(
    ("changes", "condition"),
    [
        ({"section": {"specs": ["s0.yaml", "./s0.yaml"]}}, "duplicate_dataset_entry"),
        ({"section": {"source_system_version": ""}}, "source_system_incomplete"),
        ({"section": XPT, "input": {"R": "xx.xpt"}}, "transport_path_collision"),
    ],
)
def test_a_section_is_refused_under_the_condition_of_the_reference(study, changes, condition):
    assert get_conditions(study(**changes).submission()) == [condition]


@pytest.mark.parametrize("transport", ["xpt", "dataset_json", "dataset_ndjson"])
def test_the_bytes_are_reproducible(submit, transport):
    first, second = ([Path(p).read_bytes() for p in submit(section={"transport": transport}).save()] for _ in range(2))
    assert len(first) == 2
    assert first == second


@pytest.mark.parametrize(
    ("output", "keep_record", "file", "old", "new"),
    [
        ({}, True, "r.csv", "a,A", "z,A"),
        ({}, True, "s0.yaml", "R.V", "R.T"),
        (REPORT, False, "r.csv", "a,A", "aa,A"),
        (REPORT, False, "xx.csv", "a,A,1\n", ""),
        (REPORT, False, "report.csv", "succeeded", "failed"),
        (REPORT, False, "report.csv", "KIND", "OTHER"),
        ({}, False, "xx.csv", "K,T,V", "K,T,W"),
    ],
)
def test_a_saved_dataset_that_is_out_of_date_is_refused(study, tmp_path, output, keep_record, file, old, new):
    project = study(section=XPT, output=output)
    project.run().save()
    if not keep_record:
        shutil.rmtree(tmp_path / ".yamaa", ignore_errors=True)
    assert project.submission().status == "succeeded"
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert get_conditions(project.submission()) == ["stale_artifact"]


def test_a_document_alone_needs_no_data_but_a_transport_file_does(study):
    assert study().submission().status == "succeeded"
    assert get_conditions(study(section=XPT).submission()) == ["resource_path_missing"]


def test_an_error_in_a_specification_stops_the_submission_too(study):
    assert get_conditions(study(v={"origins": None}).submission()) == ["origin_missing"]


@pytest.mark.parametrize("created", ["2026-01-01", "2026-13-01T00:00:00", "2026-01-01T00:00:00+01:00"])
def test_created_is_a_whole_second_without_an_offset(study, created):
    assert get_conditions(study().submission(created=created)) == ["value_not_permitted"]


def test_only_sections_that_name_a_document_get_one(study):
    project = study(section={"define": None})
    with pytest.raises(yamaa.Error, match="nothing_to_save"):
        project.submission().save()
    with pytest.raises(yamaa.Error, match="unknown_section"):
        project.submission("adam")
    assert get_conditions(project.submission("sdtm")) == ["missing_required_field"]


def test_the_command_saves_and_lists_the_files(study, tmp_path):
    study(section=XPT | {"define": "out/define.xml"}).run().save()
    arguments = ["--format", "json", "submission", str(tmp_path), "--created", "2026-01-31T09:30:00"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0
    assert json.loads(result.stdout)["paths"] == [str(tmp_path / "out" / name) for name in ("xx.xpt", "define.xml")]
    assert b"31JAN26:09:30:00" in (tmp_path / "out/xx.xpt").read_bytes()
    assert CliRunner().invoke(main, ["submission", str(tmp_path / "s0.yaml")]).exit_code == 2


def test_a_failure_to_save_is_not_called_a_success(study, tmp_path):
    study(section=XPT | {"define": "out/define.xml"}).run().save()
    (tmp_path / "out").write_text("in the way")
    result = CliRunner().invoke(main, ["submission", str(tmp_path)], catch_exceptions=False)
    assert (result.exit_code, "publication_failed" in result.output, "succeeded" in result.output) == (1, True, False)


@pytest.mark.parametrize("transport", ["xpt", "dataset_json", "dataset_ndjson"])
def test_a_transport_file_that_define_xml_no_longer_lists_is_reported(submit, tmp_path, transport):
    *_, leftover, _ = submit(section={"transport": transport}, others=[{"domain": "YY"}]).save()
    (tmp_path / "settings.json").write_text("{}")
    (warning,) = submit(section={"transport": transport}).warning_diagnostics
    assert (warning.condition, Path(leftover).name in warning.message) == ("unlisted_transport_file", True)
