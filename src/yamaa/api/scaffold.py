"""Creates the files of a new study, without replacing an existing file."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from yamaa.api.package_data import get_package_data_path
from yamaa.api.specification import PathLike, to_absolute_path
from yamaa.compiler.model.json_schema import FILE_MODELS, schema
from yamaa.compiler.syntax.document import parse_document
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path

EXTENSION_ID = "yamaa-py.yamaa"
"""The publisher and the name of the extension in editors/vscode."""

_EXAMPLE_PATTERNS = ("*.yaml", "raw/*.csv", "sdtm/*.yaml", "adam/*.yaml")
_GIT_ATTRIBUTES = """\
# Build records store file hashes, so git must not convert line endings, as it does by default on Windows.
* -text
"""
_AGENT_INSTRUCTIONS = """\
# Working on this study

Each YAML file under `sdtm/` and `adam/` specifies one dataset, and `project.yaml` lists them. Change the
specifications. Never edit the files under `output/` or `raw/`.

After each change, in this directory:

1. `yamaa check --format json` finds errors without reading records. Each has a file, a line and a condition.
2. `yamaa run --format json` rebuilds the stale datasets. Read its warnings too.
3. `yamaa explain adam/adsl.yaml AGEGR1 --row 1 --format json` traces one value to its sources.
4. `yamaa compare output/adam/adsl.csv EXPECTED.csv --format json` compares a result with an expected dataset.

The exit status is 0 on success, 1 on an error or a difference, and 2 on invalid usage.

## The language reference

`yamaa --docs` prints the directory of the reference. Start with `language.md`, and then read `operations.md` and
`rules.md`. `yamaa rules` lists the bundled rules, `yamaa conditions` the error conditions,
and `schema/` has every field.

A string in a derivation is a formula: `ARM` is a column, `DM.ARM` a field of an input, and `"'ARM'"` text.
"""


def init(folder: PathLike) -> list[str]:
    """Write a small working study, set up for editors, git and AI agents. No file is replaced."""
    examples = get_package_data_path("examples")
    files = {f"schema/{type}.json": schema(type) + "\n" for type in FILE_MODELS}
    for path in sorted(path for pattern in _EXAMPLE_PATTERNS for path in examples.glob(pattern)):
        name, text = path.relative_to(examples), path.read_text(encoding="utf-8")
        files[name.as_posix()] = _make_schema_comment(name, text) + text if name.suffix == ".yaml" else text
    settings = {"yaml.schemas": {"./schema/spec.json": ["sdtm/*.yaml", "adam/*.yaml", "send/*.yaml"]}}
    files[".vscode/settings.json"] = json.dumps(settings, indent=2) + "\n"
    directory = to_absolute_path(folder)
    recommendations = json.dumps({"recommendations": [EXTENSION_ID]}, indent=2) + "\n"
    optional = {".gitattributes": _GIT_ATTRIBUTES, ".vscode/extensions.json": recommendations}
    optional["AGENTS.md"] = _AGENT_INSTRUCTIONS
    files |= {name: text for name, text in optional.items() if not os.path.lexists(directory / name)}
    return create_files(directory, files)


def create_files(directory: Path, texts: Mapping[str, str]) -> list[str]:
    """Create all of the files or none, and return their paths. Raises if one exists."""
    files = {directory / name: text for name, text in texts.items()}
    if existing := [format_path(path) for path in files if os.path.lexists(path)]:
        raise Error(
            Diagnostic(
                Condition.ARTIFACT_PATH_COLLISION, f"{existing[0]} exists already", hint="Choose a new directory."
            )
        )
    try:
        with ExitStack() as rollback:
            for path, text in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    rollback.callback(path.unlink, missing_ok=True)
                    file.write(text.encode())
            rollback.pop_all()
    except OSError as error:
        message = f"{format_path(Path(error.filename or path))} could not be created: {error.strerror}"
        hint = "Check the directory's permissions and free space. No file was left behind."
        raise Error(Diagnostic(Condition.PUBLICATION_FAILED, message, None, hint, "output")) from None
    return [*map(str, files)]


def _make_schema_comment(name: Path, text: str) -> str:
    type = parse_document(text, name).fields["type"].text
    return f"# yaml-language-server: $schema={'../' * (len(name.parts) - 1)}schema/{type}.json\n"
