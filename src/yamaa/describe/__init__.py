"""Describes a plan in plain English. `descriptions` has the entry points."""

from functools import cache
from importlib import import_module

_RULE_MODULES = ("checks", "derived_rows", "operations", "records", "relations", "temporal", "windows")


@cache
def load_rules() -> None:
    """Register all description rules with the dispatch functions of `renderer`."""
    for name in _RULE_MODULES:
        import_module(f"{__name__}.{name}")
