"""Instantiates the body of a rule: replaces its placeholders, and unrolls its loops and conditional entries."""

__lazy_modules__ = ["yamaa.compiler.loader.rules.parameters"]

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import replace

from msgspec import Struct

from yamaa.compiler.loader.expand import RULE_ARGUMENT
from yamaa.compiler.loader.rules.parameters import (
    Parameters,
    list_elements,
    make_call_error,
    make_rule_error,
    match_arguments,
    read_parameters,
    read_yaml_arguments,
)
from yamaa.compiler.syntax.calls import TEXT_LITERAL, Argument, unquote_text
from yamaa.compiler.syntax.document import MAX_ITEMS, LocatedStr, YamlNode, get_key_location
from yamaa.compiler.syntax.formula import MAX_LENGTH
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.diagnostics.location import RuleSite

MAX_EXPANDED_LENGTH = 20 * MAX_LENGTH
"""The limit on the characters that all rule calls of one specification produce."""

_NAME = r"[a-z][a-z0-9_]*"
_PLACEHOLDER = re.compile(
    rf"\$\$|'\$\{{(?P<literal>{_NAME})\}}'|\$\{{(?P<text>{_NAME})\}}|(?P<conjunction> AND )?\$(?P<value>{_NAME})"
)
_ATOM = re.compile(rf"-?[0-9.]+|[\w.]+|{TEXT_LITERAL.pattern}")
_LOOP_FIELDS = {"for", "in", "yield"}


class ExpansionBudget(Struct):
    """What the rule calls of one specification may still produce. Nested calls can grow exponentially."""

    node_count: int = MAX_ITEMS
    character_count: int = MAX_EXPANDED_LENGTH

    def spend(self, character_count: int, location: SourceLocation) -> None:
        self.node_count -= 1
        self.character_count -= character_count
        if self.is_exhausted:
            message = f"the rules expand to more than {MAX_ITEMS:,} nodes or {MAX_EXPANDED_LENGTH:,} characters"
            raise Error(Diagnostic(Condition.INVALID_SIZE, message, location))

    @property
    def is_exhausted(self) -> bool:
        return min(self.node_count, self.character_count) < 0


