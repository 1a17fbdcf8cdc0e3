"""What `yamaa run` rebuilds, saves and prints."""

import json
import os
import pickle
import shutil

import polars as pl
import pytest
from click.testing import CliRunner
from kit import get_conditions, write_files

import yamaa
from yamaa.commands.main import main
from yamaa.engine.partitioned import workers
from yamaa.runner import freshness, graph_runner
from yamaa.system import hashing


def make_spec(name, inputs, output=None, derivation="D.V", column_type="str"):
    return f"""
        domain: {name.upper()}
        keys: [K]
        base: D
        input: {{{inputs}}}
        output: {{path: {output or f"{name}.csv"}, columns: [K, V]}}
        columns:
        - {{name: K, type: str, label: K, derivation: D.K}}
        - {{name: V, type: {column_type}, label: V, derivation: "{derivation}"}}
    """


def make_link(name, alias="D"):
    return f"{alias}: {{path: {name}.csv, schema: {name}.yaml, key: [K]}}"


def make_project(*names):
    return f'yamaa: "1.0"\ntype: project\nadam: {{specs: [{", ".join(f"{name}.yaml" for name in names)}]}}\n'


def invoke_run(*arguments, output_format="text"):
    return CliRunner().invoke(main, ["--format", output_format, "run", *map(str, arguments)], catch_exceptions=False)


def get_statuses(result):
    return {name: result[name].status for name in result}


@pytest.fixture
def project(tmp_path):
    """The chain raw.csv -> A -> B -> C, already built."""
    specs = {"a.yaml": make_spec("a", "D: raw.csv"), "b.yaml": make_spec("b", make_link("a"))}
    files = {"project.yaml": make_project(*"abc"), "c.yaml": make_spec("c", make_link("b")), "raw.csv": "K,V\nk,old\n"}
    project = yamaa.project(write_files(tmp_path, files | specs))
    assert project.update().status == "succeeded"
    return project


def test_a_changed_rule_is_saved_when_its_ancestor_is_rebuilt_to_the_same_bytes(project, tmp_path):
    write_files(tmp_path, {"raw.csv": "K,V,X\nk,old,1\n", "c.yaml": make_spec("c", make_link("b"), None, "'new'")})
    members = json.loads(invoke_run(tmp_path, output_format="json").stdout)["members"]
    assert [(each["name"], each["status"], each["saved"]) for each in members] == [
        ("A", "succeeded", True),
        ("B", "unchanged", False),
        ("C", "succeeded", True),
    ]
    assert (tmp_path / "c.csv").read_text() == "K,V\nk,new\n"


def test_a_dry_run_gives_the_reasons_and_writes_nothing(project, tmp_path, monkeypatch):
    write_files(tmp_path, {"b.yaml": make_spec("b", make_link("a"), None, "'new'")})
    monkeypatch.chdir(tmp_path)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert invoke_run("--dry-run").stdout.splitlines() == [
        "yamaa run of A: unchanged, so it was not built again",
        "yamaa run of B: outdated, because b.yaml has changed",
        "yamaa run of C: outdated, because b.yaml has changed; it reads B, which may change",
        "yamaa dry run of project.yaml: succeeded, 3 specifications, 0 issues",
    ]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before
    assert invoke_run("--dry-run", "--coverage").exit_code == 2


@pytest.mark.parametrize("target", ["project.yaml", "c.yaml"])
def test_if_one_file_cannot_be_saved_none_is_and_none_is_called_a_success(project, tmp_path, target):
    write_files(tmp_path, {"raw.csv": "K,V\nk,new\n"})
    (tmp_path / "c.csv").chmod(0o444)
    result = invoke_run(tmp_path / target)
    assert (result.exit_code, "succeeded" in result.stdout, ": failed, " in result.stdout) == (1, False, True)
    assert result.stdout.count("not saved") == (3 if target == "project.yaml" else 0)
    assert {(tmp_path / f"{name}.csv").read_text() for name in "abc"} == {"K,V\nk,old\n"}


