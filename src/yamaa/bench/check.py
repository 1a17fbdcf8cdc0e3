"""Validates benchmarks: their layout, the engine's result, their prompts and their solutions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from yamaa.bench.answers import Grading, build_case, validate_engine_result, write_answer_key
from yamaa.bench.case import Case, find_cases
from yamaa.bench.grade import grade_script
from yamaa.bench.languages import LANGUAGES
from yamaa.bench.prompts import validate_prompts
from yamaa.bench.sandbox import Sandbox, choose_isolation
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.diagnostics import Error, format_count

Status = Literal["passed", "failed", "not run"]
_NAME = re.compile(r"(sdtm|adam|schema|negative)(-[a-z0-9]+)+")


class CheckOutcome(NamedTuple):
    """One check of one case: `folder`, `engine`, `prompts`, or a solution's language."""

    case: str
    check: str
    status: Status
    details: list[str]


@dataclass(frozen=True, repr=False)
class CheckReport:
    outcomes: list[CheckOutcome]

    @property
    def status(self) -> str:
        return "failed" if any(each.status == "failed" for each in self.outcomes) else "succeeded"

    @property
    def summary(self) -> str:
        counts = Counter(each.status for each in self.outcomes)
        cases = format_count(len({each.case for each in self.outcomes}), "case")
        return f"{cases}: {counts['passed']} checks passed, {counts['failed']} failed, {counts['not run']} not run"

    def __repr__(self) -> str:
        cases = dict.fromkeys(each.case for each in self.outcomes)
        return "\n".join(
            [*(format_case_outcomes([o for o in self.outcomes if o.case == case]) for case in cases), self.summary]
        )


def format_case_outcomes(outcomes: Sequence[CheckOutcome]) -> str:
    lines = [f"{outcomes[0].case}: {', '.join(f'{each.check} {each.status}' for each in outcomes)}"]
    lines += [f"    {each.check}: {detail}".replace("\n", "\n      ") for each in outcomes for detail in each.details]
    return "\n".join(lines)


def check(
    folder: str | Path,
    *,
    trusted: bool = False,
    require: Sequence[str] = (),
    seed: int = 0,
    progress: Callable[[list[CheckOutcome]], object] | None = None,
) -> CheckReport:
    """Check the case or cases in `folder`. A solution that cannot be run fails if its language is in `require`."""
    outcomes: list[CheckOutcome] = []
    for case in find_cases(folder):
        case_outcomes = [
            _run_check(case, "folder", _validate_layout(case)),
            _run_check(case, "engine", _validate_engine(case)),
        ]
        if case.needs_prompts:
            case_outcomes.append(_run_check(case, "prompts", validate_prompts(case)))
        with TemporaryDirectory() as key_directory:
            for name in case.solutions:
                if (
                    skip_reason := "the engine check failed"
                    if case_outcomes[1].details
                    else _get_skip_reason(name, trusted)
                ):
                    case_outcomes.append(
                        CheckOutcome(case.name, name, "failed" if name in require else "not run", [skip_reason])
                    )
                else:
                    case_outcomes.append(
                        _run_check(case, name, _validate_solution(case, name, Path(key_directory), trusted, seed))
                    )
        if progress:
            progress(case_outcomes)
        outcomes += case_outcomes
    return CheckReport(outcomes)


def _run_check(case: Case, check: str, messages: Iterable[str]) -> CheckOutcome:
    details: list[str] = []
    try:
        details.extend(messages)
    except Error as error:
        details += map(str, error.errors)
    return CheckOutcome(case.name, check, "failed" if details else "passed", details)


def _validate_layout(case: Case) -> Iterator[str]:
    if not _NAME.fullmatch(case.name):
        yield "the name must be sdtm, adam, schema or negative, followed by lower-case words, all joined by hyphens"
    elif not case.name.startswith("schema-") and case.name.startswith("negative-") != case.is_negative:
        yield "expected/error.yaml must exist if and only if the name starts with negative"
    readme = case.readme
    parts = {"a title": readme.title, "Goal:": readme.goal, "Input:": readme.input, "Variables:": readme.variables}
    yield from (f"README.md lacks {part}" for part, text in parts.items() if not text)
    if len(readme.notes) > 1:
        yield "README.md has more than one Note:"
    if bool(readme.fix) != case.is_negative:
        yield "README.md must end with `## How to fix` if and only if the case is negative"
    if not (case.is_negative or case.inputs):
        yield "input/ contains no file"
    if case.needs_prompts and "python" not in case.solutions:
        yield "solutions/result.py is missing"
    metadata = case.metadata
    if not case.is_negative:
        spec = SpecLoader().load_spec(case.specs[-1]).spec
        if spec.model not in (None, metadata.standard) and metadata.standard not in ("CDISC", "TEST"):
            yield f"the standard is {metadata.standard}, but the specification's model is {spec.model}"
        if len(case.specs) == 1 and spec.domain != metadata.domain:
            yield f"the domain is {metadata.domain}, but the specification builds {spec.domain}"


def _validate_engine(case: Case) -> Iterator[str]:
    with build_case(case) as result:
        yield from validate_engine_result(case, result)


def _get_skip_reason(name: str, trusted: bool) -> str | None:
    if not LANGUAGES[name].interpreter:
        return f"{LANGUAGES[name].command} is not on PATH"
    try:
        choose_isolation(trusted)
    except Error as error:
        return f"{error.errors[0].message}. {error.errors[0].hint}"
    return None


def _validate_solution(case: Case, name: str, key_directory: Path, trusted: bool, seed: int) -> Iterator[str]:
    """Grade a solution like a submission, which also shows that the perturbed inputs are solvable."""
    if not any(key_directory.iterdir()):
        write_answer_key(case, key_directory, Grading(strict_order=True, seed=seed))
    sandbox = Sandbox(choose_isolation(trusted), hidden=[case.directory, key_directory])
    grade = grade_script(key_directory, case.solutions[name].read_bytes(), LANGUAGES[name], sandbox)
    if not grade.reward:
        yield repr(grade)
