"""Grades output files or a script against an answer key.

An answer key is a directory with contract.json and, for each round of inputs, a subdirectory with input/ and expected/.
Grading does not need the engine, so the Harbor verifier runs this same module.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import replace
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from yamaa import formats
from yamaa.bench.languages import Language
from yamaa.bench.sandbox import Sandbox
from yamaa.diagnostics import Error, format_count
from yamaa.qc.compare import compare
from yamaa.qc.compare.comparer import OTHER_COLUMNS
from yamaa.qc.compare.rendering import format_compared_cell, format_table_lines
from yamaa.qc.compare.report import Comparison
from yamaa.table import Table
from yamaa.types import Type

ORIGINAL_ROUND = "original"
DEFAULT_RELATIVE_TOLERANCE = 1e-9
MISSING_TOKENS = ("NA", "NaN", "nan", ".", "NULL", "None")
"""Treated as missing only where the expected cell is missing, since NA is also a controlled term."""
_MAX_DIFFERENCES = 200
_DIFFERENCE_SCHEMA = dict.fromkeys(["inputs", "file", "key", "column", "expected", "actual"], Type.STR)


@dataclass(frozen=True)
class OutputSchema:
    """An expected output file. `types` lists its columns in order."""

    file: str
    keys: list[str]
    types: dict[str, str]

    def read(self, directory: Path) -> pl.DataFrame:
        types = {name: Type.from_name(type) for name, type in self.types.items()}
        return formats.read_table(formats.ScanOptions(directory / self.file, types=types))


@dataclass(frozen=True)
class Contract:
    """The outputs to grade and their tolerances. The field names are the keys of contract.json."""

    benchmark: str
    outputs: list[OutputSchema]
    altered: list[str] = field(default_factory=list)
    """The names of the perturbed rounds."""
    absolute: dict[str, float] = field(default_factory=dict)
    relative: dict[str, float] = field(default_factory=dict)
    strict_order: bool = False

    @classmethod
    def read(cls, key_directory: Path) -> Contract:
        document = json.loads((key_directory / "contract.json").read_text(encoding="utf-8"))
        return cls(**document | {"outputs": [OutputSchema(**output) for output in document["outputs"]]})

    def write(self, key_directory: Path) -> None:
        (key_directory / "contract.json").write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Ratio:
    correct: int = 0
    total: int = 0

    def __add__(self, other: Ratio) -> Ratio:
        return Ratio(self.correct + other.correct, self.total + other.total)


@dataclass(frozen=True, repr=False)
class Grade:
    """The reward is 1 if `faults` is empty. The accuracies are measured on the original inputs."""

    faults: tuple[str, ...] = ()
    cells: Ratio = Ratio()
    rows: Ratio = Ratio()
    difference_rows: tuple[dict[str, Any], ...] = ()
    reproduced: bool | None = None
    """Whether the script produced the expected files, or None if no script ran."""
    perturbed: Ratio = Ratio()

    @property
    def reward(self) -> int:
        return int(not self.faults)

    @property
    def row_accuracy(self) -> float:
        return self.rows.correct / self.rows.total if self.rows.total else self.reward

    @property
    def cell_accuracy(self) -> float:
        return self.cells.correct / self.cells.total if self.cells.total else self.row_accuracy

    @property
    def differences(self) -> Table:
        return Table.from_rows(list(self.difference_rows[:_MAX_DIFFERENCES]), _DIFFERENCE_SCHEMA)

    @property
    def scores(self) -> dict[str, float]:
        scores = {"reward": self.reward, "cell_accuracy": self.cell_accuracy, "row_accuracy": self.row_accuracy}
        if self.reproduced is None:
            return scores
        held_out = {"held_out_checked": self.perturbed.total, "held_out_passed": self.perturbed.correct}
        return scores | {"reproduced": int(self.reproduced)} | held_out

    def to_dict(self) -> dict[str, object]:
        return {**self.scores, "faults": list(self.faults), "differences": self.differences.to_pylist()}

    def __repr__(self) -> str:
        lines = [f"reward {self.reward}, cell accuracy {self.cell_accuracy:.1%}, row accuracy {self.row_accuracy:.1%}"]
        if self.reproduced and self.perturbed.total:
            set_count = format_count(self.perturbed.total, "set")
            lines.append(f"correct on {self.perturbed.correct} of {set_count} of perturbed inputs")
        elif self.reproduced:
            lines.append("these inputs could not be perturbed, so a hard-coded answer would pass")
        rows = [list(map(format_compared_cell, row.values())) for row in self.differences.to_pylist()]
        return "\n".join(
            [*lines, *self.faults, *(["", *format_table_lines([list(_DIFFERENCE_SCHEMA), *rows])] if rows else [])]
        )


def grade_files(key_directory: Path, submitted: Mapping[str, Path], round_name: str = ORIGINAL_ROUND) -> Grade:
    """Grade the files in `submitted`, which maps the name of each output to a path."""
    contract, total = Contract.read(key_directory), Grade()
    for output in contract.outputs:
        file_grade = _grade_file(
            contract, output, output.read(key_directory / round_name / "expected"), submitted[output.file]
        )
        faults = tuple(f"{output.file}: {message}" for message in file_grade.faults)
        difference_rows = tuple({"inputs": round_name, "file": output.file} | row for row in file_grade.difference_rows)
        total = Grade(
            total.faults + faults,
            total.cells + file_grade.cells,
            total.rows + file_grade.rows,
            total.difference_rows + difference_rows,
        )
    return total


def grade_directory(key_directory: Path, directory: Path, round_name: str = ORIGINAL_ROUND) -> Grade:
    return grade_files(
        key_directory,
        {output.file: directory / output.file for output in Contract.read(key_directory).outputs},
        round_name,
    )


def grade_script(
    key_directory: Path,
    script: bytes,
    language: Language,
    sandbox: Sandbox,
    make_app_directory: Callable[[], AbstractContextManager[str]] = TemporaryDirectory,
) -> Grade:
    """Run `script` on the original inputs and, if it passes, on each round of perturbed inputs."""

    def grade_round(round_name: str) -> Grade:
        with make_app_directory() as app:
            failure = sandbox.run(script, language, key_directory / round_name / "input", Path(app))
            grade = grade_directory(key_directory, Path(app, "output"), round_name)
        faults = (failure, *grade.faults) if failure else grade.faults
        return replace(
            grade, faults=tuple(f"with {round_name}: " * (round_name != ORIGINAL_ROUND) + message for message in faults)
        )

    grade = grade_round(ORIGINAL_ROUND)
    perturbed_grades = [grade_round(round_name) for round_name in Contract.read(key_directory).altered if grade.reward]
    return replace(
        grade,
        faults=grade.faults + tuple(message for other in perturbed_grades for message in other.faults),
        difference_rows=grade.difference_rows
        + tuple(row for other in perturbed_grades for row in other.difference_rows),
        reproduced=bool(grade.reward),
        perturbed=Ratio(sum(other.reward for other in perturbed_grades), len(perturbed_grades)),
    )


def _grade_file(contract: Contract, output: OutputSchema, expected: pl.DataFrame, path: Path) -> Grade:
    value_columns = [name for name in expected.columns if name not in output.keys]
    zero_grade = Grade((), Ratio(0, len(expected) * len(value_columns)), Ratio(0, len(expected)))
    if path.is_symlink() or path.parent.is_symlink():  # A link could point to the expected file.
        return replace(zero_grade, faults=("is a link, not a file",))
    if not path.is_file():
        return replace(zero_grade, faults=("was not written",))
    try:
        actual = _mark_non_iso_dates(formats.read_table(formats.ScanOptions(path)), expected.schema)
    except Error as error:
        return replace(zero_grade, faults=tuple(issue.message.replace(f"{path} ", "") for issue in error.errors))
    if missing_keys := [name for name in output.keys if name not in actual.columns]:
        return replace(zero_grade, faults=(f"lacks the key {', '.join(missing_keys)}",))

    def resolve_tolerances(tolerances: Mapping[str, float], default: float) -> dict[str, float]:
        fallback = tolerances.get(OTHER_COLUMNS)
        by_type = {
            name: default * (type == "float") if fallback is None else fallback for name, type in output.types.items()
        }
        return {name: tolerances.get(name, by_type[name]) for name in value_columns}

    absolute, relative = (
        resolve_tolerances(contract.absolute, 0),
        resolve_tolerances(contract.relative, DEFAULT_RELATIVE_TOLERANCE),
    )
    result = compare(expected, actual, keys=output.keys, absolute=absolute, relative=relative, missing=MISSING_TOKENS)
    faults = list(_describe_mismatches(result))
    if contract.strict_order and actual.columns != expected.columns and {*actual.columns} == {*expected.columns}:
        faults.append(f"does not have its columns in the order {', '.join(expected.columns)}")
    row_count = len(expected) + len(result.b.only_rows)
    submitted_columns = [name for name in value_columns if name in actual.columns]
    correct_cells = sum(result.paired_rows - result.cells.get(name, 0) for name in submitted_columns)
    correct_rows = 0 if result.a.only_columns else result.paired_rows - result.differing_rows
    difference_rows = tuple(_list_differences(result))
    return Grade(
        tuple(faults),
        Ratio(correct_cells, row_count * len(value_columns)),
        Ratio(correct_rows, row_count),
        difference_rows,
    )


def _mark_non_iso_dates(actual: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Append a marker to date text that is not ISO 8601, because `compare` would accept 04MAR2024."""
    for name, dtype in schema.items():
        if dtype in (pl.Date, pl.Datetime) and actual.schema.get(name) == pl.String:
            text = actual[name]
            is_iso = text.str.contains(r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}") | text.is_in([*MISSING_TOKENS, "NaT"])
            actual = actual.with_columns(text.zip_with(is_iso, text + " (not ISO 8601)").replace("NaT", None))
    return actual


