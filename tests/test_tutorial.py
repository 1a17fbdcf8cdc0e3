"""Follows the tutorial step by step."""

import os
import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from yamaa.commands.main import main

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def run_command(line):
    program, *arguments = shlex.split(line)
    if program == "cd":
        os.chdir(*arguments)
        return ""
    if program == "cat":
        return Path(*arguments).read_text()
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == (arguments[0] == "check"), result.output
    return result.output


def test_each_step_does_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec_path, output = Path("adam/adalt.yaml"), ""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "sh":
            output = "".join(map(run_command, text.splitlines()))
        elif language == "yaml":
            spec_path.write_text(text)
        elif language == "python":
            exec(text)
        else:
            assert text in output
            spec_path.write_text(spec_path.read_text().replace("AVALL", "AVAL"))
    assert all(Path(name).exists() for name in ("mapping.xlsx", "review/index.html", "output/adam/adsl.xpt"))
