"""Damaged specifications: every request succeeds, and the diagnostics are those of `yamaa check`."""

import os
import random
import shutil
from pathlib import Path

import pytest
from lsp_client import RequestError, to_position

import yamaa

ROOT = Path(__file__).parents[2]
SPECS = sorted([*ROOT.glob("examples/*/[adl]*.yaml"), *ROOT.glob("benchmarks/*/spec.yaml")])
SAMPLE_SIZE = int(os.environ.get("YAMAA_LSP_SAMPLES", "1"))
"""The number of damaged versions of each specification. By default, only a few small ones are tested."""
SPECS = SPECS if "YAMAA_LSP_SAMPLES" in os.environ else [spec for spec in SPECS[::7] if "pharmaverse" not in spec.parts]
REQUEST_FAILED = -32803


def damage_text(text, generator):
    """Return a truncation or a single-character edit of `text`, and the offset of the damage."""
    offset, character = generator.randrange(len(text)), generator.choice(" \n\t:-,.[]{}()'\"#&*|$xX0é😀")
    head, tail = text[:offset], text[offset:]
    return generator.choice([head, head + tail[1:], head + character + tail, head + character + tail[1:]]), offset


def list_check_results(path):
    """Return the errors and warnings of `yamaa check` in `path`, and separately those of `yamaa lint`."""
    check = yamaa.spec(path).check()
    return [
        {
            (str(each.condition), max(each.location.line, 1), each.message)
            for each in diagnostics
            if each.location.file == path
        }
        for diagnostics in ([*check.errors, *check.planning_warnings], list_lint_warnings(path))
    ]


def list_lint_warnings(path):
    return [each for each in yamaa.lint(path).diagnostics if each.severity == "warning"]


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_damaged_specification(spec, tmp_path, start_editor, caplog):
    source = spec.parents[1] if spec.parent.name in ("sdtm", "adam") else spec.parent
    shutil.copytree(
        source,
        root := tmp_path / "study",
        ignore=shutil.ignore_patterns("output", "expected", "pharmaverse", "solutions"),
    )
    name, original = spec.relative_to(source).as_posix(), spec.read_text(encoding="utf-8")
    editor, generator = start_editor(root), random.Random(f"{source.name}/{name}")
    editor.set_text(name)
    for _ in range(SAMPLE_SIZE):
        text, offset = damage_text(original, generator)
        (root / name).write_text(text, encoding="utf-8", newline="")
        editor.set_text(name, text)
        expected = set.union(*list_check_results(root / name))

        def is_expected(diagnostics, expected=expected):
            actual = {(each["code"], each["range"]["start"]["line"] + 1, each["message"]) for each in diagnostics}
            return {(code, line, message.split("\n")[0]) for code, line, message in actual} == expected

        assert is_expected(editor.wait_for_diagnostics(name)), (text, expected, editor.published)
        position = to_position(text, generator.choice([offset, generator.randrange(len(text) + 1)]))
        for method in ("completion", "hover", "definition", "prepareRename", "codeAction"):
            editor.request_at(method, name, position)
        editor.request_at("references", name, position, context={"includeDeclaration": True})
        editor.request("textDocument/documentSymbol", {"textDocument": {"uri": editor.get_uri(name)}})
        try:
            editor.request_at("rename", name, position, newName="RENAMED")
        except RequestError as error:
            assert error.args[1] == REQUEST_FAILED, error.args
    assert [record.exc_text for record in caplog.records if record.name.startswith("yamaa")] == []
