"""Builds datasets in memory, with the rules of one version and the data of the same or the other version."""

from collections.abc import Callable, Hashable, Mapping
from copy import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec import field

from yamaa.compiler.binder.context import Header
from yamaa.compiler.plan.nodes import Scan
from yamaa.reports.diff.versions import StudyVersion
from yamaa.reports.mapping_spec.plans import hash_plans
from yamaa.runner.inputs import InputProvider, make_scan_options
from yamaa.runner.partition_options import PartitionOptions
from yamaa.system.hashing import hash_file
from yamaa.types import Type


class Build(NamedTuple):
    frame: pl.DataFrame | None
    """The rows as the saved file would hold them. None after an error."""
    errors: list[str]
    fingerprint: Hashable
    """Covers the rules and the data, including those of the datasets that it reads."""


class _RedirectedInputs(InputProvider):
    """Reads each input from the file in `paths`. Runs that read the same content in the same way share one frame."""

    paths: Mapping[str, Path] = field(default_factory=dict)
    frames: dict[Hashable, pl.DataFrame] = field(default_factory=dict)
    get_file_hash: Callable[[Path], str | None] = hash_file

    def read_schema(self, scan: Scan) -> tuple[Header, dict[str, Type]]:
        return super().read_schema(self._redirect_scan(scan))

    def read_input(self, scan: Scan) -> pl.DataFrame:
        if scan.name in self.given:
            return super().read_input(scan)
        scan = self._redirect_scan(scan)
        options = replace(make_scan_options(scan), path=Path(scan.path.name), location=None, projection=None)
        key = self.get_file_hash(scan.path), repr(options), frozenset(scan.projection)
        if key not in self.frames:
            self.frames[key] = super().read_input(scan)
        return self.frames[key]

    def _redirect_scan(self, scan: Scan) -> Scan:
        return scan.replace(path=self.paths.get(scan.name, scan.path))


class _UnrecordedPartitionOptions(PartitionOptions, frozen=True):
    def hash_file(self, path: Path) -> None:
        """These runs are never saved, so no build record needs the hash."""


class StudyBuilder:
    def __init__(self) -> None:
        self.get_file_hash = cache(hash_file)
        self._builds: dict[tuple[str, StudyVersion, StudyVersion], Build] = {}
        self._builds_by_fingerprint: dict[Hashable, Build] = {}
        self._frames: dict[Hashable, pl.DataFrame] = {}

    def build_dataset(self, name: str, rules: StudyVersion, data: StudyVersion) -> Build:
        """Build the dataset and those that it reads, each once.

        A mix of two versions reuses a build with its fingerprint. A version itself always runs, so that a change is
        found even if no fingerprint covers it.
        """
        if (name, rules, data) in self._builds:
            return self._builds[name, rules, data]
        producers, paths = {}, {}
        for input_name, scan in rules.plans[name].inputs.items():
            if scan in rules.producers:
                producers[input_name] = self.build_dataset(rules.producers[scan], rules, data)
                continue
            file = rules.input_files[name, input_name]
            paths[input_name] = (file if scan.declared.rule_table else data.find_counterpart(file) or file).scan.path
        sources = {input_name: self.get_file_hash(path) for input_name, path in paths.items()}
        upstream = {input_name: build.fingerprint for input_name, build in producers.items()}
        fingerprint = _hash_rules(rules, name), frozenset(sources.items()), frozenset(upstream.items())
        if rules is data or not (build := self._builds_by_fingerprint.get(fingerprint)):
            build = Build(*self._run_dataset(name, rules, paths, producers), fingerprint)
        self._builds[name, rules, data] = self._builds_by_fingerprint[fingerprint] = build
        return build

    def _run_dataset(
        self, name: str, version: StudyVersion, paths: Mapping[str, Path], producers: Mapping[str, Build]
    ) -> tuple[pl.DataFrame | None, list[str]]:
        if failed := [input_name for input_name, build in producers.items() if build.frame is None]:
            return None, [f"its input {input_name} could not be built" for input_name in failed]
        tables = {input_name: build.frame for input_name, build in producers.items()}
        inputs = _RedirectedInputs(tables, paths=paths, frames=self._frames, get_file_hash=self.get_file_hash)
        run = replace(version.runners[name], inputs=inputs, partition_options=_UnrecordedPartitionOptions(1)).run()
        if run.errors:
            return None, [*map(version.format_error, run.errors)]
        frame = run.get_saved_rows()
        assert isinstance(frame, pl.DataFrame)
        return frame, []


def _hash_rules(version: StudyVersion, name: str) -> Hashable:
    plan = version.plans[name]
    code = (
        version.label if version.function_code[function].untracked_reason else (function, *sources.items())
        for function in plan.functions
        for sources in [version.get_function_sources(function)]
    )
    targets = (str(function.implementations) for function in plan.functions.values())
    return hash_plans([plan]), *code, *targets
