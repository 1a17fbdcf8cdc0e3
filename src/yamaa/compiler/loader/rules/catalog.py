"""Finds rules by name: among a specification's layers, then in the release of the library that it pins."""

__lazy_modules__ = ["yamaa.compiler.loader.rules.parameters"]

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from yamaa.compiler.loader.expand import expand_file
from yamaa.compiler.loader.rules.parameters import make_rule_error, read_parameters
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.rules import RULE_SECTIONS
from yamaa.compiler.model.spec import Layer
from yamaa.compiler.syntax.calls import PARAMETER_NAME
from yamaa.compiler.syntax.document import YamlNode, get_key_location, read_document
from yamaa.compiler.syntax.operators import FUNCTIONS, REDUCERS
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation

LIBRARY_DIRECTORY = Path(__file__).parents[3] / "library"
LATEST_RELEASE = 1
"""Each release is a numbered directory that holds the rules that it adds or changes. None is edited later."""

_BUILT_IN_NAMES = {*OPERATIONS, *(name.lower() for name in (*FUNCTIONS, *REDUCERS)), "str_contains"}


def collect_rules(layers: Iterable[YamlNode]) -> dict[str, YamlNode]:
    """Return the rules of the expanded `layers`. A later definition replaces an earlier one whole."""
    rules = {
        name: rule for layer in layers if "rules" in layer.fields for name, rule in layer.fields["rules"].fields.items()
    }
    for name, rule in rules.items():
        _validate_rule(name, rule)
    return rules


def load_library(release: int, location: SourceLocation | None = None) -> dict[str, YamlNode]:
    """Return the bundled rules of `release`, which was named at `location`."""
    if not 1 <= release <= LATEST_RELEASE:
        message = f"this version of yamaa has no release {release} of the library"
        hint = f"The latest release is {LATEST_RELEASE}."
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message, location, hint))
    return _read_library(LIBRARY_DIRECTORY, release)


@cache
def _read_library(directory: Path, release: int) -> dict[str, YamlNode]:
    paths = [path for number in range(1, release + 1) for path in sorted((directory / str(number)).glob("*.yaml"))]
    return collect_rules(expand_file(read_document(path), "spec", Layer).node for path in paths)


def _validate_rule(name: str, rule: YamlNode) -> None:
    location = get_key_location(name, rule)
    if not PARAMETER_NAME.fullmatch(name):
        raise make_rule_error(f"the name of a rule must be a word in lower case, but is {name}", location)
    if name in _BUILT_IN_NAMES:
        raise make_rule_error(f"{name} is a built-in function, so it cannot name a rule", location)
    if ("value" in rule.fields) == any(section in rule.fields for section in RULE_SECTIONS):
        message = f"the rule {name} must have either a `value`, or some of {', '.join(RULE_SECTIONS)}"
        raise make_rule_error(message, location)
    read_parameters(rule.fields.get("params"))
