"""The files that `yamaa init` writes for editors and AI agents."""

import json
import re
import shutil
import sys
from pathlib import Path

import yamaa

EXTENSION = json.loads((Path(__file__).parents[2] / "editors/vscode/package.json").read_text(encoding="utf-8"))


def test_init_recommends_the_extension(tmp_path):
    yamaa.init(tmp_path)
    recommendations = json.loads((tmp_path / ".vscode/extensions.json").read_text())["recommendations"]
    assert recommendations == [f"{EXTENSION['publisher']}.{EXTENSION['name']}"]


def test_init_keeps_existing_instructions(tmp_path):
    (tmp_path / "AGENTS.md").write_text("Mine")
    yamaa.init(tmp_path)
    assert (tmp_path / "AGENTS.md").read_text() == "Mine"


def test_the_instructions_for_agents_work(tmp_path, monkeypatch, capsys):
    yamaa.init(tmp_path)
    monkeypatch.chdir(tmp_path)
    instructions = Path("AGENTS.md").read_text()
    commands = [command.split() for command in re.findall(r"(?m)^\d\. `yamaa ([^`]+)`", instructions)]
    assert [command[0] for command in commands] == ["check", "run", "explain", "compare"]
    for command in commands:
        if command[0] == "compare":
            shutil.copy(command[1], command[2])
        assert (yamaa.cli(command), json.loads(capsys.readouterr().out)["command"]) == (0, command[0])
    assert yamaa.cli(["--docs"]) == 0
    pages = {path.name for path in Path(capsys.readouterr().out.strip()).iterdir()}
    assert set(re.findall(r"`(\w+\.md)`", instructions)) - pages == set()


def test_the_server_names_its_missing_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert (yamaa.cli(["lsp"]), "yamaa-py[lsp]" in capsys.readouterr().err) == (2, True)
