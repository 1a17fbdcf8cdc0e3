"""A benchmark case: its README, metadata, inputs, expected result, prompts and solutions."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

from yamaa.api.specification import Spec
from yamaa.bench.languages import LANGUAGES
from yamaa.compiler.loader.decode import decode_node
from yamaa.compiler.loader.expand import expand_node
from yamaa.compiler.loader.project_loader import load_project
from yamaa.compiler.syntax.document import read_document
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path

TIERS = ("full", "conventions", "brief")
"""From the most detailed prompt to the least detailed."""
_METADATA_FILE = "benchmark.yaml"


class Review(Node):
    concerns: list[str] = field(default_factory=list)


class Entry(Node):
    specification: str
    environment: str | None = None
    """The project file. By default, a project.yaml that lists the specification."""

    def load_spec(self, directory: Path) -> Spec:
        """Return the specification in the case's `directory`, or in a copy of it."""
        project = load_project(directory / self.environment) if self.environment else None
        return Spec(directory / self.specification, project)


class Define(Node):
    """The arguments of the submission that follows the runs."""

    environment: str
    standard: str
    created: str | None = None


class Harbor(Node):
    opensas_exclusion: str | None = None


class Metadata(Node):
    """The content of benchmark.yaml."""

    lifecycle: Literal["draft", "reviewed", "finalized"]
    standard: Literal["SDTM", "ADaM", "SEND", "CDISC", "TEST"]
    domain: str
    review: Review | None = None
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    define: Define | None = None
    covers: list[str] = field(default_factory=list)
    harbor: Harbor | None = None


class Readme(NamedTuple):
    """The sections of README.md, as Markdown. A missing section is empty."""

    title: str
    goal: str
    input: str
    variables: list[str]
    notes: list[str]
    fix: str


class ExpectedError(NamedTuple):
    """Only the condition and its location are compared, since phases, rules and context differ between engines."""

    condition: str
    spec_paths: list[str]


