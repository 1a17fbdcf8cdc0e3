"""Whole commands under simulated Windows and macOS behaviour."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from kit import get_conditions, write_files

import yamaa
from yamaa.commands.main import main
from yamaa.reports.review_site.server import ReviewServer
from yamaa.system import files, host

SPEC = """
    domain: DM
    keys: [N]
    input: {A: a.csv}
    output: {path: dm.csv, columns: [N]}
    columns: [{name: N, type: int, label: "\u2265 \u65e5", derivation: A.N}]
"""
PROJECT = 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [dm.yaml, ae.yaml]}\n'


@pytest.fixture
def spec_path(tmp_path):
    return write_files(tmp_path, {"dm.yaml": SPEC, "a.csv": "N\n1\n"})


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(host, "SYSTEM", "windows")


def lock_file(monkeypatch, path, failure_count):
    """Make the first `failure_count` renames onto `path` fail as on Windows, and return the list of attempts."""
    attempts, replace = [], os.replace

    def replace_unless_locked(source, target):
        if Path(target).name == path.name:
            attempts.append(source)
            if len(attempts) <= failure_count:
                raise PermissionError(13, "The file is being used by another process")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    return attempts


@pytest.mark.parametrize(("derivation", "status", "stream"), [("A.N", 0, "stdout"), ("A.X", 1, "stderr")])
def test_redirected_output_is_utf_8_under_code_page_1252(spec_path, derivation, status, stream):
    write_files(spec_path.parent, {"dm.yaml": SPEC.replace("A.N", derivation)})
    command = [sys.executable, "-m", "yamaa", "check" if status else "resolve", spec_path]
    process = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert process.returncode == status
    assert "\u2265 \u65e5" in getattr(process, stream).decode("utf-8")


@pytest.mark.usefixtures("windows")
def test_saving_waits_for_a_program_that_has_the_output_open(spec_path, monkeypatch):
    (output_path := spec_path.with_suffix(".csv")).write_text("old")
    attempts = lock_file(monkeypatch, output_path, 2)
    yamaa.spec(spec_path).run().save()
    assert (len(attempts), output_path.read_text()) == (3, "N\n1\n")


@pytest.mark.usefixtures("windows")
def test_an_output_that_stays_open_is_kept_and_reported(spec_path, monkeypatch):
    (output_path := spec_path.with_suffix(".csv")).write_text("old")
    lock_file(monkeypatch, output_path, 10**6)
    monkeypatch.setattr(files, "RETRY_TIMEOUT_SECONDS", 0.01)
    with pytest.raises(yamaa.Error, match="publication_failed"):
        yamaa.spec(spec_path).run().save()
    assert output_path.read_text() == "old"
    assert [path.name for path in spec_path.parent.glob(".*") if path.is_file()] == []


@pytest.mark.parametrize(("system", "collides"), [("linux", False), ("macos", True), ("windows", True)])
@pytest.mark.parametrize("second_output", ["dataset", "report"])
def test_outputs_that_differ_only_in_case_collide(spec_path, monkeypatch, system, collides, second_output):
    monkeypatch.setattr(host, "SYSTEM", system)
    if second_output == "report":
        texts = {"dm.yaml": SPEC.replace("path: dm.csv", "path: dm.csv, report: DM.csv")}
    else:
        texts = {"project.yaml": PROJECT, "ae.yaml": SPEC.replace("DM", "AE").replace("dm.csv", "DM.csv")}
    result = yamaa.load(write_files(spec_path.parent, texts)).check()
    assert set(get_conditions(result)) == ({"artifact_path_collision"} if collides else set())


def test_a_layer_on_another_drive_resolves_to_absolute_paths(tmp_path, monkeypatch):
    relpath = os.path.relpath

    def raise_for_another_drive(path, start):
        if ("shared" in Path(path).parts) != ("shared" in Path(start).parts):
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return relpath(path, start)

    texts = {"dm.yaml": "parent: shared/dm.yaml", "shared/dm.yaml": SPEC, "shared/a.csv": "N\n1\n"}
    spec = yamaa.spec(write_files(tmp_path, texts))
    monkeypatch.setattr(os.path, "relpath", raise_for_another_drive)
    assert spec.resolve()["entries"][0]["specification"]["output"]["path"] == (tmp_path / "shared/dm.csv").as_posix()
    assert [run.unchanged for _ in range(2) for run in spec.update().runs.values()] == [False, True]


@pytest.mark.usefixtures("windows")
def test_the_hint_of_init_is_quoted_for_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert 'yamaa run "my study"' in CliRunner().invoke(main, ["init", "my study"]).output


@pytest.mark.usefixtures("windows")
def test_the_review_server_does_not_share_a_port_on_windows(spec_path):
    with ReviewServer(spec_path, spec_path.parent / "site", port=0) as server:
        assert server.socket.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR) == 0


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("attributes", ["study", "repository", "none"])
def test_a_checkout_with_autocrlf_keeps_line_endings(tmp_path, attributes):
    paths = [Path(path) for path in yamaa.init(tmp_path) if not path.endswith(".gitattributes")]
    if attributes == "repository":
        shutil.copyfile(Path(__file__).parents[2] / ".gitattributes", tmp_path / ".gitattributes")
    elif attributes == "none":
        (tmp_path / ".gitattributes").unlink()
    for arguments in ["init"], ["add", "."], ["checkout-index", "--all", "--prefix=copy/"]:
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, capture_output=True, check=True)
    is_unchanged = {
        (tmp_path / "copy" / path.relative_to(tmp_path)).read_bytes() == path.read_bytes() for path in paths
    }
    assert is_unchanged == {attributes != "none"}


def test_init_keeps_an_existing_gitattributes_file(tmp_path):
    (tmp_path / ".gitattributes").write_text("*.sas text\n")
    yamaa.init(tmp_path)
    assert (tmp_path / ".gitattributes").read_text() == "*.sas text\n"
