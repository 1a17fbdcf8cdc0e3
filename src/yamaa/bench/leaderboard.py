"""Ranks agents from the job directories that `harbor run` writes."""

__lazy_modules__ = ["jinja2"]

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Template
from numpy.typing import NDArray

from yamaa.bench.case import TIERS
from yamaa.bench.languages import LANGUAGES
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_count, format_path
from yamaa.formats.files import write_file
from yamaa.qc.compare.rendering import format_table_lines

_RESAMPLES = 10_000
_TASK = re.compile(rf".*-({'|'.join(LANGUAGES)})-({'|'.join(TIERS)})")
_HEADER = ["Rank", "Agent", "Model", "Tasks", "Trials", "Errors"]
_HEADER += ["Pass rate", "95% interval", "Cell accuracy", "95% interval", "USD a trial"]


class Trial(NamedTuple):
    task: str
    agent: str
    model: str
    graded: bool
    passed: bool
    cell_accuracy: float
    cost: float | None


@dataclass(frozen=True)
class LeaderboardRow:
    """One agent and model. Rates are means over tasks, and a trial that ended in an error counts as 0."""

    agent: str
    model: str
    tasks: int
    trials: int
    errors: int
    pass_rate: float
    pass_interval: tuple[float, float]
    cell_accuracy: float
    cell_interval: tuple[float, float]
    cost: float | None
    rank: int | None = None
    """None if the agent did not attempt every task of the board."""

    @property
    def cells(self) -> list[str]:
        counts = map(str, (self.tasks, self.trials, self.errors))
        rates = (self.pass_rate, *self.pass_interval), (self.cell_accuracy, *self.cell_interval)
        percentages = [text for mean, low, high in rates for text in (f"{mean:.1%}", f"{low:.1%} to {high:.1%}")]
        cost = "-" if self.cost is None else f"{self.cost:.3f}"
        return [str(self.rank or "-"), self.agent, self.model or "-", *counts, *percentages, cost]


class Board(NamedTuple):
    title: str
    tasks: list[str]
    rows: list[LeaderboardRow]


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """One board for each language and tier."""

    boards: list[Board]

    def to_dict(self) -> dict[str, object]:
        return {"boards": [board._asdict() | {"rows": list(map(asdict, board.rows))} for board in self.boards]}

    def to_html(self) -> str:
        template = Template(files(__package__).joinpath("leaderboard.html.j2").read_text("utf-8"), autoescape=True)
        return str(template.render(boards=self.boards, head=_HEADER))

    def save(self, path: str | Path) -> Path:
        """Write the tables and charts as one page."""
        path = Path(path)
        if path.suffix.lower() != ".html":
            raise Error(
                Diagnostic(
                    Condition.UNKNOWN_ARTIFACT_PROFILE,
                    f"{format_path(path)} is not an HTML file name",
                    None,
                    "Use the extension .html.",
                )
            )
        write_file(path, [f"{self.to_html()}\n".encode()])
        return path

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join(
                [
                    f"{title}: {format_count(len(tasks), 'task')}",
                    *format_table_lines([_HEADER, *(row.cells for row in rows)]),
                ]
            )
            for title, tasks, rows in self.boards
        )


def leaderboard(*jobs: str | Path) -> Leaderboard:
    """Rank the trials in `jobs`, which are Harbor job directories or their parent directories."""
    boards: dict[str, list[Trial]] = defaultdict(list)
    for trial in dict(item for directory in jobs for item in _read_trials(Path(directory))).values():
        match = _TASK.fullmatch(trial.task)
        boards[f"{LANGUAGES[match[1]].title}, {match[2]} prompt" if match else "Other tasks"].append(trial)
    return Leaderboard([_build_board(title, boards[title]) for title in sorted(boards)])