class Prompt(NamedTuple):
    """The four parts of a prompt. Its tiers differ only in `rules`."""

    opening: str
    columns: str
    rules: str
    paths: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Split `text` into its parts. A column list is a paragraph after the opening that ends in a list of names."""
        opening, *rest = re.split(r"\n\s*\n", text.strip())
        paths = rest.pop() if rest else ""
        list_count = next((n for n, paragraph in enumerate(rest) if not _parse_column_list(paragraph)), len(rest))
        return cls(opening, "\n\n".join(rest[:list_count]), "\n\n".join(rest[list_count:]), paths)

    @property
    def column_lists(self) -> list[list[str]]:
        return [_parse_column_list(paragraph) for paragraph in self.columns.split("\n\n")]

    def __str__(self) -> str:
        return "\n\n".join(filter(None, self)) + "\n"


@dataclass(frozen=True)
class Case:
    """One benchmark. Each property is read on first use, and raises `Error` if its file is invalid."""

    directory: Path

    @classmethod
    def from_directory(cls, directory: str | Path) -> Self:
        directory = Path(directory).resolve()
        if not (directory / _METADATA_FILE).is_file():
            hint = f"Pass the directory of one case, which contains {_METADATA_FILE}."
            raise Error(
                Diagnostic(Condition.BENCHMARK_MISSING, f"{format_path(directory)} is not a benchmark", None, hint)
            )
        return cls(directory)

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def is_negative(self) -> bool:
        return (self.directory / "expected" / "error.yaml").is_file()

    @property
    def needs_prompts(self) -> bool:
        """Whether the case is a task for an agent, which requires prompts and a solution."""
        return not (self.is_negative or self.name.startswith("schema-"))

    @cached_property
    def metadata(self) -> Metadata:
        item = read_document(self.directory / _METADATA_FILE)
        item.fields.pop("conformance", None)
        for entries in item.fields["entries"].fields.values() if "entries" in item.fields else []:
            for entry in entries.elements:
                if "environment" in entry.fields and entry.fields["environment"].value is None:
                    del entry.fields["environment"]
        metadata: Metadata = decode_node(expand_node(item, Metadata), Metadata)
        return metadata

    @property
    def concerns(self) -> list[str]:
        return self.metadata.review.concerns if self.metadata.review else []

    @property
    def entries(self) -> list[Entry]:
        """The specifications with their projects, in run order."""
        location = SourceLocation(self.directory / _METADATA_FILE)
        entries = self.metadata.entries.get("python") or [Entry(specification="spec.yaml", location=location)]
        names = [name for entry in entries for name in (entry.specification, entry.environment) if name]
        names += [self.metadata.define.environment] if self.metadata.define else []
        if outside := [name for name in names if Path(name).anchor or ".." in Path(name).parts]:
            message = f"the file {outside[0]} is outside the case's directory"
            raise Error(Diagnostic(Condition.BENCHMARK_INVALID, message, location))
        return entries

    @property
    def specs(self) -> list[Path]:
        """The specification files, in run order."""
        return [self.directory / entry.specification for entry in self.entries]

    @property
    def inputs(self) -> list[Path]:
        return _list_files(self.directory / "input")

    @property
    def expected(self) -> list[Path]:
        """The expected files. In a negative case they contain the rows on which the check failed."""
        return [path for path in _list_files(self.directory / "expected") if path.name != "error.yaml"]

    @cached_property
    def error(self) -> ExpectedError | None:
        if not self.is_negative:
            return None
        item = read_document(self.directory / "expected" / "error.yaml")
        if "condition" not in item.fields:
            raise Error(
                Diagnostic(Condition.MISSING_REQUIRED_FIELD, "`condition` is required in error.yaml", item.location)
            )
        spec_paths = item.fields["spec_paths"].elements if "spec_paths" in item.fields else []
        return ExpectedError(item.fields["condition"].text, [each.text for each in spec_paths])

    @cached_property
    def readme(self) -> Readme:
        path = self.directory / "README.md"
        body, _, fix = (_read_text(path) if path.exists() else "").partition("\n## How to fix\n")
        title = re.search(r"^# (.+)", body, re.MULTILINE)
        split = re.split(r"^\**(Goal|Input|Variables|Note|Standard):\**", body, flags=re.MULTILINE)
        parts = list(zip(split[1::2], split[2::2], strict=True))
        sections = dict(parts)
        bullets = re.split(r"^[-*] ", sections.get("Variables", ""), flags=re.MULTILINE)[1:]
        return Readme(
            title[1].strip() if title else "",
            _unwrap_lines(sections.get("Goal", "")),
            _unwrap_lines(sections.get("Input", "")),
            [_unwrap_lines(bullet) for bullet in bullets],
            [_unwrap_lines(text) for name, text in parts if name == "Note"],
            fix.strip(),
        )

    def get_prompt_path(self, tier: str) -> Path:
        return self._find_asset_directory("prompts") / f"{tier}.md"

    @property
    def prompts(self) -> dict[str, Prompt]:
        """The prompts by tier. The brief prompt defaults to the full prompt without its rules."""
        match = {
            tier: Prompt.parse(_read_text(path)) for tier in TIERS if (path := self.get_prompt_path(tier)).is_file()
        }
        if "full" in match:
            match.setdefault("brief", match["full"]._replace(rules=""))
        return match

    @property
    def solutions(self) -> dict[str, Path]:
        """The scripts by language: `python`, `r` or `sas`."""
        paths = {
            name: self._find_asset_directory("solutions") / language.script for name, language in LANGUAGES.items()
        }
        return {name: path for name, path in paths.items() if path.is_file()}

    def _find_asset_directory(self, kind: str) -> Path:
        """Find `prompts` or `solutions` in the case, or else under evaluations/harbor as in elong0527/yamaa."""
        external = self.directory.parent.parent / "evaluations" / "harbor" / kind / self.name
        return external if external.is_dir() and not (self.directory / kind).is_dir() else self.directory / kind


def find_cases(directory: str | Path) -> list[Case]:
    """Return the case in `directory`, or else the cases in its subdirectories, sorted by name."""
    directory = Path(directory).resolve()
    if (directory / _METADATA_FILE).is_file():
        return [Case(directory)]
    # Include a case without benchmark.yaml, so that it is reported instead of skipped.
    directories = {
        path.parent for name in (_METADATA_FILE, "spec.yaml", "expected") for path in directory.glob(f"*/{name}")
    }
    if not directories:
        hint = f"Pass a directory that contains {_METADATA_FILE}, or one whose subdirectories do."
        raise Error(
            Diagnostic(Condition.BENCHMARK_MISSING, f"{format_path(directory)} contains no benchmark", None, hint)
        )
    return [Case(each) for each in sorted(directories)]


def _list_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.is_file() and not path.name.startswith("."))


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8 text")
        raise Error(
            Diagnostic(Condition.RESOURCE_UNREADABLE, f"this file cannot be read: {reason}", SourceLocation(path))
        ) from None


def _unwrap_lines(text: str) -> str:
    """Join the lines of each Markdown paragraph and list item, keeping the breaks between them."""
    return re.sub(r"(?<=\S)[ \t]*\n[ \t]*+(?![-*+] |\d+[.)] |\n)", " ", text.strip())


def _parse_column_list(paragraph: str) -> list[str]:
    match = re.search(r":\s*\n\s*(\w+(?:,\s*\w+)*)\s*\Z", paragraph)
    return re.findall(r"\w+", match[1]) if match else []
