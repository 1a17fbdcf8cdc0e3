from pathlib import Path
from types import SimpleNamespace

import pytest

import yamaa
from yamaa.compiler.syntax.document import read_document


@pytest.fixture
def imported(tmp_path):
    """Import a file into the directory `study`. Return the result with accessors for the generated files."""

    def import_file(source, **options):
        directory = tmp_path / "study"
        result = yamaa.import_metadata(source, directory, **options)

        def read(name):
            return read_document(directory / name).to_plain()

        return SimpleNamespace(
            directory=directory,
            result=result,
            warnings=" | ".join(diagnostic.message for diagnostic in result.warning_diagnostics),
            read=read,
            columns=lambda name: {column["name"]: column for column in read(name)["columns"]},
            check=yamaa.project(directory / "project.yaml").check,
        )

    return import_file


@pytest.fixture
def edited(tmp_path):
    """Return a function that writes a copy of the sample define.xml with replacements."""

    def edit(*replacements, encoding="utf-8"):
        text = Path(__file__).with_name("define.xml").read_text(encoding="utf-8")
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "define.xml").write_text(text, encoding=encoding)
        return tmp_path / "define.xml"

    return edit
