"""Expands the `use` entries of a specification's layers, and the calls in its formulas."""

__lazy_modules__ = [
    "yamaa.compiler.loader.rules.operation_calls",
    "yamaa.compiler.loader.rules.parameters",
    "yamaa.compiler.loader.rules.substitution",
]

from collections import Counter
from copy import replace
from functools import cached_property
from typing import Any

from yamaa.compiler.loader.decode import decode_node
from yamaa.compiler.loader.expand import expand_node
from yamaa.compiler.loader.layers import merge_nodes
from yamaa.compiler.loader.rules.catalog import LATEST_RELEASE, collect_rules, load_library
from yamaa.compiler.loader.rules.operation_calls import decode_operation_call
from yamaa.compiler.loader.rules.parameters import make_call_error, read_parameters, read_yaml_arguments
from yamaa.compiler.loader.rules.substitution import ExpansionBudget, Substitution
from yamaa.compiler.model.field_info import IDENTITY_FIELDS
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.ops.choice import Mapping
from yamaa.compiler.model.rules import RULE_FIELDS, RULE_SECTIONS
from yamaa.compiler.model.spec import Layer
from yamaa.compiler.syntax.calls import NamedCall
from yamaa.compiler.syntax.document import LocatedStr, YamlNode
from yamaa.compiler.syntax.formula import make_unknown_function_error, parse_formula
from yamaa.compiler.syntax.node import ErrorExpr, Expr, Node, Predicate, get_layout
from yamaa.diagnostics import Condition, Diagnostic, Error

MAX_CALL_DEPTH = 20
"""The limit on rules that call each other, which also stops a rule that calls itself."""

Sections = dict[str, list[YamlNode]]


class RuleExpander:
    """Expands the calls of one specification, whose expanded layers are `layers`."""

    def __init__(self, layers: list[YamlNode]) -> None:
        pin = next((layer.fields["library"] for layer in reversed(layers) if "library" in layer.fields), None)
        library = load_library(int(str(pin.value)), pin.location) if pin else {}
        self.rules = library | collect_rules(layers)
        self._path_counts = Counter[tuple[str, str]]()
        self.used_rules: dict[str, YamlNode] = {}
        self.calls: list[NamedCall] = []

    @cached_property
    def _budget(self) -> ExpansionBudget:
        return ExpansionBudget()

    def expand_layer(self, layer: YamlNode) -> YamlNode:
        """Return `layer` without its rules, and with each `use` entry replaced by what its rule declares."""
        fields = {key: node for key, node in layer.fields.items() if key not in RULE_FIELDS}
        sections = {name: fields[name].elements for name in RULE_SECTIONS if name in fields}
        if any("use" in entry.fields for entries in sections.values() for entry in entries):
            for name, entries in self._expand_sections(sections).items():
                fields[name] = fields.get(name, layer).with_value(entries)
        return layer.with_value(fields)

    def expand_formulas(self, root: Node) -> None:
        """Replace each call under `root`, in place. An error becomes an ErrorExpr, as a syntax error does."""
        pending = [root]
        while pending:
            children = (node := pending.pop()).get_children()
            if NamedCall in map(type, children):
                vars(node).update({name: self._expand_field(value) for name, value in vars(node).items()})
                children = node.get_children()
            pending += children[::-1]
            if isinstance(node, Mapping) and node.location.rules:
                _reject_dictionary_file(node)

    def add_used_rules(self, document: YamlNode) -> YamlNode:
        """Return `document` with the definitions that it calls, so that it is complete and its hash covers them."""
        rules = document.with_value(dict(sorted(self.used_rules.items())))
        return document.with_value(document.fields | {"rules": rules}) if self.used_rules else document

    def _expand_sections(self, sections: Sections) -> Sections:
        """A rule's entries replace the `use` in its own section, and are appended to the other sections."""
        expanded: Sections = {name: [] for name in sections}
        appended: Sections = {}
        for name, entries in sections.items():
            for entry in entries:
                if "use" not in entry.fields:
                    expanded[name].append(entry)
                    continue
                for target, declarations in self._instantiate_sections(_read_use(entry.fields["use"])).items():
                    (expanded if target == name else appended).setdefault(target, []).extend(declarations)
        return {
            name: _apply_overrides(expanded.get(name, []) + appended.get(name, []), sections.get(name, []), name)
            for name in expanded | appended
        }

    def _instantiate_sections(self, call: NamedCall) -> Sections:
        rule, substitution = self._bind_call(call)
        if "value" in rule.fields:
            message = f"the rule {call.name} is an expression, so it cannot be an entry of its own"
            raise make_call_error(message, call.location, "Call it in the derivation of a column.")
        sections = {}
        for name in filter(rule.fields.__contains__, RULE_SECTIONS):
            entries = YamlNode(substitution.substitute_elements(rule.fields[name]), call.location)
            sections[name] = expand_node(entries, get_layout(Layer).annotations[name], name).elements
        return self._expand_sections(sections)

    def _expand_field(self, value: Any) -> Any:
        if type(value) is list:
            return [*map(self._expand_field, value)]
        if type(value) is dict:
            return {key: self._expand_field(element) for key, element in value.items()}
        while isinstance(value, NamedCall):
            try:
                value = self._instantiate_expression(value)
            except Error as error:
                if any(each.condition is Condition.INVALID_SIZE for each in error.errors):
                    raise
                value = ErrorExpr(location=value.location, diagnostics=tuple(error.errors))
        return value

    def _instantiate_expression(self, call: NamedCall) -> Expr:
        # Coverage tells two branches apart by their paths, so each call in a formula gets its own.
        self._path_counts[key := call.location.path, call.name] += 1
        path = key if (count := self._path_counts[key, call.name]) == 1 else f"{key}({count})"
        if model := OPERATIONS.get(call.name):
            self.calls.append(call)
            if isinstance(operation := decode_operation_call(call, model, path), Mapping):
                _reject_dictionary_file(operation)
            return operation
        rule, substitution = self._bind_call(call)
        if "value" not in rule.fields:
            message = f"the rule {call.name} adds declarations, so it cannot be part of a formula"
            raise make_call_error(message, call.location, f"Write `- use: {call.name}(...)` as an entry of `columns`.")
        body = substitution.substitute_node(rule.fields["value"]) or YamlNode(None, call.location)
        annotation = Predicate if call.kind == "predicate" else Expr
        body = expand_node(body, annotation, f"{path}.{call.name}")
        if isinstance(body.value, str):
            return parse_formula(body.to_located_str(), call.kind)
        expression: Expr = decode_node(body, annotation)
        return expression

    def _bind_call(self, call: NamedCall) -> tuple[YamlNode, Substitution]:
        if not (rule := self.rules.get(call.name)):
            raise self._make_unknown_name_error(call)
        if len(call.location.rules) >= MAX_CALL_DEPTH:
            message = f"the call of {call.name} exceeds the limit of {MAX_CALL_DEPTH} nested rules"
            location = call.location._replace(rules=call.location.rules[:2])
            raise Error(Diagnostic(Condition.INVALID_SIZE, message, location, "A rule cannot call itself."))
        self.used_rules[call.name] = rule
        self.calls.append(call)
        unbound, declared = Substitution(call.name, call.location, self._budget, {}), rule.fields.get("params")
        try:
            bound = unbound.bind_arguments(read_parameters(declared), call.arguments, call.location)
        except Error as error:
            definition = (declared or rule).location
            located = (replace(each, location=unbound.locate(definition, each.location)) for each in error.errors)
            raise Error(*located) from None
        return rule, replace(bound, description=_describe_call(rule, bound))

    def _make_unknown_name_error(self, call: NamedCall) -> Error:
        error = make_unknown_function_error(call.name, call.kind, call.location, [*OPERATIONS, *self.rules])
        if call.name in load_library(LATEST_RELEASE):
            error = replace(error, hint=f"It is a rule of the library. Add `library: {LATEST_RELEASE}` to the file.")
        return Error(error)


