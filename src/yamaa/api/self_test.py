"""Tests this installation, and lists its conditions."""

from dataclasses import dataclass
from typing import Any

from yamaa.api.doc_examples import DocExample, parse_examples
from yamaa.api.installation import info
from yamaa.api.package_data import get_package_data_path
from yamaa.diagnostics.catalog import iter_catalog_rows
from yamaa.table import Table
from yamaa.types import Type

REFERENCE_PAGES = ("docs/language.md", "docs/operations.md", "docs/rules.md", "docs/derived-rows.md")


_TESTED_FEATURES = ("csv",)
"""The features that the examples of those pages use."""


def conditions() -> Table:
    """Return every condition that an issue or a warning can have, and those that only the reference engine reports."""
    rows = list(iter_catalog_rows())
    return Table.from_rows(rows, dict.fromkeys(rows[0], Type.STR), list_columns=("phases", "rules"))


@dataclass(frozen=True, repr=False)
class SelfTest:
    cases: Table
    info: dict[str, Any]

    @property
    def status(self) -> str:
        return "failed" if any(case["message"] for case in self.cases.to_pylist()) else "succeeded"

    def __repr__(self) -> str:
        failures = [f"{case['case']}: {case['message']}" for case in self.cases.to_pylist() if case["message"]]
        case_count, languages = len(self.cases), " ".join(self.info["language_versions"])
        lines = [
            f"yamaa selftest: {self.status}, {case_count - len(failures)} of {case_count} cases passed",
            *(f"first failure: {failure}" for failure in failures[:1]),
            f"not covered: {', '.join(name for name in self.info['features'] if name not in _TESTED_FEATURES)}",
            "engine {version}, language {0}, {host} {host_version}, {platform}".format(languages, **self.info),
        ]
        return "\n".join(lines)


def selftest() -> SelfTest:
    """Run each example of the language reference, and compare its result with the one that is printed there."""
    cases = [
        each
        for page in REFERENCE_PAGES
        for each in parse_examples(get_package_data_path(page).read_text(encoding="utf-8"))
    ]
    return SelfTest(
        Table.from_rows([*map(_run_example, cases)], dict.fromkeys(("case", "status", "message"), Type.STR)), info()
    )


def _run_example(example: DocExample) -> dict[str, Any]:
    difference = example.find_difference()
    return {"case": example.title, "status": "failed" if difference else "succeeded", "message": difference}
