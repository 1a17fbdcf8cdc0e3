"""Only a preview reads records or runs a project's code."""

import subprocess
import sys

import pytest
from lsp_client import Editor

import yamaa
from yamaa.formats.csv.reader import CsvReader

FUNCTION = """\
yamaa: "1.0"
type: function
name: same
description: Its argument.
params: [{name: x, type: int}]
returns: int
implementations: {python: side_effects.same}
tests:
  - {id: one, covers: [normal, boundary], args: {x: 1}, result: 1}
  - {id: none, covers: ["short-circuit-missing:x"], args: {x: null}, result: null}
"""
MODULE = """\
import pathlib
pathlib.Path(MARKER).touch()
print("Content-Length: 1", flush=True)
def same(x):
    return x
"""


@pytest.fixture
def marker(study):
    """Make the study call a function whose module creates this file when it is imported."""
    marker = study / "imported.txt"
    (study / "same.yaml").write_text(FUNCTION)
    (study / "side_effects.py").write_text(MODULE.replace("MARKER", ascii(str(marker))))
    for name, old, new in [
        ("project.yaml", b"adam:", b"functions: [same.yaml]\r\nadam:"),
        ("adsl.yaml", b"doubled(AGE)", b"{function: {name: same, args: {x: AGE}}}"),
    ]:
        (study / name).write_bytes((study / name).read_bytes().replace(old, new))
    return marker


def request_preview(editor, name, search):
    command = editor.request_at("codeAction", name, search)[-1]["command"]
    return editor.request("workspace/executeCommand", {key: command[key] for key in ("command", "arguments")})


def test_a_preview_shows_unsaved_values_and_branches_and_saves_nothing(editor, study):
    files = sorted(study.rglob("*"))
    editor.replace_text("adsl.yaml", ">= 65", ">= 35")
    text = request_preview(editor, "adsl.yaml", "name: AGE|GR")
    rows = [line.split() for line in text.splitlines()]
    assert rows[:5] == [["ADSL.AGEGR:", "3", "rows"], ["USUBJID", "AGEGR"], ["A", "OLD"], ["B", "YOUNG"], ["C", "OLD"]]
    assert [row[-2:] for row in rows[6:]] == [["rows", "of"], ["2", "3"], ["1", "3"]]
    assert (editor.notifications[-1]["params"]["message"], sorted(study.rglob("*"))) == (text, files)


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_preview_builds_an_edited_producer(editor, study, is_saved):
    if is_saved:
        assert yamaa.project(study / "project.yaml").update().status == "succeeded"
    editor.replace_text("adsl.yaml", "'OLD'", "'SENIOR'")
    assert "😀 rash SENIOR" in request_preview(editor, "adae.yaml", "name: NO|TE")


def test_a_preview_reports_the_errors_of_the_run(editor):
    editor.replace_text("adsl.yaml", "derivation: DM.AGE", "derivation: DM.SEX")
    assert "conversion_failed" in request_preview(editor, "adsl.yaml", "name: AGE|GR")


def test_no_other_request_reads_records_or_runs_code(marker, editor, monkeypatch):
    reads, read_frames = [], CsvReader.read_frames
    monkeypatch.setattr(CsvReader, "read_frames", lambda *arguments: reads.append(1) or read_frames(*arguments))
    for name in ("project.yaml", "same.yaml", "adae.yaml", "adsl.yaml"):
        editor.set_text(name)
        assert editor.wait_for_diagnostics(name) == []
    for search in ("name: TW|ICE", "name: sa|me", "DM.|SEX"):
        for method in ("completion", "hover", "definition", "codeAction"):
            assert editor.request_at(method, "adsl.yaml", search) is not None
        assert editor.request_at("references", "adsl.yaml", search, context={"includeDeclaration": True})
    assert editor.request_at("rename", "adsl.yaml", "name: TW|ICE", newName="SAME")
    assert (reads, marker.exists()) == ([], False)
    request_preview(editor, "adsl.yaml", "name: TW|ICE")
    assert (reads, marker.exists()) == ([1], True)


def test_the_command_keeps_printed_text_out_of_the_protocol(marker, study):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "yamaa", "lsp"], **pipes) as process:
        editor = Editor(study, process.stdout, process.stdin)
        assert request_preview(editor, "adsl.yaml", "name: TW|ICE").splitlines()[2].split() == ["A", "70"]
        editor.shut_down()
        assert (process.stderr.read().strip(), process.wait()) == (b"Content-Length: 1", 0)
