"""A submission contains only what the project would build now, and is published as a whole."""

import os
import shutil

import polars as pl
import pytest
from kit import get_conditions, write_files

import yamaa

XPT = {"transport": "xpt", "define": "out/define.xml"}


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def get_warnings(result):
    return [warning.condition for warning in result.warning_diagnostics]


@pytest.fixture
def project(study):
    project = study(section=XPT, t={"core": "Req", "codelist": "AB"}, data="K,T,V|a,A,1|b,B,2")
    assert project.update().status == "succeeded"
    return project


def save_from_other_spec(directory):
    text = "parent: s0.yaml\nclear: [columns.T.submission.codelist]"
    assert yamaa.spec(write_files(directory, {"other.yaml": text})).update().status == "succeeded"


def save_from_memory(directory):
    yamaa.spec(directory / "s0.yaml").run(inputs={"R": pl.DataFrame({"K": ["z"], "T": ["A"], "V": ["1"]})}).save()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (save_from_other_spec, "other.yaml"),
        (save_from_memory, "in-memory table"),
        (lambda directory: replace_text(directory / "xx.csv", "\n", "\r\n"), "modified after it was built"),
        (lambda directory: replace_text(directory / ".yamaa/xx.csv.jsonl", 'engine": "', 'engine": "0'), "by yamaa 0"),
        (lambda directory: replace_text(directory / ".yamaa/xx.csv.jsonl", '_hash": "', '_hash": "0'), "revision"),
    ],
)
def test_a_dataset_that_the_project_did_not_build_is_refused(project, tmp_path, change, reason):
    change(tmp_path)
    (error,) = project.submission().errors
    assert (error.condition, reason in error.message) == ("stale_artifact", True)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("c,A,3", []),
        ("b,A,3", ["duplicate_key"]),
        (",A,3", ["missing_key"]),
        ("c,,3", ["not_missing_failed"]),
        ("c,Z,3", ["allowed_values_failed"]),
        (f"c,A,{'x' * 21}", ["length_failed"]),
    ],
)
def test_a_dataset_without_a_record_is_named_and_checked(project, tmp_path, row, expected):
    shutil.rmtree(tmp_path / ".yamaa")
    replace_text(tmp_path / "xx.csv", "b,B,2\n", f"b,B,2\n{row}\n")
    result = project.submission()
    assert (get_conditions(result), get_warnings(result)) == (expected, ["unverified_dataset"])


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("report.csv", "xx.csv,run", "other.csv,run", "wrote other.csv"),
        ("report.csv", ",input,", ",other,", "does not record the input R"),
        ("r.csv", "a,A,1\nb,B,2", "a,A,1234567", "has 1 record, but"),
        ("r.csv", "b,B,2", 'b,B,"', "cannot be read"),
    ],
)
def test_a_dataset_without_a_record_is_compared_with_its_report(study, tmp_path, file, old, new, reason):
    project = study(output={"report": "report.csv"}, data="K,T,V|a,A,1|b,B,2")
    project.run().save()
    shutil.rmtree(tmp_path / ".yamaa")
    replace_text(tmp_path / file, old, new)
    error = project.submission().errors[0]
    assert (error.condition, reason in error.message) == ("stale_artifact", True)


@pytest.mark.parametrize("extension", ["csv", "parquet", "xpt", "xlsx", "json"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_dataset_without_a_record_is_accepted_if_its_report_agrees(study, tmp_path, extension, is_linked):
    source = {"path": f"xx.{extension}", "schema": "s0.yaml"} if is_linked else f"raw.{extension}"
    consumer = {"domain": "YY", "input": {"R": source, "UNUSED": "r.csv"}, "output": {"report": "report.csv"}}
    project = study(output={"path": f"xx.{extension}"}, others=[consumer])
    yamaa.spec(tmp_path / "s0.yaml").run().save()
    shutil.copy(tmp_path / f"xx.{extension}", tmp_path / f"raw.{extension}")
    yamaa.spec(tmp_path / "s1.yaml").run().save()
    shutil.rmtree(tmp_path / ".yamaa")
    assert get_conditions(project.submission()) == []


def test_a_dataset_whose_raw_data_is_absent_is_named(project, tmp_path):
    (tmp_path / "r.csv").unlink()
    result = project.submission()
    assert (result.status, get_warnings(result)) == ("succeeded", ["unverified_dataset"])


def test_a_dataset_from_another_project_file_is_verified_by_rebuilding(project, tmp_path):
    other = yamaa.project(shutil.copy(project.path, tmp_path / "submit.yaml"))
    assert other.submission().status == "succeeded"
    replace_text(other.path, '"B"', '"C"')
    assert get_conditions(other.submission()) == ["stale_artifact", "allowed_values_failed"]


@pytest.mark.parametrize("failing_name", ["xx.xpt", "yy.xpt", "define.xml"])
def test_a_failed_save_leaves_the_previous_package(submit, tmp_path, monkeypatch, failing_name):
    def replace_unless_failing(source, target, replace=os.replace):
        if os.path.basename(target) == failing_name and not complete_at_failure:  # noqa: PTH119
            complete_at_failure.append((tmp_path / "out/define.xml").exists())
            raise OSError("disk error")
        replace(source, target)

    def read_package():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    submit(section=XPT, others=[{"domain": "YY"}]).save()
    before, complete_at_failure = read_package(), []
    result = submit(section=XPT, others=[{"domain": "YY"}], data="K,T,V|new,B,3")
    monkeypatch.setattr(os, "replace", replace_unless_failing)
    with pytest.raises(yamaa.Error, match="publication_failed"):
        result.save()
    # A process killed at that moment would have left no define.xml.
    assert (read_package(), complete_at_failure) == (before, [False])


def test_a_transport_file_never_replaces_a_dataset_whose_name_differs_only_in_case(submit, monkeypatch):
    monkeypatch.setattr("yamaa.system.host.SYSTEM", "macos")
    assert get_conditions(submit(section=XPT, output={"path": "out/XX.xpt"})) == ["artifact_path_collision"]


def test_a_function_that_reads_the_environment_is_verified_by_rebuilding(study, tmp_path, monkeypatch):
    function = """
        yamaa: "1.0"
        type: function
        name: tag
        description: Appends a suffix.
        params: [{name: x, type: str}]
        returns: str
        implementations: {python: tagging.tag}
        tests:
        - {id: empty, covers: [normal, boundary], args: {x: ""}, result: ""}
        - {id: missing, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
    """
    code = "import os\ndef tag(x):\n    return x and x + os.environ['SUFFIX']"
    write_files(tmp_path, {"tag.yaml": function, "tagging.py": code})
    column = {"derivation": {"function": {"name": "tag", "args": {"x": "R.V"}}}, "method": "Tagged."}
    origins = {"origins": [{"type": "Derived", "source": "Sponsor"}]}
    project = study(section=XPT, project={"functions": ["tag.yaml"]}, v=column | origins)
    monkeypatch.setenv("SUFFIX", "a")
    assert (project.update().status, project.submission().status) == ("succeeded", "succeeded")
    monkeypatch.setenv("SUFFIX", "b")
    assert get_conditions(project.submission()) == ["stale_artifact"]
    assert (project.update()["XX"].frame["V"][0], project.submission().status) == ("1b", "succeeded")
