"""Lists and shows the bundled rules. `python -m yamaa.api.rule_library > docs/library.md` writes their page."""

import re
import sys
from textwrap import dedent

from yamaa.compiler.loader.rules.catalog import LATEST_RELEASE, load_library
from yamaa.compiler.loader.rules.parameters import read_parameters
from yamaa.compiler.loader.rules.substitution import format_list_element
from yamaa.compiler.syntax.document import YamlNode
from yamaa.diagnostics import Condition, Diagnostic, Error, suggest_similar_name
from yamaa.table import Table
from yamaa.types import Type

_SCHEMA = dict.fromkeys(["name", "topic", "call", "description", "source", "definition"], Type.STR)
_MAX_DEFAULT_LENGTH = 80
_PAGE_HEADER = f"""\
# The rule library

Release {LATEST_RELEASE} of the bundled [rules](rules.md#the-library), generated from their definitions.
`yamaa rules NAME` prints a definition in full. `name = value` is a default, and `name = NULL` is optional.
"""


def rules(name: str | None = None, *, library: int = LATEST_RELEASE) -> Table:
    """Return the bundled rules of the release `library`, or only the rule `name`."""
    available = load_library(library)
    if name is not None and name not in available:
        hint = suggest_similar_name(name, available) or "`yamaa rules` lists the rules."
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, f"the library has no rule {name}", hint=hint))
    return Table.from_rows([_describe_rule(*item) for item in available.items() if name in (None, item[0])], _SCHEMA)


def _describe_rule(name: str, rule: YamlNode) -> dict[str, object]:
    parameters = [_format_parameter(*item) for item in read_parameters(rule.fields.get("params")).items()]
    start = rule.location
    lines = start.file.read_text(encoding="utf-8").splitlines()[start.line - 2 : start.end_line]
    return {
        "name": str(name),
        "topic": start.file.stem,
        "call": f"{'' if 'value' in rule.fields else 'use: '}{name}({', '.join(parameters)})",
        "description": re.sub(r"\$\{?(\w+)\}?", r"`\1`", rule.fields["description"].text),
        "source": rule.fields["source"].text,
        "definition": dedent("\n".join(lines)),
    }


def _format_parameter(name: str, default: YamlNode | None) -> str:
    if default is None:
        return name
    text = format_list_element(default)
    return f"{name} = {text if len(text) <= _MAX_DEFAULT_LENGTH else '...'}"


def format_library_page() -> str:
    sections, topic = [_PAGE_HEADER], ""
    for rule in rules().to_pylist():
        if topic != rule["topic"]:
            sections.append(f"## `{(topic := rule['topic'])}`\n")
        sections.append("### `{name}`\n\n```text\n{call}\n```\n\n{description}\n\nSource: {source}\n".format(**rule))
    return "\n".join(sections)


if __name__ == "__main__":
    sys.stdout.write(format_library_page())
