"""Exports benchmarks as tasks for Harbor, which runs agents in containers."""

import json
import shutil
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from yamaa.bench.answers import Grading, write_answer_key
from yamaa.bench.case import TIERS, Case, find_cases
from yamaa.bench.grade import ORIGINAL_ROUND
from yamaa.bench.languages import LANGUAGES
from yamaa.bench.verifier_archive import build_verifier_archive
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path

_APT = "RUN apt-get update && apt-get install -y --no-install-recommends {} && rm -rf /var/lib/apt/lists/*"
_OPENSAS = "https://github.com/kirha-ai/opensas/releases/download/v0.9.3/opensas-v0.9.3-${TARGETARCH%64}"
_INSTALL = {
    "python": "RUN pip install --no-cache-dir numpy==2.6.0 pandas==3.1.2 polars==2.2.0 pyarrow==27.0.0 lxml==6.2.1",
    "r": _APT.format("r-base-core r-cran-readr r-cran-dplyr"),
    "sas": f"ARG TARGETARCH\n{_APT.format('curl')}\n"
    f'RUN curl -fsSL -o /usr/local/bin/opensas "{_OPENSAS}" && chmod 755 /usr/local/bin/opensas',
}


class _Task(NamedTuple):
    case: Case
    language: str
    tier: str

    @property
    def name(self) -> str:
        return f"{self.case.name}-{self.language}-{self.tier}"


def export(
    folder: str | Path,
    out: str | Path,
    grading: Grading | None = None,
    *,
    languages: Sequence[str] = (),
    tiers: Sequence[str] = (),
    offline: bool = False,
) -> list[Path]:
    """Write a task into `out` for each case, language and tier, and return the task directories.

    `languages` defaults to those in which a case has a solution. The agent can reach only its model's host, or no
    host if `offline` is set.
    """
    out, cases = Path(out).absolute(), [case for case in find_cases(folder) if not case.is_negative]
    tasks = [
        _Task(case, language, tier)
        for case in cases
        for language in dict.fromkeys(languages or case.solutions)
        for tier in dict.fromkeys(tiers or TIERS)
        if tier in case.prompts
    ]
    if not tasks:
        raise Error(Diagnostic(Condition.BENCHMARK_MISSING, f"{folder} contains no case with a prompt and a solution"))
    for task in tasks:
        if (out / task.name).exists() and not (out / task.name / "tests" / "grader.zip").exists():
            message = f"{format_path(out / task.name)} exists, and is not an exported task"
            raise Error(
                Diagnostic(Condition.PUBLICATION_FAILED, message, None, "Choose another output directory.", "output")
            )
    grader, grading = build_verifier_archive(), grading or Grading()
    grading.validate_columns(cases)
    try:
        for case in dict.fromkeys(task.case for task in tasks):
            with TemporaryDirectory() as temporary:
                write_answer_key(case, key_directory := Path(temporary, "key"), grading)
                for task in (task for task in tasks if task.case == case):
                    _write_task(
                        out / task.name,
                        key_directory,
                        {"tests/grader.zip": grader, **_render_task_files(task, offline)},
                    )
    except OSError as error:
        message = f"{format_path(out)} could not be written: {error.strerror or error}"
        raise Error(Diagnostic(Condition.PUBLICATION_FAILED, message, phase="output")) from error
    return [out / task.name for task in tasks]


def _write_task(directory: Path, key_directory: Path, files: Mapping[str, str | bytes]) -> None:
    if directory.exists():
        shutil.rmtree(directory)
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if name.endswith(".sh"):
            (directory / name).chmod(0o755)
    shutil.copytree(key_directory / ORIGINAL_ROUND / "input", directory / "environment" / "input")
    shutil.copytree(key_directory, directory / "tests" / "key")


def _render_task_files(task: _Task, offline: bool) -> dict[str, str | bytes]:
    case, language = task.case, LANGUAGES[task.language]
    image = f"FROM python:3.15-slim-bookworm\n{_INSTALL[task.language]}\nWORKDIR /app\n"
    pins = " ".join(f"{name}=={version(name)}" for name in ("polars", "numpy", "pyarrow", "msgspec"))
    files: dict[str, str | bytes] = {
        "task.toml": _render_task_toml(task, offline),
        "README.md": f"# {task.name}\n\n{case.readme.title}: in {language.title}, from the {task.tier} prompt.\n",
        "instruction.md": _render_instruction(task),
        "environment/Dockerfile": f"{image}COPY input /app/input\n"
        "RUN useradd --create-home agent && mkdir /app/output && chown -R agent /app\n",
        "tests/Dockerfile": f"{image}RUN pip install --no-cache-dir {pins}\nCOPY . /tests\n",
        "tests/test.sh": "#!/bin/sh\ncd /tests || exit\nPYTHONPATH=/tests/grader.zip "
        f"exec python3 -m yamaa.bench.verifier {task.language} /tests/key /app /logs/verifier\n",
    }
    if solution := case.solutions.get(task.language):
        files[f"solution/{language.script}"] = solution.read_bytes()
        steps = f"mkdir -p /app/output\ncp /solution/{language.script} /app\n{language.command} /app/{language.script}"
        files["solution/solve.sh"] = f"#!/bin/sh\nset -e\n{steps}\n"
    return files


def _render_instruction(task: _Task) -> str:
    language = LANGUAGES[task.language]
    return f"""\
Solve the task below with one {language.title} program, saved as /app/{language.script}, and run it.
You may use: {language.libraries}.
Use no other language, and do not use the web.

The program will be run again, alone in a clean folder, with
`{language.command} /app/{language.script}`, on these inputs and on others of the same layout.
So derive every value from the inputs.

Write dates in ISO 8601 form, numbers in full unless told to round them, and
nothing in a cell that has no value. The order of the rows does not matter.

{task.case.prompts[task.tier]}"""


def _render_task_toml(task: _Task, offline: bool) -> str:
    def quote(value: str) -> str:
        return json.dumps(value, ensure_ascii=False)

    return f"""\
schema_version = "1.4"
artifacts = ["/app"]

[task]
name = {quote(f"yamaa/{task.name}")}
description = {quote(task.case.readme.title)}

[metadata]
benchmark = {quote(task.case.name)}
standard = {quote(task.case.metadata.standard)}
domain = {quote(task.case.metadata.domain)}
language = {quote(task.language)}
tier = {quote(task.tier)}

[agent]
timeout_sec = 1800
user = "agent"
network_mode = "{"no-network" if offline else "allowlist"}"

[environment]
cpus = 2
memory_mb = 4096
network_mode = "{"no-network" if offline else "public"}"

[verifier]
timeout_sec = 1200
environment_mode = "separate"

[verifier.environment]
cpus = 2
memory_mb = 4096
network_mode = "no-network"
"""