def _describe_call(rule: YamlNode, substitution: Substitution) -> str:
    sentences = []
    if description := rule.fields.get("description"):
        sentences.append(substitution.substitute_text(description.text, substitution.locate(description.location)))
    if source := rule.fields.get("source"):
        sentences.append(f"Source: {source.text}")
    return " ".join(" ".join(sentences).split())


def _read_use(node: YamlNode) -> NamedCall:
    if len(node.fields) == 1:
        ((name, arguments),) = node.fields.items()
        return NamedCall(name=name, arguments=read_yaml_arguments(arguments), kind="formula", location=node.location)
    if isinstance(node.value, str) and node.text.isidentifier():
        return NamedCall(name=node.text.lower(), arguments=[], kind="formula", location=node.location)
    call = parse_formula(node.to_located_str()) if isinstance(node.value, str) else None
    if isinstance(call, ErrorExpr):
        raise Error(*call.diagnostics)
    if not isinstance(call, NamedCall):
        hint = "Write `use: name(arguments)`, or `use: {name: {parameter: argument}}`."
        raise make_call_error("`use` must be one call of a rule", node.location, hint)
    return call


def _apply_overrides(entries: list[YamlNode], own_entries: list[YamlNode], section: str) -> list[YamlNode]:
    """Merge each of `own_entries`, which the caller declares, over a rule's entry of the same name."""
    identity_field, is_own = IDENTITY_FIELDS.get(section, ""), set(own_entries).__contains__
    overrides = {name.text: entry for entry in own_entries if (name := entry.fields.get(identity_field))}
    merged, applied = [], set()
    for entry in entries:
        if not is_own(entry) and (name := entry.fields.get(identity_field)) and name.text in overrides:
            applied.add(override := overrides.pop(name.text))
            entry = merge_nodes(entry, override)
        merged.append(entry)
    return [entry for entry in merged if entry not in applied]


def _reject_dictionary_file(mapping: Mapping) -> None:
    """A specification's hash includes only the dictionary files that its own YAML names."""
    if isinstance(mapping.dict_, LocatedStr):
        message = "the `dict` of a call or a rule cannot be a file"
        raise make_call_error(message, mapping.dict_.location, "Write its entries in place, or in a rule of their own.")