@pytest.mark.parametrize("has_hard_links", [True, False])
@pytest.mark.parametrize("error", [PermissionError, KeyboardInterrupt])
def test_a_failed_replacement_restores_the_earlier_files(project, tmp_path, monkeypatch, error, has_hard_links):
    def replace_unless_last(source, target, replace=os.replace):
        if str(target).endswith("c.csv"):
            raise error
        replace(source, target)

    def refuse_link(*arguments):
        raise OSError

    write_files(tmp_path, {"raw.csv": "K,V\nk,new\n"})
    (tmp_path / "b.csv").unlink()
    before = {path: path.read_bytes() for path in tmp_path.glob("*.csv")}
    monkeypatch.setattr(os, "replace", replace_unless_last)
    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse_link)
    with pytest.raises((yamaa.Error, KeyboardInterrupt)):
        project.run().save()
    assert {path: path.read_bytes() for path in tmp_path.glob("*.csv")} == before


def test_saving_waits_for_a_program_that_holds_the_file_on_windows(project, tmp_path, monkeypatch):
    def replace_on_second_attempt(source, target, replace=os.replace, attempts=set()):  # noqa: B006
        if (source, target) not in attempts:
            attempts.add((source, target))
            raise PermissionError
        replace(source, target)

    write_files(tmp_path, {"raw.csv": "K,V\nk,new\n"})
    monkeypatch.setattr("yamaa.system.host.SYSTEM", "windows")
    monkeypatch.setattr(os, "replace", replace_on_second_attempt)
    assert (project.update().status, (tmp_path / "c.csv").read_text()) == ("succeeded", "K,V\nk,new\n")


@pytest.mark.parametrize(("system", "expected"), [("macos", ["artifact_path_collision"]), ("linux", [])])
def test_outputs_that_differ_only_in_case_collide_where_names_ignore_case(tmp_path, monkeypatch, system, expected):
    specs = {"a.yaml": make_spec("a", "D: raw.csv", "x.csv"), "b.yaml": make_spec("b", "D: raw.csv", "X.csv")}
    path = write_files(tmp_path, {"project.yaml": make_project(*"ab"), "raw.csv": "K,V\nk,1\n"} | specs)
    monkeypatch.setattr("yamaa.system.host.SYSTEM", system)
    assert get_conditions(yamaa.project(path).check()) == expected


def test_paths_on_another_drive_stay_absolute(project, tmp_path, monkeypatch):
    def relpath(path, start):
        if path.parent != start:
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return path.name

    write_files(tmp_path, {"sub/a.yaml": "parent: ../a.yaml\noutput: {path: a.csv, columns: [K, V]}"})
    spec = yamaa.spec(tmp_path / "sub/a.yaml")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        assert spec.resolve()["entries"][0]["specification"]["input"]["D"]["path"] == (tmp_path / "raw.csv").as_posix()
        assert [spec.update()["A"].status for _ in range(2)] == ["succeeded", "unchanged"]


def test_a_run_waits_until_a_coarse_timestamp_can_show_a_write(project, monkeypatch):
    delays, now = [], 1_800_000_000 * 10**9
    monkeypatch.setattr("yamaa.runner.dependencies.get_stat_signature", lambda path: (now, now, 1, 1))
    monkeypatch.setattr("time.time_ns", lambda: now + 500_000_000)
    monkeypatch.setattr("time.sleep", delays.append)
    assert (project.spec("A").run().status, delays) == ("succeeded", [1.5])


def test_a_deleted_intermediate_does_not_hide_a_change_upstream(project, tmp_path):
    write_files(tmp_path, {"raw.csv": "K,V\nk,new\n"})
    (tmp_path / "a.csv").unlink()
    assert project.spec("C").run().frame["V"].to_list() == ["new"]
    assert get_statuses(project.spec("C").update()) == dict.fromkeys("ABC", "succeeded")


def test_a_linked_file_from_another_specification_is_rebuilt(project, tmp_path):
    write_files(tmp_path, {"dummy.yaml": "parent: a.yaml\ninput: {D: dummy.csv}", "dummy.csv": "K,V\nk,dummy\n"})
    yamaa.spec(tmp_path / "dummy.yaml").update()
    assert project.spec("B").run().frame["V"].to_list() == ["old"]


