"""The calls of a program that was written for yamaa 1.0.0."""

import json
import pickle
import threading
from datetime import datetime

import polars as pl
import pyarrow as pa
import pytest
from kit import PARENT_SPEC, get_conditions, run_derivation, write_files

import yamaa
from yamaa.formats.batching import parallel_map, prefetch
from yamaa.kernels.config import limit_threads

PROJECT = 'yamaa: "1.0"\ntype: project\nadam: {specs: [x.yaml]%s}'


@pytest.fixture
def spec(tmp_path):
    return yamaa.spec(write_files(tmp_path, {"x.yaml": PARENT_SPEC, "a.csv": "N,S\n1,a\n2,b\n"}))


@pytest.mark.parametrize(
    ("headers", "header", "conditions", "unverified"),
    [
        (None, "N,S", [], []),
        (None, "N,T", ["unknown_field"], []),
        (None, None, [], ["N", "S"]),
        (True, None, ["resource_path_missing"], ["N", "S"]),
        (False, "N,T", [], ["N", "S"]),
    ],
)
def test_check_lists_the_fields_that_it_did_not_verify(tmp_path, headers, header, conditions, unverified):
    files = {"x.yaml": PARENT_SPEC} | ({"a.csv": header} if header else {})
    check = yamaa.spec(write_files(tmp_path, files)).check(headers=headers)
    assert get_conditions(check) == conditions
    assert check.unverified.to_pylist() == [
        {"name": str(tmp_path / "x.yaml"), "dataset": "A", "field": name} for name in unverified
    ]
    assert ("2 unverified fields" in repr(check)) == bool(unverified)


def test_a_project_check_composes_its_define(spec, tmp_path):
    project = yamaa.project(write_files(tmp_path, {"project.yaml": PROJECT % ", define: define.xml"}))
    assert set(get_conditions(project.check())) == {"missing_required_field"}


def test_a_project_check_reports_a_file_that_changes_meanwhile(spec, tmp_path):
    project = yamaa.project(write_files(tmp_path, {"project.yaml": PROJECT % ""}))
    check = project.check(progress=lambda event: spec.path.write_text("# changed"))
    assert get_conditions(check) == ["resource_path_content_changed"]


@pytest.mark.parametrize("parts", [1, 2])
def test_one_thread_starts_no_other_that_works_beside_it(spec, monkeypatch, parts):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(
        threading.Thread, "start", lambda thread: (started.append(threading.active_count()), start(thread))
    )
    baseline = threading.active_count()
    spec.run(threads=1, parts=parts).save()
    assert max(started, default=baseline) == baseline


def test_nested_pools_share_the_bound():
    def list_threads(_):
        return set(prefetch(parallel_map(lambda _: threading.get_ident(), range(8))))

    with limit_threads(2):
        assert len(set().union(*parallel_map(list_threads, range(8)))) <= 2


@pytest.mark.parametrize("threads", [0, -1, 1.0, True, "2"])
@pytest.mark.parametrize("method", ["check", "run", "update"])
def test_threads_must_be_a_positive_integer(spec, method, threads):
    with pytest.raises(yamaa.Error, match="`threads` must be a positive integer"):
        getattr(spec, method)(threads=threads)


@pytest.mark.parametrize("parts", [1, 2])
def test_a_pickled_run_has_its_results_and_can_be_saved(spec, tmp_path, parts):
    run = spec.run(parts=parts, progress=lambda event: None)
    restored = pickle.loads(pickle.dumps(run))
    for name in ("output", "issues", "report", "warnings", "timings", "offenders"):
        assert getattr(restored, name).to_pylist() == getattr(run, name).to_pylist()
    assert restored.save() == [str(tmp_path / "x.csv")]
    assert (tmp_path / "x.csv").read_text() == "N,V\n1,first\n2,other\n"
    assert spec.update()["X"].status == "unchanged"


def test_a_failed_progress_callback_is_the_cause_of_the_refusal(spec):
    events = []
    run = spec.run(progress=lambda event: events.append(event) or 1 / 0)
    assert json.loads(run.issues.to_pylist()[0]["context"])["host_error"] == "ZeroDivisionError"
    with pytest.raises(yamaa.Error) as raised:
        run.save()
    assert (len(events), type(pickle.loads(pickle.dumps(raised.value)).__cause__)) == (1, ZeroDivisionError)


def test_conversions_keep_exact_types():
    output = run_derivation("A", "int", A=[2**62 + 1, None]).output
    assert output.to_pandas()["V"][0] == 2**62 + 1
    assert run_derivation("A", "datetime", A=[datetime(2024, 1, 1)]).output.to_arrow()["V"].type == pa.timestamp("s")
    assert pa.table(run_derivation("A", A=["a"]).output)["V"].type == pa.string()


def test_an_unknown_name_has_a_suggestion():
    [issue] = run_derivation("WEIGTH", WEIGHT=["a"]).issues.to_pylist()
    assert json.loads(issue["context"])["suggestion"] == "WEIGHT"


