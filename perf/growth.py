"""Measure how the CPU time of each command grows when one dimension of a study is ten times as large.

    python perf/growth.py [--dimension NAME]... [--command NAME]... [--scale 1.0]

Commands run in this process after a warm-up, so that import time does not hide the growth. The exit status is 1 if a
command takes more than 12 times as long.
"""

import argparse
import gc
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import yamaa

MAX_RATIO = 12
ROW_COUNT = 20
COMMANDS = {
    "check": "check",
    "run": "run --force",
    "update": "run",
    "lint": "lint",
    "plan": "plan d0.yaml",
    "resolve": "resolve",
    "explain": "explain . {dataset}.X --row 1",
    "mapping": "mapping -o mapping.xlsx",
    "html": "mapping -o mapping.html",
    "history": "mapping -o mapping.md --since HEAD~",
    "review": "review -o site",
    "compare": "compare d0.csv ../old/d0.csv --keys ID",
    "qc": "compare . ../old",
    "diff": "diff ../old",
    "submission": "submission",
    "import": "import submission/define.xml -o ../imported",
}
PREREQUISITES = {"import": "submission"}
FINDING_COMMANDS = ("lint", "compare", "qc", "diff")
"""These exit with 1, because the two versions of a study differ."""
Files = dict[str, object]


def make_spec(name: str, derivations: dict[str, object], **fields: object) -> Files:
    columns = [
        {"name": column, "type": "str" if column == "ID" else "int", "label": column}
        | ({} if derivation is None else {"derivation": derivation})
        for column, derivation in ({"ID": "IN.ID"} | derivations).items()
    ]
    spec = {
        "yamaa": "1.0",
        "type": "spec",
        "model": "ADaM",
        "domain": name.upper(),
        "keys": ["ID"],
        "input": {"IN": {"path": "in.csv", "types": {"X": "int"}}},
        "output": {"path": f"{name}.csv", "columns": [column["name"] for column in columns]},
        "columns": columns,
        "submission": {"label": name, "class": "ADAM OTHER", "structure": "One record per key", "repeating": False},
    }
    return {f"{name}.yaml": spec | fields}


def make_columns(count: int) -> Files:
    return make_spec("d0", {f"C{i}": f"C{i // 2} + 1" if i else "IN.X" for i in range(count)} | {"X": f"C{count - 1}"})


def make_branches(count: int) -> Files:
    return make_spec("d0", {"X": {"case": [{"when": f"IN.X = {i}", "then": i} for i in range(count)]}})


def make_terms(count: int) -> Files:
    terms = [{"value": i, "decode": f"Term {i}"} for i in range(max(count, ROW_COUNT))]
    codelist = {"id": "TERMS", "name": "Terms", "data_type": "integer", "items": terms}
    metadata = {"codelist": "TERMS", "core": "Req", "origins": [{"type": "Derived"}], "method": "A copy"}
    files = make_spec("d0", {"X": "IN.X"})
    files["d0.yaml"]["columns"][-1]["submission"] = metadata  # type: ignore[index]
    return files | {"codelists.yaml": {"yamaa": "1.0", "type": "codelists", "codelists": [codelist]}}


def make_templates(count: int) -> Files:
    rows = [{"id": f"t{i}", "filter": "IN.X > 1", "derivations": {"N": i, "X": f"IN.X + {i}"}} for i in range(count)]
    for row in rows:
        row["derivations"]["ID"] = {"str_template": f"{{IN.ID}}-{row['id']}"}  # type: ignore[index]
    return make_spec("d0", {"ID": None, "N": None, "X": None}, rows=rows)


def make_datasets(count: int, reader_count: int = 10) -> Files:
    """`reader_count` datasets read each one. With ten, chains are as short as in a study."""
    files = make_spec("d0", {"X": "IN.X"})
    for i in range(1, count):
        producer = f"d{(i - 1) // reader_count}"
        files |= make_spec(
            f"d{i}", {"X": "IN.X + 1"}, input={"IN": {"path": f"{producer}.csv", "schema": f"{producer}.yaml"}}
        )
    return files


def make_rows(count: int) -> Files:
    previous = {"row_value": {"source": "X", "offset": -1, "window": {"order_by": ["X"]}}}
    derivations = {"X": "IN.X", "GROUP": "MOD(X, 50)", "PREVIOUS": previous}
    derivations |= {"TOTAL": {"aggregate": {"expr": "SUM(X)", "group_by": ["GROUP"]}}}
    return make_spec("d0", derivations) | {"in.csv": count}


