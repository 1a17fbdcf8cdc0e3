"""Decides which guards a build is allowed to pass."""

import os
from collections.abc import Iterable
from typing import get_args

from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.model.guards import AllowedName
from yamaa.diagnostics import Condition, Diagnostic, Error, suggest_similar_name

ALLOW_VARIABLE = "YAMAA_ALLOW"
_NAMES: tuple[str, ...] = get_args(AllowedName)


def parse_allowed_names(texts: str | Iterable[str], source: str) -> frozenset[str]:
    """Split `texts` at commas and white space. `source` names the option in the error for an unknown name."""
    names = " ".join([texts] if isinstance(texts, str) else texts).replace(",", " ").split()
    for name in names:
        if name not in _NAMES:
            hint = suggest_similar_name(name, _NAMES) or f"Choose from {', '.join(_NAMES)}."
            raise Error(
                Diagnostic(Condition.VALUE_NOT_PERMITTED, f"{source} names {name}, which is no guard", None, hint)
            )
    return frozenset(names)


def get_allowed_guards(loaded: LoadedSpec, project: LoadedProject | None, requested: Iterable[str]) -> set[str]:
    """Return the union of `requested`, the environment variable, and `allow` of the specification and project."""
    names = {*requested, *loaded.spec.allow, *(project.file.allow if project else [])}
    names |= parse_allowed_names(os.environ.get(ALLOW_VARIABLE, ""), ALLOW_VARIABLE)
    return {*_NAMES} if "all" in names else names
