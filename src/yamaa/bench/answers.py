"""Runs the engine on a case and generates the answer key for grading."""

import os
import random
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from yamaa import formats
from yamaa.api.project import project
from yamaa.api.specification import to_absolute_path
from yamaa.bench.case import Case, ExpectedError
from yamaa.bench.grade import ORIGINAL_ROUND, Contract, Grade, OutputSchema, grade_directory, grade_files, grade_script
from yamaa.bench.languages import LANGUAGES
from yamaa.bench.perturbation import PERTURBATIONS, Tables, read_tables
from yamaa.bench.sandbox import Sandbox, choose_isolation
from yamaa.compiler.loader.spec_loader import SpecLoader
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path
from yamaa.kernels.dtypes import get_language_type
from yamaa.qc.compare import compare
from yamaa.qc.compare.comparer import OTHER_COLUMNS, Tolerance, normalize_tolerance, validate_column_names

_MAX_ATTEMPTS = 5
_COPY_ENTRY_PATH = re.compile(r"^columns\[[0-9]+\]\.copy\.columns\[[0-9]+\]$")
"""The path of a copied column by its index. An issue may give the same column by its name."""


class BuildResult(NamedTuple):
    """The engine's outputs for a case, each with its file, or the errors if the run failed."""

    directory: Path
    outputs: list[tuple[OutputSchema, Path]]
    issues: list[Diagnostic]
    submission_files: list[Path]

    @property
    def failure(self) -> str | None:
        return f"the engine failed: {self.issues[0]}".replace(f"{self.directory}{os.sep}", "") if self.issues else None


@dataclass(frozen=True)
class Grading:
    """The grading tolerances, and the seed of the perturbed inputs."""

    absolute: Tolerance | None = None
    relative: Tolerance | None = None
    strict_order: bool = False
    seed: int = 0

    @property
    def tolerances(self) -> tuple[dict[str, float], dict[str, float]]:
        """The absolute and the relative tolerances, by column."""
        absolute, relative = (
            dict(normalize_tolerance({} if each is None else each)) for each in (self.absolute, self.relative)
        )
        return absolute, relative

    def validate_columns(self, cases: list[Case]) -> None:
        """Raise `Error` if a tolerance names a column that no case in `cases` outputs."""
        if column_names := sorted({name for each in self.tolerances for name in each} - {OTHER_COLUMNS}):
            columns = {
                name: None
                for case in cases
                for path in case.specs
                for name in SpecLoader().load_spec(path).output_columns
            }
            if issues := validate_column_names(
                column_names, [*columns], cases[0].name if len(cases) == 1 else "any case"
            ):
                raise Error(*issues)


@contextmanager
def build_case(case: Case, tables: Tables | None = None) -> Iterator[BuildResult]:
    """Run a temporary copy of `case`, with its input files replaced by `tables`."""
    with TemporaryDirectory() as temporary:
        directory = Path(temporary, case.name)
        _copy_files(case.directory, [path for path in case.directory.rglob("*") if path.is_file()], directory)
        for path, frame in (tables or {}).items():
            formats.write_table(formats.OutputDataset(path.stem, frame), directory / "input" / path)
        outputs: list[tuple[OutputSchema, Path]] = []
        issues: list[Diagnostic] = []
        for entry in case.entries:
            run = entry.load_spec(directory).run()
            if run.frame is None or run.plan is None:
                issues = run.errors
                break
            file = run.plan.loaded.output_path
            file = Path(
                run.save_dataset(file if to_absolute_path(file).is_relative_to(directory) else directory / file.name)
            )
            types = {name: str(get_language_type(dtype)) for name, dtype in run.frame.schema.items()}
            outputs.append((OutputSchema(file.name, list(map(str, run.plan.keys)), types), file))
        submission_files: list[Path] = []
        if (define := case.metadata.define) and not issues:
            try:
                submission = project(directory / define.environment).submission(define.standard, created=define.created)
                submission_files += map(Path, submission.save())
            except Error as error:
                issues = error.errors
        yield BuildResult(directory, outputs, issues, submission_files)


def validate_engine_result(case: Case, result: BuildResult) -> Iterator[str]:
    """Yield a message for each difference between `result` and the expected result of `case`."""
    if case.error:
        # The paths in a submission's errors are specific to each engine.
        yield from _validate_expected_error(
            case.error._replace(spec_paths=[]) if case.metadata.define else case.error, result
        )
        return
    submission_files = [file for file in result.submission_files if (case.directory / "expected" / file.name).is_file()]
    for file in submission_files:
        if (case.directory / "expected" / file.name).read_bytes().splitlines() != file.read_bytes().splitlines():
            yield f"{file.name} of the submission differs from the expected file"
    if result.failure:
        yield result.failure
    elif not (submission_files or _select_graded_outputs(case, result)):
        yield f"expected/ contains none of the output files: {', '.join(each.file for each, _ in result.outputs)}"
    for output, file in _select_graded_outputs(case, result):
        expected, actual = output.read(case.directory / "expected"), output.read(file.parent)
        if not (comparison := compare(expected, actual, keys=output.keys)):
            yield f"{output.file}, expected (A) against built (B):\n{comparison.to_text(5).partition(chr(10) * 2)[2]}"
        elif expected.columns != actual.columns or not compare(expected, actual):
            yield f"{output.file} has the expected cells, but its rows or columns are in another order"