def test_a_linked_file_from_an_in_memory_table_is_read_by_run_and_rebuilt_by_update(project):
    project.spec("A").run(inputs={"D": pl.DataFrame({"K": ["k"], "V": ["dummy"]})}).save()
    run = project.spec("B").run()
    assert (run.frame["V"][0], run.warning_diagnostics[0].condition) == ("dummy", "unverified_dataset")
    assert get_statuses(project.spec("B").update()) == {"A": "succeeded", "B": "unchanged"}


@pytest.mark.parametrize(("has_raw_data", "expected"), [(True, ["A", "B"]), (False, ["B"])])
def test_a_record_from_release_0_2_opens_and_counts_as_another_engine(project, tmp_path, has_raw_data, expected):
    for path in tmp_path.glob(".yamaa/*"):
        keys = "format dataset specification project definitions inputs linked given saved engine built"
        path.write_text(json.dumps({key: json.loads(path.read_text())[key] for key in keys.split()}))
    if not has_raw_data:
        (tmp_path / "raw.csv").unlink()
    result = project.spec("B").update()
    assert (result.status, result.names) == ("succeeded", expected)
    assert "another revision of yamaa" in result["B"].stale_reasons[0]


def test_the_engine_hash_covers_the_source_but_not_its_location(tmp_path, monkeypatch):
    def hash_package(name, source):
        path = write_files(tmp_path / name, {"engine/executor.py": source})
        os.utime(path, (1, 1))
        monkeypatch.setattr(hashing, "_PACKAGE_DIRECTORY", tmp_path / name)
        return hashing.get_engine_hash.__wrapped__()

    assert hash_package("a", "X = 1") == hash_package("b", "X = 1") != hash_package("c", "X = 2")


def test_an_update_does_not_read_a_file_that_it_replaces_without_a_link(project, tmp_path):
    spec = make_spec("z", f"{make_link('b')}, E: {{path: a.csv, key: [K]}}", None, "COALESCE(E.V, D.V)")
    path = write_files(tmp_path, {"z.yaml": spec, "raw.csv": "K,V\nk,new\n"})
    assert get_conditions(yamaa.spec(path).update()) == ["unlinked_producer"]


def test_a_type_copied_through_two_links_outdates_the_consumer(tmp_path):
    def make_copy(name, source):
        spec = make_spec(name, make_link(source)).partition("columns:\n")[0]
        return f"{spec}columns: [{{copy: {{dataset: D, columns: [K, V]}}}}]"

    files = {"project.yaml": make_project(*"abcz"), "raw.csv": "K,V\nk,1\n", "a.yaml": make_spec("a", "D: raw.csv")}
    copies = {"b.yaml": make_copy("b", "a"), "c.yaml": make_copy("c", "b"), "z.yaml": make_copy("z", "c")}
    copies["z.yaml"] = copies["z.yaml"].replace("z.csv", "z.parquet")
    project = yamaa.project(write_files(tmp_path, files | copies))
    project.update()
    write_files(tmp_path, {"a.yaml": make_spec("a", "D: raw.csv", column_type="int")})
    project.update()
    assert pl.read_parquet(tmp_path / "z.parquet")["V"].to_list() == [1]


@pytest.mark.parametrize(
    ("extension", "column_type", "values"),
    [("xpt", "str", ["a", None]), ("xpt", "float", [1.0, -0.0]), ("xlsx", "str", ["a", ""])],
)
def test_a_consumer_gets_the_same_values_from_a_run_and_from_its_file(tmp_path, extension, column_type, values):
    pl.DataFrame({"K": ["k", "l"], "V": values}).write_parquet(tmp_path / "raw.parquet")
    inputs = {"a": "raw.parquet", "b": f"a.{extension}, schema: a.yaml"}
    files = {
        f"{name}.yaml": make_spec(
            name, f"D: {{path: {path}, empty_string: present}}", f"{name}.{extension}", column_type=column_type
        )
        for name, path in inputs.items()
    }
    project = yamaa.project(write_files(tmp_path, {"project.yaml": make_project(*"ab")} | files))
    assert repr(project.update()["B"].frame.rows()) == repr(project.spec("B").run().frame.rows())


