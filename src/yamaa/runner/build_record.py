"""The build record: what each saved dataset was built from.

Each save appends one JSON line to `.yamaa/NAME.jsonl` beside the output. A line describes the content that its build
wrote, identified by hash, and not whichever file has that name. It is therefore appended before the file is replaced,
and stays true if the process is killed or a concurrent run replaces the file.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, field, structs

from yamaa.system.files import append_line
from yamaa.system.paths import make_relative_path

FORMAT = 1
RECORD_DIRECTORY = ".yamaa"

type FileHashes = dict[Path, str | None]
"""None marks unknown content, which never counts as unchanged."""


class BuildRecord(Struct, kw_only=True):
    """One build. The field names are the JSON keys, and stored paths are relative to the output's directory."""

    dataset: str
    specification: Path
    project: Path | None
    """None unless the dataset depends on the project's functions or codelists."""
    definitions: FileHashes
    inputs: FileHashes
    linked: list[Path]
    """The inputs that another specification builds."""
    given: list[str]
    """The names of the inputs that were in-memory tables."""
    saved: FileHashes
    engine: str
    built: str = ""
    engine_hash: str = ""
    resolved: FileHashes = field(default_factory=dict)
    """The hash of the merged document of the specification, and of each producer that it links to."""
    passed: list[str] = field(default_factory=list)
    """The names of the linked inputs whose producers were part of the same command."""
    modules: list[str] = field(default_factory=list)
    """The Python modules that implement its functions."""
    untracked: str | None = None
    """Why a function's results may depend on something that is not recorded."""
    guards: dict[str, bool] = field(default_factory=dict)
    """For each guard that applied to the data, whether it was allowed."""


def has_build_record(output_path: Path) -> bool:
    """Return whether yamaa has ever saved a dataset at `output_path`."""
    return os.path.isfile(_get_record_path(output_path))  # noqa: PTH113  pathlib raises for a name that is too long


def find_build_record(output_path: Path, output_hash: str | None) -> BuildRecord | None:
    """Return the latest build that wrote content with `output_hash` to `output_path`, if any."""
    try:
        lines = _get_record_path(output_path).read_bytes().splitlines() if output_hash else []
    except OSError:
        return None
    for line in reversed(lines):
        with suppress(ValueError, TypeError, LookupError, AttributeError):  # a truncated line, or another format
            fields = json.loads(line)
            if fields.pop("format") == FORMAT and fields["saved"][output_path.name] == output_hash:
                return BuildRecord(**_map_paths(fields, lambda path: Path(os.path.normpath(output_path.parent / path))))
    return None


def append_build_record(record: BuildRecord, output_path: Path) -> None:
    """Raise `OSError` if the record cannot be written."""
    fields = _map_paths(structs.asdict(record), partial(make_relative_path, start=output_path.parent))
    built = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    record_path = _get_record_path(output_path)
    record_path.parent.mkdir(exist_ok=True)
    append_line(record_path, json.dumps({"format": FORMAT} | fields | {"built": built}).encode())


def _get_record_path(output_path: Path) -> Path:
    return output_path.parent / RECORD_DIRECTORY / f"{output_path.name}.jsonl"


def _map_paths(fields: Mapping[str, Any], convert: Callable[[Any], object]) -> dict[str, Any]:
    """Return the fields of a record with `convert` applied to each path."""
    converted = {name: fields[name] and convert(fields[name]) for name in ("specification", "project")}
    for name in fields.keys() & {"definitions", "inputs", "saved", "resolved"}:
        converted[name] = {convert(path): content_hash for path, content_hash in fields[name].items()}
    return {**fields, **converted, "linked": [*map(convert, fields["linked"])]}