def write_answer_key(case: Case, key_directory: Path, grading: Grading, perturb: bool = True) -> Contract:
    """Write the inputs and expected outputs to `key_directory`, with perturbed rounds if `perturb` is set."""
    if case.is_negative:
        raise Error(Diagnostic(Condition.NOT_GRADABLE, f"{case.name} expects an error, so it has no output to grade"))
    with build_case(case) as result:
        if mismatch := next(validate_engine_result(case, result), None):
            hint = "Correct the case until `yamaa bench check` passes."
            raise Error(Diagnostic(Condition.BENCHMARK_INVALID, mismatch, SourceLocation(case.directory), hint))
        outputs = [output for output, _ in _select_graded_outputs(case, result)]
    _write_round(
        case,
        case.directory,
        [case.directory / "expected" / each.file for each in outputs],
        key_directory / ORIGINAL_ROUND,
    )
    perturbed_rounds = [
        name
        for name in PERTURBATIONS
        if perturb and _write_perturbed_round(case, outputs, key_directory / name, grading.seed)
    ]
    contract = Contract(case.name, outputs, perturbed_rounds, *grading.tolerances, grading.strict_order)
    contract.write(key_directory)
    return contract


def grade(
    case: str | Path,
    submission: str | Path,
    grading: Grading | None = None,
    *,
    trusted: bool = False,
    seconds: float = 300,
    megabytes: int = 4096,
) -> Grade:
    """Grade an output file, a directory of outputs, or a Python, R or SAS script against the benchmark `case`."""
    benchmark, submission, grading = Case.from_directory(case), Path(submission), grading or Grading()
    grading.validate_columns([benchmark])
    if not submission.exists():
        raise Error(Diagnostic(Condition.RESOURCE_PATH_MISSING, f"{format_path(submission)} does not exist"))
    language = {each.script.lower(): each for each in LANGUAGES.values()}.get(f"result{submission.suffix.lower()}")
    if language and not language.interpreter:
        hint = "Install the interpreter, or grade the output file."
        raise Error(Diagnostic(Condition.INTERPRETER_MISSING, f"{language.command} is not on PATH", None, hint))
    with TemporaryDirectory() as temporary:
        key_directory = Path(temporary)
        contract = write_answer_key(benchmark, key_directory, grading, perturb=bool(language))
        if language and submission.is_file():
            sandbox = Sandbox(choose_isolation(trusted), seconds, megabytes, [benchmark.directory, key_directory])
            return grade_script(key_directory, submission.read_bytes(), language, sandbox)
        if submission.is_dir():
            return grade_directory(key_directory, submission.resolve())
        if len(names := [output.file for output in contract.outputs]) > 1:
            message = f"{contract.benchmark} has multiple outputs: {', '.join(names)}"
            raise Error(
                Diagnostic(
                    Condition.NOT_GRADABLE, message, None, "Pass the directory that contains them as the submission."
                )
            )
        formats.get_format_name(submission)  # Raises for an unknown format.
        return grade_files(key_directory, {names[0]: submission.parent.resolve() / submission.name})


def _select_graded_outputs(case: Case, result: BuildResult) -> list[tuple[OutputSchema, Path]]:
    return [(output, file) for output, file in result.outputs if (case.directory / "expected" / output.file).is_file()]


def _validate_expected_error(expected: ExpectedError, result: BuildResult) -> Iterator[str]:
    condition = expected.condition
    expected_paths = [f"{path}." for path in expected.spec_paths]
    expected_paths += ["columns." for path in expected.spec_paths if _COPY_ENTRY_PATH.match(path)]
    matching = [issue for issue in result.issues if issue.condition == condition]
    actual_paths = [f"{issue.location.path}." for issue in matching if issue.location and issue.location.path]
    if not matching:
        yield f"{condition} is expected, but {result.failure or 'the engine succeeded'}"
    elif (
        expected_paths
        and actual_paths
        and not any(a.startswith(b) or b.startswith(a) for a in expected_paths for b in actual_paths)
    ):
        yield f"{condition} is expected at {expected_paths[0][:-1]}, but was raised at {actual_paths[0][:-1]}"


def _write_perturbed_round(case: Case, outputs: list[OutputSchema], round_directory: Path, seed: int) -> bool:
    """Write a round that the engine accepts and whose output differs from the original. Return True on success."""
    try:
        original = read_tables(case.directory / "input", _list_fixed_width_files(case))
    except Error:  # For example, a file that is readable only with the encoding in the specification.
        return False
    rng = random.Random(f"{seed} {case.name} {round_directory.name}")
    for _ in range(_MAX_ATTEMPTS):
        tables = PERTURBATIONS[round_directory.name](original, rng)
        with build_case(
            case, {path: frame for path, frame in tables.items() if not frame.equals(original[path])}
        ) as result:
            files = {output.file: file for output, file in _select_graded_outputs(case, result)}
            if not result.issues and not all(
                compare(each.read(case.directory / "expected"), each.read(files[each.file].parent), keys=each.keys)
                for each in outputs
            ):
                _write_round(case, result.directory, files.values(), round_directory)
                return True
    return False


def _list_fixed_width_files(case: Case) -> list[Path]:
    """Return the inputs that have the extension .csv but no delimiters, which rewriting them as CSV would corrupt."""
    return [
        path
        for loaded in map(SpecLoader().load_spec, case.specs)
        for declared, path in zip(loaded.spec.input.values(), loaded.input_paths, strict=True)
        if declared.fixed_width
    ]


def _write_round(case: Case, directory: Path, answers: Iterable[Path], round_directory: Path) -> None:
    data = [
        directory / path.relative_to(case.directory) for path in case.inputs if path.suffix not in (".yaml", ".yml")
    ]
    _copy_files(directory / "input", data, round_directory / "input")
    for file in answers:
        _copy_files(file.parent, [file], round_directory / "expected")


def _copy_files(root: Path, files: list[Path], target: Path) -> None:
    """Copy `files` from `root` to `target` without their permissions, because the case may be read-only."""
    target.mkdir(parents=True, exist_ok=True)
    for file in files:
        copy = target / file.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
