"""yamaa bench"""

__lazy_modules__ = [
    "yamaa.bench.answers",
    "yamaa.bench.check",
    "yamaa.bench.harbor",
    "yamaa.bench.leaderboard",
    "yamaa.bench.prompts",
]

from collections.abc import Callable
from typing import Any

import click

from yamaa.bench.answers import Grading, grade
from yamaa.bench.case import TIERS
from yamaa.bench.check import check, format_case_outcomes
from yamaa.bench.harbor import export
from yamaa.bench.languages import LANGUAGES
from yamaa.bench.leaderboard import leaderboard
from yamaa.bench.prompts import write_prompts
from yamaa.commands.compare import add_tolerance_options
from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result, is_json_format
from yamaa.diagnostics import format_count

_LANGUAGE_TYPE = click.Choice(list(LANGUAGES), case_sensitive=False)
# The parameter's name is a key of the JSON output.
_directory_argument = click.argument("folder", metavar="DIRECTORY", type=PATH)
_seed_option = click.option("--seed", default=0, help="The random seed of the perturbed inputs.")
_trusted_option = click.option("--trusted", is_flag=True, help="Run scripts even if no sandbox is available.")
_strict_order_option = click.option("--strict-order", is_flag=True, help="Grade the order of the columns too.")


def _add_grading_options[F: Callable[..., Any]](function: F) -> F:
    return add_tolerance_options(_strict_order_option(_seed_option(function)))


@click.group()
def command() -> None:
    """Check, grade and export benchmarks for people and agents."""


@command.command("check")
@_directory_argument
@_trusted_option
@click.option("--require", multiple=True, type=_LANGUAGE_TYPE, help="Fail if solutions in this language cannot be run.")
@_seed_option
def check_cases(folder: str, **options: Any) -> None:
    """Check each case's layout, result, prompts and solutions."""
    result = check(
        folder,
        progress=None if is_json_format() else lambda outcomes: click.echo(format_case_outcomes(outcomes)),
        **options,
    )
    exit_with_result(
        text=result.summary, failed=result.status == "failed", checks=[each._asdict() for each in result.outcomes]
    )


@command.command("prompts")
@_directory_argument
def generate_prompts(folder: str) -> None:
    """Write brief prompts, and draft the full ones that are missing."""
    paths = write_prompts(folder)
    exit_with_result(text="" if paths else "The prompts are up to date.", paths=list(map(str, paths)))


@command.command("grade")
@click.argument("case", type=PATH)
@click.argument("submission", type=PATH)
@_add_grading_options
@_trusted_option
@click.option("--seconds", type=click.FloatRange(0, 86_400, min_open=True), default=300, help="Timeout of a run.")
@click.option("--megabytes", type=click.IntRange(1, 1 << 24), default=4096, help="Memory limit of each process.")
def grade_submission(case: str, submission: str, trusted: bool, seconds: float, megabytes: int, **grading: Any) -> None:
    """Grade an output file or a script; exit 1 if the reward is 0."""
    result = grade(case, submission, Grading(**grading), trusted=trusted, seconds=seconds, megabytes=megabytes)
    json_fields: dict[str, Any] = result.to_dict()
    exit_with_result(text=repr(result), failed=not result.reward, **json_fields)


@command.command("harbor")
@_directory_argument
@click.option("-o", "--output", type=PATH, required=True, help="The output directory.")
@click.option("--language", multiple=True, type=_LANGUAGE_TYPE, help="Default: those with a solution.")
@click.option("--tier", multiple=True, type=click.Choice(TIERS), help="Default: all.")
@click.option("--offline", is_flag=True, help="Deny the agent all network access, even to its model.")
@_add_grading_options
def export_tasks(folder: str, output: str, language: list[str], tier: list[str], offline: bool, **grading: Any) -> None:
    """Write a Harbor task for each case, language and tier."""
    tasks = export(folder, output, Grading(**grading), languages=language, tiers=tier, offline=offline)
    exit_with_result(text=format_count(len(tasks), "task"), paths=[output], tasks=[task.name for task in tasks])


@command.command("leaderboard")
@click.argument("jobs", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, help="Also write the table and a chart as .html.")
def rank_agents(jobs: list[str], output: str | None) -> None:
    """Rank the agents of Harbor jobs."""
    result = leaderboard(*jobs)
    json_fields: dict[str, Any] = result.to_dict()
    exit_with_result(text=repr(result), paths=[str(result.save(output))] if output else [], **json_fields)
