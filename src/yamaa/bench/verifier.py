"""The verifier of a Harbor task: python -m yamaa.bench.verifier LANGUAGE KEY APP LOGS.

It runs as root in a separate container, and deletes the content of APP. If it crashes, no reward is written.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import replace
from pathlib import Path

from yamaa import formats
from yamaa.bench.grade import Grade, grade_directory, grade_script
from yamaa.bench.languages import LANGUAGES, Language
from yamaa.bench.sandbox import Sandbox


def verify_submission(language: Language, key_directory: Path, app_directory: Path) -> Grade:
    """Grade the agent's output files, then rerun its script in the emptied `app_directory` and grade that too."""

    @contextmanager
    def empty_app_directory() -> Iterator[str]:
        for path in app_directory.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        yield str(app_directory)

    submitted, script = grade_directory(key_directory, app_directory / "output"), app_directory / language.script
    if script.is_symlink() or not script.is_file():
        return replace(submitted, faults=(*submitted.faults, f"{script} is not a file"), reproduced=False)
    rerun = grade_script(key_directory, script.read_bytes(), language, Sandbox("user"), empty_app_directory)
    faults = (*submitted.faults, *(f"run again, {message}" for message in rerun.faults))
    return replace(
        rerun,
        faults=faults,
        cells=submitted.cells,
        rows=submitted.rows,
        difference_rows=submitted.difference_rows or rerun.difference_rows,
    )


def main(language: str, key_directory: str, app_directory: str, log_directory: str) -> None:
    Path(key_directory).chmod(0o700)
    Path(log_directory).chmod(0o755)  # Harbor makes it world-writable, so the script could forge a reward.
    grade = verify_submission(LANGUAGES[language], Path(key_directory), Path(app_directory))
    print(grade)
    formats.write_table(
        formats.OutputDataset("differences", grade.differences.to_polars()), Path(log_directory, "differences.csv")
    )
    Path(log_directory, "grade.json").write_text(json.dumps(grade.to_dict(), indent=2), encoding="utf-8")
    Path(log_directory, "reward.json").write_text(json.dumps(grade.scores), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
