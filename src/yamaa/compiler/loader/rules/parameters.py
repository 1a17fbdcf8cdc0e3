"""Matches the arguments of a call with the parameters of an operation, a rule or a loop."""

from collections.abc import Collection, Sequence

from yamaa.compiler.syntax.calls import PARAMETER_NAME, Argument
from yamaa.compiler.syntax.document import YamlNode, get_key_location
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_count, suggest_similar_name

Parameters = dict[str, YamlNode | None]
"""The default of each parameter, or None if it is required. A null default makes it optional."""


def make_call_error(message: str, location: SourceLocation, hint: str | None = None) -> Error:
    return Error(Diagnostic(Condition.INVALID_CALL, message, location, hint))


def make_rule_error(message: str, location: SourceLocation, hint: str | None = None) -> Error:
    return Error(Diagnostic(Condition.INVALID_RULE, message, location, hint))


def list_elements(node: YamlNode | None) -> list[YamlNode]:
    """Return the elements of `node`, where a single value is a list of one."""
    return [] if node is None else node.value if isinstance(node.value, list) else [node]


def read_parameters(declared: YamlNode | None) -> Parameters:
    """Read a list in which each element is a name, or a mapping from names to their defaults."""
    parameters: Parameters = {}
    for element in list_elements(declared):
        for name, default in element.fields.items() or [(element.text, None)]:
            if not PARAMETER_NAME.fullmatch(name) or name in parameters:
                message = f"a parameter needs a distinct name in lower case, but is {name!r}"
                raise make_rule_error(message, element.location)
            parameters[name] = default
    return parameters


def read_yaml_arguments(node: YamlNode) -> list[Argument]:
    """Read a mapping as named arguments, and anything else as positional ones."""
    if isinstance(node.value, dict):
        return [
            Argument(YamlNode(key, get_key_location(key, value), key).to_located_str(), value)
            for key, value in node.value.items()
        ]
    return [Argument(None, element) for element in list_elements(node) if element.text or element.value is not None]


def match_arguments(
    callee: str, arguments: Sequence[Argument], positional_names: Sequence[str], all_names: Collection[str]
) -> dict[str, YamlNode]:
    """Return `arguments` by the name of their parameter."""
    matched: dict[str, YamlNode] = {}
    listing = f"Its parameters are {', '.join(all_names)}." if all_names else None
    for index, (name, value) in enumerate(arguments):
        if name is None:
            if index and arguments[index - 1].name:
                raise make_call_error("a positional argument cannot follow a named one", value.location)
            if index >= len(positional_names):
                message = f"{callee} takes at most {format_count(len(positional_names), 'positional argument')}"
                raise make_call_error(message, value.location, listing)
            matched[positional_names[index]] = value
        elif name not in all_names:
            hint = f"{listing or ''} To compare a column called {name}, put the comparison in parentheses.".strip()
            message = f"{callee} has no parameter {name}"
            raise make_call_error(message, name.location, suggest_similar_name(name, all_names) or hint)
        elif matched.setdefault(name, value) is not value:
            raise make_call_error(f"{callee} gets the argument {name} twice", name.location)
    return matched