class Substitution(Struct, frozen=True):
    """One call of a rule. Every node that it produces is located at the call, and refers to its definition."""

    rule_name: str
    call_location: SourceLocation
    budget: ExpansionBudget
    values: Mapping[str, YamlNode | None]
    """None for an optional parameter that the call omits."""
    description: str = ""

    def bind_arguments(
        self, parameters: Parameters, arguments: Sequence[Argument], call: SourceLocation
    ) -> Substitution:
        """Return this substitution with `parameters` added. A default may refer to earlier parameters."""
        matched = match_arguments(self.rule_name, arguments, [*parameters], parameters)
        values = dict(self.values)
        bound = replace(self, values=values)
        for name, default in parameters.items():
            if name in matched:
                is_optional = default is not None and default.value is None
                values[name] = None if is_optional and matched[name].value is None else matched[name]
            elif default is None:
                raise make_call_error(f"{self.rule_name} requires the argument {name}", call)
            else:
                values[name] = None if default.value is None else bound.substitute_node(default)
        return bound

    def locate(self, definition: SourceLocation, written: SourceLocation | None = None) -> SourceLocation:
        """Return the location of the call, or of the argument at `written`, with a reference to `definition`."""
        site = RuleSite(self.rule_name, definition, self.description)
        return (written or self.call_location)._replace(rules=(*self.call_location.rules, site))

    def substitute_node(self, node: YamlNode) -> YamlNode | None:
        """Return the instance of `node`, or None if it is an omitted parameter."""
        location = self.locate(node.location)
        self.budget.spend(0, location)
        if isinstance(node.value, list):
            return YamlNode(self.substitute_elements(node), location)
        if isinstance(node.value, dict):
            return YamlNode(self._substitute_fields(node.value), location)
        match = _PLACEHOLDER.fullmatch(node.text)
        if not match or match["conjunction"] or not (name := match["value"] or match["text"]):
            text = self.substitute_text(node.text, location)
            return YamlNode(text if isinstance(node.value, str) else node.value, location, text)
        if (argument := self._get_argument(name, location)) is None:
            return None
        return self._copy_argument(argument, node.location, is_text=bool(match["text"]))

    def substitute_elements(self, node: YamlNode | None) -> list[YamlNode]:
        """Return the instances of the elements of `node`. A list argument is spliced in."""
        return [instance for element in list_elements(node) for instance in self._substitute_element(element)]

    def substitute_text(self, text: str, location: SourceLocation) -> str:
        def format_placeholder(match: re.Match[str]) -> str:
            if not (name := match["literal"] or match["text"] or match["value"]):
                return "$"
            argument = self._get_argument(name, location)
            if match["value"]:
                conjunction = match["conjunction"] or ""
                is_whole_term = re.match(r"\s*($|\)|,|AND\b|OR\b)", text[match.end() :])
                if argument is None and conjunction and is_whole_term:
                    return ""
                replacement = conjunction + (_format_operand(argument) if argument else "NULL")
            elif match["text"]:
                replacement = _format_text(argument)
            else:
                replacement = "'{}'".format(_format_text(argument).replace("'", "''")) if argument else "NULL"
            self.budget.spend(len(replacement), location)
            return replacement

        self.budget.spend(len(text), location)
        return _PLACEHOLDER.sub(format_placeholder, text)

    def _substitute_fields(self, fields: dict[str, YamlNode]) -> dict[str, YamlNode]:
        instances: dict[str, YamlNode] = {}
        for key, child in fields.items():
            location = self.locate(get_key_location(key, child))
            text = self.substitute_text(key, location)
            if text in instances:
                raise make_call_error(f"the arguments give the key {text} twice", location)
            if instance := self.substitute_node(child):
                number = getattr(key, "numeric_value", None)
                instances[LocatedStr.from_text(text, location, numeric_value=number)] = instance
        return instances

    def _substitute_element(self, element: YamlNode) -> Iterator[YamlNode]:
        fields = element.fields
        if "for" in fields:
            yield from self._unroll_loop(element)
        elif keyword := next((key for key in ("if", "unless") if key in fields), None):
            condition = self.substitute_node(fields[keyword])
            if (keyword == "if") == (condition is not None and _is_given(condition)):
                yield from self._substitute_element(
                    element.with_value({k: v for k, v in fields.items() if k != keyword})
                )
        elif instance := self.substitute_node(element):
            yield from [instance] if isinstance(element.value, list) else list_elements(instance)

    def _unroll_loop(self, loop: YamlNode) -> Iterator[YamlNode]:
        if loop.fields.keys() - {"only"} != _LOOP_FIELDS:
            message = "a loop requires the fields for, in and yield, and takes no other but only"
            raise make_rule_error(message, self.locate(loop.location))
        parameters, iterations = read_parameters(loop.fields["for"]), []
        for index, item in enumerate(self.substitute_elements(loop.fields["in"]), 1):
            numbered = replace(self, values={**self.values, "index": YamlNode.from_plain(index, item.location)})
            iterations.append(numbered.bind_arguments(parameters, read_yaml_arguments(item), item.location))
        if "only" in loop.fields and (selection := self.substitute_node(loop.fields["only"])):
            iterations = _select_iterations(iterations, next(iter(parameters), "index"), list_elements(selection))
        for iteration in iterations:
            yield from iteration.substitute_elements(loop.fields["yield"])

    def _get_argument(self, name: str, location: SourceLocation) -> YamlNode | None:
        if name not in self.values:
            hint = suggest_similar_name(name, self.values, "$") or "Add it to `params`, or write $$ for a dollar sign."
            raise make_rule_error(f"the rule {self.rule_name} has no parameter {name}", location, hint)
        return self.values[name]

    def _copy_argument(self, argument: YamlNode, placeholder: SourceLocation, *, is_text: bool) -> YamlNode:
        location = self.locate(placeholder, argument.location)
        self.budget.spend(len(argument.text), location)
        if isinstance(argument.value, list):
            return YamlNode(
                [self._copy_argument(each, placeholder, is_text=is_text) for each in argument.value], location
            )
        if isinstance(argument.value, dict):
            fields = argument.value.items()
            return YamlNode(
                {key: self._copy_argument(each, placeholder, is_text=is_text) for key, each in fields}, location
            )
        if is_text and isinstance(argument.value, str):
            return YamlNode(text := unquote_text(argument.text), location, text)
        return YamlNode(argument.value, location, argument.text, kind=RULE_ARGUMENT)


def _is_given(argument: YamlNode) -> bool:
    return argument.value is not None and argument.value is not False and argument.value != []


def _select_iterations(iterations: list[Substitution], parameter: str, selection: list[YamlNode]) -> list[Substitution]:
    """Return the iterations in which `parameter` is one of `selection`, each of which must occur."""
    keys = [_format_text(iteration.values[parameter]) for iteration in iterations]
    selected = {_format_text(node): node for node in selection}
    for key, node in selected.items():
        if key not in keys:
            hint = f"Choose among {', '.join(sorted(set(keys)))}."
            raise make_call_error(f"the rule has no entry for the {parameter} {key}", node.location, hint)
    return [iteration for key, iteration in zip(keys, iterations, strict=True) if key in selected]


def format_list_element(node: YamlNode) -> str:
    """Return `node` as it is written in a call, where a list has brackets."""
    return f"[{_format_operand(node)}]" if isinstance(node.value, list) else _format_operand(node)


def _format_operand(argument: YamlNode) -> str:
    """Return `argument` as part of a formula. Parentheses keep an expression one operand."""
    if isinstance(argument.value, list):
        return ", ".join(map(format_list_element, argument.value))
    if isinstance(argument.value, dict):
        entries = (
            "'{}': {}".format(key.replace("'", "''"), format_list_element(each)) for key, each in argument.value.items()
        )
        return f"{{{', '.join(entries)}}}"
    if argument.value is None:
        return "NULL"
    return argument.text if _ATOM.fullmatch(argument.text) else f"({argument.text})"


def _format_text(argument: YamlNode | None) -> str:
    if argument and isinstance(argument.value, list | dict):
        return ", ".join(map(_format_text, argument.elements or argument.fields.values()))
    return unquote_text(argument.text) if argument else ""
