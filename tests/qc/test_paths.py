"""Commands reject a path that the operating system cannot access."""

import pytest
from click.testing import CliRunner

from yamaa.commands.main import main

COMMANDS = [
    "mapping {} -o m.md", "mapping -o {}", "import {} -o new", "import d.xml -o {}", "explain {} AGE", "lint {}",
    "review {} -o site", "review -o {}", "submission {}", "bench check {}", "bench prompts {}", "bench grade . {}",
    "bench harbor . -o {}", "bench leaderboard {}",
]  # fmt: skip


@pytest.mark.parametrize("path", ["x" * 300, "loop/x.md", "~$copy.xlsx"], ids=["long", "loop", "tilde"])
@pytest.mark.parametrize("command", COMMANDS)
def test_an_inaccessible_path_is_rejected(tmp_path, monkeypatch, command, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop").symlink_to("loop")
    result = CliRunner().invoke(main, command.format(path).split(), catch_exceptions=False)
    is_target = command.split()[1] == "{}" and command.split()[0] in ("mapping", "lint", "review", "submission")
    assert (result.exit_code, path in result.output) == (1 if is_target else 2, True)