def test_resolve_locates_values_and_lists_what_is_pruned(spec, tmp_path):
    child = write_files(tmp_path, {"y.yaml": "parent: x.yaml\noutput: {columns: [N]}\ncolumns: [{name: V, label: L}]"})
    [entry] = yamaa.spec(child).resolve()["entries"]
    assert entry["origins"]["/domain"] == str(spec.path)
    assert dict(entry["origins"]["/domain"]) == {
        "declaring_source": str(spec.path), "line": 3, "column": 9, "end_line": 3, "end_column": 10,
    }  # fmt: skip
    pruned = [(each["spec_path"], each["declaring_source"]) for each in entry["pruned"]]
    assert pruned == [
        ("columns.V", str(child)),
        ("columns.V.type", str(spec.path)),
        ("columns.V.derivation", str(spec.path)),
    ]


def test_a_frame_is_reported_by_its_alias(spec):
    rows = spec.run(inputs={"A": pl.DataFrame({"N": [1], "S": ["a"]})}).report.to_pylist()
    assert json.loads(rows[1]["DETAILS"])["path"] == "memory:A"


def test_results_are_named_by_the_path_as_given(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events, given = [], yamaa.spec("./x.yaml")
    run = given.run(progress=events.append)
    assert {row["name"] for row in [*events, *run.timings.to_pylist()]} == {"./x.yaml"}
    assert [repr(each) for each in (given, given.check(), run)] == [
        "yamaa spec ./x.yaml",
        "yamaa check of ./x.yaml: succeeded, 0 issues",
        "yamaa run of ./x.yaml: succeeded, 2 rows x 2 columns, 0 issues",
    ]


def test_a_project_run_prints_its_members_and_first_issue(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"project.yaml": PROJECT % "", "a.csv": "N,S\n1,a\n1,b\n"}).parent)
    runs = yamaa.project("project.yaml").run("adam")
    [issue] = runs.issues.to_pylist()
    assert (issue["phase"], issue["rule"]) == ("derivation", "COLUMN-2")
    line = f"x.yaml:{issue['line']}:{issue['column']}: {issue['message']} [multiple_values_per_key, COLUMN-2]"
    assert repr(runs).splitlines()[:3] == [
        "yamaa project run of project.yaml, section adam: failed, 1 specification, 1 issue",
        "  X  failed     no output, 1 issue",
        f"first issue: {line}",
    ]
    with pytest.raises(yamaa.Error) as raised:
        runs["X"].save()
    assert str(raised.value) == str(pickle.loads(pickle.dumps(raised.value))) == f"cannot save X: {line}"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project: project.spec("Y"), r"cannot select Y: .* it has X \[unknown_specification_name, "),
        (lambda project: project.run("send"), r"cannot select section send: .* adam.*\[unknown_section, "),
        (lambda project: project.submission("send"), "cannot select section send: "),
        (lambda project: project.submission().save(), "cannot save project.yaml: "),
        (lambda _: yamaa.project("none.yaml").names, "cannot read none.yaml: "),
        (lambda _: yamaa.spec("empty.yaml").resolve(), r"cannot resolve empty.yaml: .* \(and \d more issues?\)$"),
        (lambda _: yamaa.read_odm("none.xml"), "cannot read none.xml: "),
        (lambda _: yamaa.lint("none.yaml"), "cannot lint none.yaml: "),
        (lambda _: yamaa.schema("other"), "cannot give the schema of other: "),
        (lambda _: yamaa.spec("empty.yaml").check(parent="x.yaml"), "empty.yaml: `parent` is for a fragment"),
        (lambda _: yamaa.read_odm(3), "cannot read 3: `source` must be"),
        (lambda _: yamaa.lint(3), "cannot lint 3: `path` must be"),
        (lambda _: yamaa.cli(["run", 3]), "`arguments` must be a list"),
        (lambda project: project.check(headers="no"), "`headers` must be true or false"),
        (lambda project: project.run(progress=1), "`progress` must be a function"),
        (lambda project: project.spec("X").run(inputs=[1]), "`inputs` must map"),
    ],
)
def test_a_refusal_says_what_the_call_could_not_do(spec, tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(
        write_files(tmp_path, {"project.yaml": PROJECT % "", "empty.yaml": "parent: x.yaml\nkeys: [Y, Z]"}).parent
    )
    with pytest.raises(yamaa.Error, match=f"^{message}"):
        call(yamaa.project("project.yaml"))


def test_a_used_project_and_its_specification_can_be_pickled(spec, tmp_path):
    project = yamaa.project(write_files(tmp_path, {"project.yaml": PROJECT % ""}))
    for target in project.spec("X"), project:
        assert pickle.loads(pickle.dumps(target)).run().status == "succeeded"


def test_a_failed_progress_callback_saves_no_report(spec, tmp_path):
    child = write_files(tmp_path, {"y.yaml": "parent: x.yaml\noutput: {report: report.csv}"})
    run = yamaa.spec(child).run(progress=lambda event: 1 / (event["phase"] != "output"))
    with pytest.raises(yamaa.Error, match="engine_rejected"):
        run.save()
    assert not (tmp_path / "report.csv").exists()


def test_a_member_has_only_its_own_timings(spec, tmp_path):
    files = {"project.yaml": PROJECT.replace("x.yaml", "x.yaml, y.yaml") % ""}
    files["y.yaml"] = "parent: x.yaml\ndomain: Y\noutput: {path: y.csv}"
    runs = yamaa.project(write_files(tmp_path, files)).run()
    assert [set(each.timings.to_polars()["name"]) for each in (runs, runs["Y"])] == [{"X", "Y"}, {"Y"}]


def test_a_schema_is_one_line_in_key_order():
    text = yamaa.schema("function")
    assert text == json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
