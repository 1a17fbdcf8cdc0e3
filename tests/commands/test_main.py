import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from yamaa.commands.main import COMMANDS, main
from yamaa.compiler.syntax.document import parse_document


def run_command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_command("init", ".").exit_code == 0
    return tmp_path


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    assert f" {command} [OPTIONS]" in run_command(command, "--help").output


def test_run_lists_the_files_that_it_wrote():
    result = run_command("run")
    assert result.exit_code == 0
    assert str(Path("output", "adam", "adlb.csv").absolute()) in result.output.splitlines()


def test_init_replaces_nothing(study):
    (study / "project.yaml").write_text("mine")
    assert (run_command("init", ".").exit_code, (study / "project.yaml").read_text()) == (1, "mine")


def test_an_error_exits_with_1_and_prints_one_json_object(study):
    dm = study / "sdtm" / "dm.yaml"
    dm.write_text(dm.read_text().replace("RAW.GENDER", "RAW.GENDRE"))
    text, json_result = run_command("check"), run_command("--format", "json", "check", "--spec", "DM")
    assert (text.exit_code, json_result.exit_code) == (1, 1)
    assert "Did you mean RAW.GENDER?" in text.stderr
    printed = json.loads(json_result.stdout)
    assert (printed["command"], printed["status"], printed["issues"][0]["condition"]) == (
        "check",
        "failed",
        "unknown_field",
    )


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["run", "absent.yaml"], 1),
        (["check", "raw/labs.csv"], 1),
        (["run", "--spec", "NO"], 1),
        (["schema", "no"], 1),
        (["nothing"], 2),
    ],
)
def test_invalid_arguments_print_an_error(arguments, status):
    result = run_command(*arguments)
    assert (result.exit_code, bool(result.stderr)) == (status, True)


@pytest.mark.parametrize("arguments", [["init", "other"], ["bench", "check", "other"]])
def test_the_json_key_of_a_directory_argument_is_folder(arguments):
    (directory := Path("other")).mkdir()
    if arguments[0] == "bench":
        (directory / "benchmark.yaml").write_text("{}")
    assert json.loads(run_command("--format", "json", *arguments).output)["folder"] == "other"


def test_resolve_prints_a_specification(study):
    document = parse_document(run_command("resolve", "sdtm/dm.yaml", "--yaml").output, study).to_plain()
    assert ("parent" in document, document["model"]) == (False, "SDTM")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_progress_of_a_long_run():
    code = "from yamaa.commands import main, printing; printing._SPINNER_DELAY_SECONDS = 0; main.main(['run'])"
    master, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        output = b""
        with suppress(OSError):  # Linux signals the end of the output with EIO.
            while chunk := os.read(master, 4096):
                output += chunk
    os.close(master)
    assert any(name in output for name in (b"DM: ", b"LB: ", b"ADSL: ", b"starting"))
