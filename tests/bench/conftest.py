import shutil
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(scope="session")
def benchmarks():
    return BENCHMARKS


@pytest.fixture
def copy_case(tmp_path):
    """Copy a case with only its Python solution, and replace `old` by `new` in `file`."""

    def copy(name="sdtm-lb-ranges", file=None, old="", new=""):
        directory = tmp_path / "benchmarks" / name
        shutil.copytree(BENCHMARKS / name, directory, ignore=shutil.ignore_patterns("*.R", "*.sas"))
        if file:
            text = (directory / file).read_text()
            assert old in text
            (directory / file).write_text(text.replace(old, new))
        return directory

    return copy
