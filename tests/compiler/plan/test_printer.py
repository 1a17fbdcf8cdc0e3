"""Each fixture is a specification and the expected text of its plan. To update one: yamaa plan NAME.yaml > NAME.txt"""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from kit import write_files

import yamaa
from yamaa.commands.main import main
from yamaa.compiler.plan import nodes

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*.yaml"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_plan_matches_its_fixture(path):
    assert yamaa.format_plan(path).splitlines() == path.with_suffix(".txt").read_text(encoding="utf-8").splitlines()


def test_fixtures_cover_every_relation_class():
    covered = {type(node) for path in FIXTURES for node in nodes.walk_plan(yamaa.spec(path).plan())}
    assert set(nodes.RELATION_CLASSES) <= covered


def test_command_prints_every_dataset_of_a_project_or_one(tmp_path):
    yamaa.init(tmp_path)

    def list_titles(*options):
        result = CliRunner().invoke(main, ["--format", "json", "plan", str(tmp_path), *options])
        return [line for line in json.loads(result.stdout)["plan"].splitlines() if line.startswith("plan ")]

    assert list_titles() == ["plan DM", "plan LB", "plan ADSL", "plan ADLB"]
    assert list_titles("--spec", "ADSL") == ["plan ADSL"]


def test_command_reports_errors_instead_of_a_plan(tmp_path):
    text = FIXTURES[0].read_text(encoding="utf-8").replace("PRIOR.EXDOSE", "PRIORR.EXDOSE")
    result = CliRunner().invoke(main, ["plan", str(write_files(tmp_path, {"spec.yaml": text[text.index("yamaa:") :]}))])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Did you mean PRIOR?" in result.stderr