DIMENSIONS: dict[str, tuple[Callable[[int], Files], int]] = {
    "rows": (make_rows, 20_000),
    "columns": (make_columns, 100),
    "branches": (make_branches, 100),
    "terms": (make_terms, 1000),
    "templates": (make_templates, 30),
    "datasets": (make_datasets, 10),
    "chain": (partial(make_datasets, reader_count=1), 10),
}
"""The function that makes a study, and the smaller of the two sizes."""


def write_study(directory: Path, files: Files, *, is_old: bool) -> None:
    """The old version has other data, and another rule for ID."""
    documents = dict(files)
    row_count = int(documents.pop("in.csv", ROW_COUNT))  # type: ignore[call-overload]
    section = {"specs": [name for name in documents if name != "codelists.yaml"], "infer_metadata": True}
    section |= {"standards": [{"name": "ADaMIG", "version": "1.3", "status": "Final"}]}
    section |= {"define": "submission/define.xml", "transport": "xpt"}
    study = dict.fromkeys(["id", "name", "description", "protocol_name"], "S1")
    project = {"yamaa": "1.0", "type": "project", "study": study, "adam": section}
    project |= {"codelists": ["codelists.yaml"]} if "codelists.yaml" in documents else {}
    directory.mkdir(exist_ok=True)
    for name, document in (documents | {"project.yaml": project}).items():
        text = json.dumps(document, indent=1)
        (directory / name).write_text(text.replace('"IN.ID"', '{"str_template": "{IN.ID}"}') if is_old else text)
    values = (f"S{i},{(row_count - 1 - i) if is_old else i}\n" for i in range(row_count))
    (directory / "in.csv").write_text("ID,X\n" + "".join(values))


def write_versions(directory: Path, files: Files) -> None:
    """Write and run the study in `old`, and in `new`, whose git repository has both versions."""
    git = ["git", "-C", str(directory / "new"), "-c", "user.name=perf", "-c", "user.email=perf@example.invalid"]
    write_study(directory / "old", files, is_old=True)
    for is_old in True, False:
        write_study(directory / "new", files, is_old=is_old)
        for arguments in ["init"], ["add", "*.yaml"], ["commit", "--allow-empty", "-m", "Change the rule"]:
            subprocess.run([*git, *arguments], check=True, capture_output=True)
    for version in "old", "new":
        with chdir(directory / version):
            time_command("run")


def time_command(command: str) -> float:
    last_dataset = f"D{len([*Path().glob('d*.yaml')]) - 1}"
    arguments = COMMANDS[command].format(dataset=last_dataset).split()
    gc.collect()
    with redirect_stdout(output := io.StringIO()), redirect_stderr(output):
        start = time.process_time()
        status = yamaa.cli(arguments)
        seconds = time.process_time() - start
    if status > (command in FINDING_COMMANDS):
        sys.exit(f"{COMMANDS[command]} exited with {status}:\n{output.getvalue()[:2000]}")
    return seconds


def time_commands(files: Files, commands: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as directory:
        write_versions(Path(directory), files)
        with chdir(Path(directory, "new")):
            for prerequisite in {PREREQUISITES.get(command) for command in commands} - {None, *commands}:
                time_command(str(prerequisite))
            return [time_command(command) for command in commands]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dimension", action="append", choices=DIMENSIONS)
    parser.add_argument("--command", action="append", choices=COMMANDS)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    arguments = parser.parse_args()
    commands, failure_count = [name for name in COMMANDS if name in (arguments.command or COMMANDS)], 0
    gc.disable()  # A full collection scans the imported modules too, and would fall on a random command.
    for dimension in arguments.dimension or DIMENSIONS:
        make_study, size = DIMENSIONS[dimension]
        size = round(size * arguments.scale)
        _, *times = (time_commands(make_study(count), commands) for count in (2, size, size * 10))
        for command, small, large in zip(commands, *times, strict=True):
            failure_count += (is_slow := large > small * MAX_RATIO)
            figures = f"{size:>5}: {small:6.3f} s {size * 10:>6}: {large:6.3f} s {large / small:5.1f}x"
            print(f"{dimension:10} {command:10} {figures}{'  superlinear' * is_slow}", flush=True)
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
