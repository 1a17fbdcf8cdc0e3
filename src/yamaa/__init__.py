"""Derive CDISC SDTM and ADaM datasets from YAML specifications."""

# Each public name imports its module on first use, so a command loads only what it needs.
__lazy_modules__ = [
    "yamaa.api.domain",
    "yamaa.api.installation",
    "yamaa.api.plan_text",
    "yamaa.api.project",
    "yamaa.api.rule_library",
    "yamaa.api.scaffold",
    "yamaa.api.self_test",
    "yamaa.api.specification",
    "yamaa.commands.main",
    "yamaa.compiler.model.json_schema",
    "yamaa.diagnostics",
    "yamaa.formats.odm.reader",
    "yamaa.importer",
    "yamaa.qc.compare",
    "yamaa.qc.compare.project",
    "yamaa.qc.explain",
    "yamaa.qc.lint.linter",
    "yamaa.reports.diff",
    "yamaa.reports.mapping_spec",
    "yamaa.reports.review_site",
    "yamaa.table",
]

from yamaa.api.domain import yamaa_domain
from yamaa.api.installation import info
from yamaa.api.plan_text import format_plan
from yamaa.api.project import load, project
from yamaa.api.rule_library import rules
from yamaa.api.scaffold import init
from yamaa.api.self_test import conditions, selftest
from yamaa.api.specification import spec
from yamaa.commands.main import cli
from yamaa.compiler.model.json_schema import schema
from yamaa.diagnostics import Error, RunWarning, StateError
from yamaa.formats.odm.reader import read_odm
from yamaa.importer import import_metadata
from yamaa.qc.compare import compare
from yamaa.qc.compare.project import compare_project
from yamaa.qc.explain import explain
from yamaa.qc.lint.linter import lint
from yamaa.reports.diff import diff
from yamaa.reports.mapping_spec import mapping
from yamaa.reports.review_site import review
from yamaa.table import Table
from yamaa.version import __version__

__all__ = [
    "Error", "RunWarning", "StateError", "Table", "__version__", "cli", "compare", "compare_project", "conditions",
    "diff", "explain", "format_plan", "import_metadata", "info", "init", "lint", "load", "mapping", "project",
    "read_odm", "review", "rules", "schema", "selftest", "spec", "yamaa_domain",
]  # fmt: skip