def test_each_dataset_is_examined_once_however_many_paths_lead_to_it(tmp_path, monkeypatch):
    names = [f"d{index}" for index in range(8)]
    files = {"d0.yaml": make_spec("d0", "D: raw.csv"), "d1.yaml": make_spec("d1", make_link("d0"))}
    for first, second, name in zip(names, names[1:], names[2:], strict=False):
        inputs = f"{make_link(second)}, {make_link(first, 'E')}"
        files[f"{name}.yaml"] = make_spec(name, inputs, None, "COALESCE(D.V, E.V)")
    write_files(tmp_path, files | {"raw.csv": "K,V\nk,1\n", "project.yaml": make_project(*names)})
    yamaa.load(tmp_path).update()
    examined = []
    monkeypatch.setattr(
        graph_runner,
        "find_stale_reasons",
        lambda node, *others: examined.append(node.path.stem) or freshness.find_stale_reasons(node, *others),
    )
    assert (get_statuses(yamaa.spec(tmp_path / "d7.yaml").update()), examined) == ({"D7": "unchanged"}, names)


def test_an_archived_copy_of_a_dataset_is_read_as_it_is(project, tmp_path):
    shutil.copytree(tmp_path, tmp_path / "archive", ignore=shutil.ignore_patterns("*.yaml", "archive"))
    spec = make_spec("z", "D: {path: archive/a.csv, schema: a.yaml}")
    path = write_files(tmp_path, {"z.yaml": spec, "raw.csv": "K,V\nk,new\n"})
    assert yamaa.spec(path).run().frame["V"].to_list() == ["old"]


def test_an_unknown_key_does_not_hide_other_errors(project, tmp_path):
    write_files(tmp_path, {"a.yaml": make_spec("a", "D: raw.csv", None, "D.W").replace("label: V", "lable: V")})
    for result in (yamaa.spec(tmp_path / "a.yaml").check(), project.run()["A"]):
        assert [error.location.line for error in result.errors] == [10, 10]


def test_a_worker_with_another_engine_refuses_its_task():
    task = pickle.dumps((print, None, None, "xxh128:0"))
    assert get_conditions(pickle.loads(workers._run_pickled_task(task, pickle.dumps(())))) == ["cluster_failed"]


def write_linked_study(directory, output, option):
    files = {
        "project.yaml": make_project("a", "b"),
        "a.yaml": make_spec("a", "D: raw.csv", output),
        "b.yaml": make_spec("b", f"D: {{path: {output}, schema: a.yaml, {option}}}"),
        "raw.csv": "K,V\n1,\u00e9\n",
    }
    return yamaa.project(write_files(directory, files))


@pytest.mark.parametrize(
    ("output", "option"), [("a.csv", "encoding: latin-1"), ("a.xpt", "encoding: latin-1"), ("a.xlsx", "sheet: Other")]
)
def test_a_linked_file_gives_the_values_that_its_producer_passes_in_memory(tmp_path, output, option):
    project = write_linked_study(tmp_path, output, option)
    for is_producer_unchanged in False, True:
        result = project.update()
        assert (result.errors, result["A"].unchanged) == ([], is_producer_unchanged)
        assert (tmp_path / "b.csv").read_text("utf-8") == "K,V\n1,\u00e9\n"
        (tmp_path / "b.csv").unlink()


def test_a_linked_file_that_yamaa_did_not_write_has_its_declared_encoding(tmp_path):
    project = write_linked_study(tmp_path, "a.csv", "encoding: latin-1")
    project.update()
    (tmp_path / "a.csv").write_bytes(b"K,V\n1,\xf6\n")
    assert project.spec("B").run().frame["V"].to_list() == ["\u00f6"]


def test_a_linked_csv_file_cannot_keep_empty_strings_even_if_its_producer_is_rebuilt(tmp_path):
    project = write_linked_study(tmp_path, "a.csv", "empty_string: present")
    for result in project.check(), project.update(force=True):
        assert get_conditions(result) == ["empty_string_present_unsupported"]