def _describe_mismatches(result: Comparison) -> Iterator[str]:
    for verb, side in ("lacks", result.a), ("adds", result.b):
        if side.only_columns:
            names = ", ".join(map(format_compared_cell, side.only_columns))
            yield f"{verb} {format_count(len(side.only_columns), 'column')}: {names}"
        if len(side.only_rows):
            yield f"{verb} {format_count(len(side.only_rows), 'row')}"
    if len(result.b.repeated_rows):
        yield f"has a repeated key in {format_count(len(result.b.repeated_rows), 'row')}"
    if result.cells:
        yield f"has {format_count(sum(result.cells.values()), 'wrong cell')}, in {', '.join(result.cells)}"


def _list_differences(result: Comparison) -> Iterator[dict[str, Any]]:
    def label_rows(frame: pl.DataFrame) -> Iterator[tuple[str, Sequence[Any]]]:
        for row in frame.head(_MAX_DIFFERENCES).iter_rows():
            pairs = zip(result.keys, row, strict=False)
            yield ", ".join(f"{name}={format_compared_cell(value)}" for name, value in pairs), row

    for side, expected, actual in (result.a, "a row", "no row"), (result.b, "no row", "a row"):
        for label, _ in label_rows(side.only_rows.to_polars()):
            yield {"key": label, "column": None, "expected": expected, "actual": actual}
    for label, row in label_rows(result.first_differences(_MAX_DIFFERENCES)):
        yield {"key": label, "column": row[-3], "expected": row[-2], "actual": row[-1]}
