import json
import os
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner

from yamaa.bench.answers import Grading
from yamaa.bench.harbor import export
from yamaa.bench.leaderboard import leaderboard
from yamaa.commands.main import main
from yamaa.diagnostics import Error


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def test_each_task_exposes_only_the_inputs_to_the_agent(benchmarks, tmp_path):
    tasks = export(benchmarks / "sdtm-lb-ranges", tmp_path)
    assert len(tasks) == 9
    task = read_tree(tmp_path / "sdtm-lb-ranges-r-brief")
    inputs = {f"environment/input/{name}.csv" for name in ("dm", "lb_raw", "lbrange")}
    assert {name for name in task if name.startswith("environment/")} == {"environment/Dockerfile", *inputs}
    assert {"solution/solve.sh", "solution/result.R", "tests/test.sh", "tests/Dockerfile"} < task.keys()
    assert task["instruction.md"].endswith((benchmarks / "sdtm-lb-ranges/prompts/brief.md").read_bytes())
    settings = tomllib.loads(task["task.toml"].decode())
    assert settings["verifier"]["environment"]["network_mode"] == "no-network"
    assert json.loads(task["tests/key/contract.json"])["altered"] == ["fewer-subjects", "other-values"]
    export(benchmarks / "sdtm-lb-ranges", tmp_path, languages=["r"], tiers=["brief"])
    assert read_tree(tmp_path / "sdtm-lb-ranges-r-brief") == task


def test_the_verifier_archive_runs_with_only_its_pinned_libraries(benchmarks, tmp_path):
    (task,) = export(benchmarks / "sdtm-lb-ranges", tmp_path, languages=["python"], tiers=["full"])
    (tmp_path / "app/output").mkdir(parents=True)
    (tmp_path / "app/output/lb.csv").write_bytes((benchmarks / "sdtm-lb-ranges/expected/lb.csv").read_bytes())
    command = [sys.executable, "-m", "yamaa.bench.verifier", "python", task / "tests/key", tmp_path / "app", tmp_path]
    # The verifier's image has no other dependency, so shadow each with a module that fails to import.
    (shadows := tmp_path / "shadows").mkdir()
    names = "click jinja2 markupsafe psutil pyarrow pyreadstat rich xlsxwriter xxhash yaml"
    for name in names.split():
        (shadows / f"{name}.py").write_text("raise ImportError(__name__)")
    search_path = [task / "tests/grader.zip", *[shadows] * (sys.version_info >= (3, 15))]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, search_path))}, check=True)
    scores = json.loads((tmp_path / "reward.json").read_text())
    assert (scores["reward"], scores["cell_accuracy"], scores["reproduced"]) == (0, 1, 0)


def test_a_directory_that_is_not_a_task_is_never_replaced(benchmarks, tmp_path):
    (tmp_path / "sdtm-cm-epoch-python-full").mkdir()
    with pytest.raises(Error, match="is not an exported task"):
        export(benchmarks / "sdtm-cm-epoch", tmp_path)


def write_job(directory, agent, trials, tier="full"):
    """Write synthetic trials in Harbor's layout. Each is a task number and its reward or None for an error."""
    for number, (task, reward) in enumerate(trials):
        result = {
            "id": f"{agent}{tier}{number}",
            "task_name": f"yamaa/case-{task}-python-{tier}",
            "agent_info": {"name": agent, "version": "1", "model_info": None},
            "agent_result": {"cost_usd": 0.5},
            "verifier_result": None
            if reward is None
            else {"rewards": {"reward": reward, "cell_accuracy": 0.5 + reward / 2}},
        }
        (directory / agent / f"{tier}{number}").mkdir(parents=True)
        (directory / agent / f"{tier}{number}/result.json").write_text(json.dumps(result))
    (directory / agent / "result.json").write_text("{}")


def test_rates_are_means_over_tasks_and_an_error_counts_as_0(tmp_path):
    write_job(tmp_path, "a", [(1, 1), (1, 1), (1, 1), (2, 0), (2, None)])
    (board,) = leaderboard(tmp_path, tmp_path / "a").boards
    (row,) = board.rows
    assert (row.tasks, row.trials, row.errors, row.pass_rate, row.cell_accuracy, row.cost) == (2, 5, 1, 0.5, 0.625, 0.5)


def test_close_rows_share_a_rank_and_an_incomplete_one_has_none(tmp_path):
    for agent, passes in ("best", 31), ("close", 30), ("far", 20):
        write_job(tmp_path, agent, [(task, int(task < passes)) for task in range(40)])
    write_job(tmp_path, "partial", [(1, 1)])
    write_job(tmp_path, "best", [(1, 0)], "brief")
    brief, full = leaderboard(tmp_path).boards
    assert (brief.title, len(brief.rows)) == ("Python, brief prompt", 1)
    assert [(row.agent, row.rank) for row in full.rows] == [
        ("best 1", 1),
        ("close 1", 1),
        ("far 1", 3),
        ("partial 1", None),
    ]
    assert full.rows[2].pass_interval == pytest.approx((0.35, 0.65), abs=0.026)  # the binomial's quantiles


def test_the_command_prints_a_table_and_draws_a_chart(tmp_path):
    write_job(tmp_path, "a&b", [(1, 1), (2, 0)])
    result = CliRunner().invoke(main, ["bench", "leaderboard", str(tmp_path), "-o", str(tmp_path / "board.html")])
    assert (result.exit_code, "50.0%" in result.output) == (0, True)
    page = (tmp_path / "board.html").read_text()
    assert ("<circle" in page, "a&amp;b" in page, "a&b" in page) == (True, True, False)


def test_missing_or_corrupt_trials_are_reported(tmp_path):
    with pytest.raises(Error, match="contains no Harbor trial"):
        leaderboard(tmp_path)
    (tmp_path / "result.json").write_text('{"task_name": ')
    with pytest.raises(Error, match="not the result of a Harbor trial"):
        leaderboard(tmp_path)


def test_a_tolerance_for_an_unknown_column_exports_nothing(benchmarks, tmp_path):
    with pytest.raises(Error, match="LBSTRESM is not a column"):
        export(benchmarks / "sdtm-lb-ranges", tmp_path, Grading(absolute={"LBSTRESM": 1}))
    assert not read_tree(tmp_path)