def _read_trials(directory: Path) -> Iterator[tuple[str, Trial]]:
    """Yield each trial with its id, by which the caller removes duplicates."""
    paths = [path for depth in ("", "*/", "*/*/") for path in sorted(directory.glob(f"{depth}result.json"))]
    trials: dict[Path, tuple[str, Trial]] = {}
    for path in paths:
        if trials.keys() & set(path.parents):  # The agent wrote this file inside its trial.
            continue
        try:
            result = json.loads(path.read_text(encoding="utf-8"))
            if "task_name" in result:  # A job has a result.json too.
                trials[path.parent] = result["id"], _parse_trial(result)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"this is not the result of a Harbor trial: {type(error).__name__}: {error}"
            hint = "Remove that trial, or run it again."
            raise Error(Diagnostic(Condition.INVALID_TRIAL, message, SourceLocation(path), hint)) from None
    if not trials:
        hint = "Pass a job directory that `harbor run` wrote, or its parent directory."
        raise Error(
            Diagnostic(Condition.TRIALS_MISSING, f"{format_path(directory)} contains no Harbor trial", None, hint)
        )
    yield from trials.values()


def _parse_trial(result: dict[str, Any]) -> Trial:
    rewards = (result.get("verifier_result") or {}).get("rewards") or {}
    graded = "reward" in rewards and result.get("reward_valid", True)
    agent = result["agent_info"]
    cost = (result.get("agent_result") or {}).get("cost_usd")
    return Trial(
        str(result["task_name"]),
        f"{agent['name']} {agent['version']}",
        str((agent.get("model_info") or {}).get("name", "")),
        graded,
        graded and rewards["reward"] == 1,
        float(rewards.get("cell_accuracy", rewards["reward"])) if graded else 0,
        None if cost is None else float(cost),
    )


def _build_board(title: str, trials: Sequence[Trial]) -> Board:
    """Adjacent rows share a rank if the confidence interval of their paired difference includes zero."""
    tasks = sorted({trial.task for trial in trials})
    entrants = sorted({(trial.agent, trial.model) for trial in trials})
    scored = [_build_row([trial for trial in trials if (trial.agent, trial.model) == entrant]) for entrant in entrants]
    scored.sort(
        key=lambda each: (each[0].tasks < len(tasks), -each[0].pass_rate, -each[0].cell_accuracy, each[0].cost or 0)
    )
    rows: list[LeaderboardRow] = []
    for index, (row, passes) in enumerate(scored):
        if row.tasks == len(tasks):
            tied = index and _bootstrap_interval(scored[index - 1][1] - passes)[0] <= 1e-12
            row = replace(row, rank=rows[-1].rank if tied else index + 1)
        rows.append(row)
    return Board(title, tasks, rows)


def _build_row(trials: Sequence[Trial]) -> tuple[LeaderboardRow, NDArray[np.float64]]:
    """Return the row for `trials` and its pass rate on each task."""
    task = np.unique([trial.task for trial in trials], return_inverse=True)[1]

    def average_by_task(values: Iterable[float]) -> NDArray[np.float64]:
        return np.bincount(task, list(values)) / np.bincount(task)

    passes, cells = (
        average_by_task(trial.passed for trial in trials),
        average_by_task(trial.cell_accuracy for trial in trials),
    )
    costs = [trial.cost for trial in trials if trial.cost is not None]
    row = LeaderboardRow(
        agent=trials[0].agent,
        model=trials[0].model,
        tasks=len(passes),
        trials=len(trials),
        errors=sum(not trial.graded for trial in trials),
        pass_rate=float(passes.mean()),
        pass_interval=_bootstrap_interval(passes),
        cell_accuracy=float(cells.mean()),
        cell_interval=_bootstrap_interval(cells),
        cost=sum(costs) / len(costs) if costs else None,
    )
    return row, passes


def _bootstrap_interval(by_task: NDArray[np.float64]) -> tuple[float, float]:
    """Return the 95% percentile interval of the mean, from a seeded bootstrap over tasks."""
    means = np.random.default_rng(0).choice(by_task, (_RESAMPLES, len(by_task))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
