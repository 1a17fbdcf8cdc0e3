"""Finds the names in a scalar or a key, and what each of them is the name of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from yamaa.compiler.loader.rules.operation_calls import get_argument_types, get_positional_fields
from yamaa.compiler.model.field_info import TAGGED_UNIONS, FieldTypes, get_fields
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.ops.text import Template
from yamaa.compiler.model.rules import Use
from yamaa.compiler.syntax.calls import PARAMETER_NAME, Token
from yamaa.compiler.syntax.document import YamlNode
from yamaa.compiler.syntax.formula import tokenize_formula
from yamaa.compiler.syntax.node import Expr, Node
from yamaa.diagnostics import SourceLocation
from yamaa.lsp.sites import Site


class Role(Enum):
    NONE = auto()
    OPERAND = auto()
    """A name in a formula: a column, or `DATASET.FIELD`."""
    COLUMN = auto()
    FIELD = auto()
    """A field of the dataset that the enclosing record reads, with or without its qualifier."""
    COLUMN_AND_FIELD = auto()
    """A join key or a copied column, where the column and the field have one name."""
    OWN_FIELD = auto()
    """A field of the enclosing intermediate."""
    PREDECESSOR = auto()
    """Free text that may be `DATASET.FIELD`."""
    DATASET = auto()
    WINDOW = auto()
    CODELIST = auto()
    FUNCTION = auto()
    CALLEE = auto()
    """A formula function, an operation or a rule."""
    PARAMETER = auto()
    LAYER_PATH = auto()
    SPEC_PATH = auto()
    RESOURCE_PATH = auto()


PATH_ROLES = (Role.LAYER_PATH, Role.SPEC_PATH, Role.RESOURCE_PATH)

# Each entry is `Class.field`, or a bare field of any class. A trailing colon selects the keys of its mapping.
_DECLARING_FIELDS = {
    Role.COLUMN: "Column.name",
    Role.COLUMN_AND_FIELD: "Copied.columns",
    Role.FIELD: "Input.ordinal FixedWidthField.name",
    Role.OWN_FIELD: "Intermediate.derivations: Aggregate.derivations: Pivot.fields index RecordExpansion.field",
    Role.DATASET: "Specification.input: Intermediate.id",
    Role.WINDOW: "Specification.windows:",
    Role.CODELIST: "Codelist.id",
    Role.FUNCTION: "FunctionFile.name",
    Role.CALLEE: "Layer.rules:",
}
_REFERRING_FIELDS = {
    Role.COLUMN: "Specification.keys Output.columns RowTemplate.derivations: key_variables where: variables "
    "RowTemplate.after Grid.field Grid.fields",
    Role.COLUMN_AND_FIELD: "key",
    Role.FIELD: "key: Input.types: Range.lower Range.upper Nearest.source Pivot.name Pivot.value "
    "RecordExpansion.fields",
    Role.OWN_FIELD: "Intermediate.columns",
    Role.PREDECESSOR: "Origin.description",
    Role.DATASET: "base dataset inner_join for_each",
    Role.WINDOW: "window",
    Role.CODELIST: "codelist DatasetMetadata.codelists",
    Role.FUNCTION: "Function.name",
    Role.LAYER_PATH: "parent include",
    Role.SPEC_PATH: "Input.schema Section.specs",
    Role.RESOURCE_PATH: "Mapping.dict ProjectFile.codelists ProjectFile.functions analysis_results",
}
_ROLES = {
    entry: (role, table is _DECLARING_FIELDS)
    for table in (_DECLARING_FIELDS, _REFERRING_FIELDS)
    for role, entries in table.items()
    for entry in entries.split()
}
PATH_FIELDS = {entry.rpartition(".")[2] for role in PATH_ROLES for entry in _REFERRING_FIELDS[role].split()}
_PLACEHOLDER = re.compile(r"\{\{|\{([\w.]+)")
_CLEARED_DECLARATION = re.compile(r"(?:(columns)|input|intermediates)\.(\w+)")


@dataclass
class Call:
    """An open parenthesis after `callee`, and the argument that is being read."""

    callee: str
    argument_index: int = 0
    parameter: str = ""
    bracket_depth: int = 0

    def find_field(self) -> tuple[type[Node], str, FieldTypes] | None:
        """Return the operation's class, and the name and types of the field that the argument sets."""
        if not (model := OPERATIONS.get(self.callee.lower())):
            return None
        name = self.parameter or "".join(get_positional_fields(model)[self.argument_index :][:1])
        is_variadic = model.shorthand and get_fields(model)[model.shorthand].types[0].base is list
        types = get_argument_types(model).get(name)
        return (model, name, types) if types and (self.parameter or not is_variadic) else None


class Name(NamedTuple):
    text: str
    offset: int
    """Its index in the text of `site`."""
    role: Role
    site: Site
    is_declaration: bool = False
    callee: str = ""
    """The innermost call that it is an argument of."""
    types: FieldTypes = ()
    """The types of the operation's field that it sets as an argument."""

    def locate(self, start: int = 0, length: int | None = None) -> SourceLocation:
        """Return the location of `text[start:][:length]`."""
        length = len(self.text) - start if length is None else length
        return self.site.node.to_located_str().locate_substring(self.offset + start, length)


def iterate_names(site: Site) -> Iterator[Name]:
    """Yield the names in the leaf `site`. A scalar that is not a formula is one name, possibly without a role."""
    text = site.node.text
    if site.kind == "value" and site.field == "clear" and (match := _CLEARED_DECLARATION.match(text)):
        yield Name(match[2], match.start(2), Role.COLUMN if match[1] else Role.DATASET, site)
    elif site.kind == "value" and (site.owner, site.field) == (Template, "template"):
        yield from (Name(each[1], each.start(1), Role.OPERAND, site) for each in _PLACEHOLDER.finditer(text) if each[1])
    elif _is_rule_name(site):
        yield Name(text, 0, Role.CALLEE, site)
    elif site.kind == "value" and site.field_type.base in (Expr, YamlNode):
        yield from _iterate_formula_names(site) if isinstance(site.node.value, str) else ()
    elif site.kind == "name" or (site.kind == "value" and site.field_type.base not in TAGGED_UNIONS):
        role, is_declaration = _find_role(site.owner, site.field + ":" * (site.kind == "name"))
        is_entry_value = site.kind == "value" and site.key not in ("", site.field)
        yield Name(text, 0, Role.NONE if is_entry_value else role, site, is_declaration)
    else:
        yield Name(text, 0, Role.NONE, site)


def _is_rule_name(site: Site) -> bool:
    """Whether `site` is the name in `use: name` or `use: {name: arguments}`."""
    if site.owner is not Use or not site.parent:
        return False
    if site.kind == "name":
        return bool(site.parent.parent and site.parent.parent.model is Use)
    return site.kind == "value" and site.parent.model is Use and site.node.text.isidentifier()


def _find_role(owner: type[Node], field: str) -> tuple[Role, bool]:
    """Return the role of a name in `field`, and whether it is a declaration."""
    entries = (*(f"{model.__name__}.{field}" for model in owner.__mro__), field)
    return next((_ROLES[entry] for entry in entries if entry in _ROLES), (Role.NONE, False))


def _iterate_formula_names(site: Site) -> Iterator[Name]:
    """Read the tokens and not the syntax tree, which a half-written formula lacks."""
    text, calls = site.node.text, [Call("")]
    tokens = [Token("start", "", 0), *tokenize_formula(text)]
    for previous, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        call = calls[-1]
        if token.text == "(":
            calls.append(Call(previous.text if previous.kind == "name" else ""))
        elif token.text == ")" and len(calls) > 1:
            calls.pop()
        elif token.text in ("[", "{", "]", "}"):
            call.bracket_depth += 1 if token.text in "[{" else -1
        elif token.text == "," and not call.bracket_depth:
            call.argument_index, call.parameter = call.argument_index + 1, ""
        elif token.kind == "name" and not _is_substituted(text, token) and following.text != ":":
            role, types = Role.OPERAND, FieldTypes()
            if following.text == "(":
                role = Role.CALLEE
            elif previous.kind in ("name", "number", "text") or previous.text == ")":  # a unit, ASC or DESC
                role = Role.NONE
            elif _is_parameter(call, previous, token, following):
                role, call.parameter = Role.PARAMETER, token.text
            elif field := call.find_field():
                model, name, types = field
                if not _accepts_formula(types):
                    role = _find_role(model, name)[0]
            yield Name(token.text, token.start, role, site, False, call.callee, types)


def _is_parameter(call: Call, previous: Token, token: Token, following: Token) -> bool:
    starts_argument = call.callee and previous.text in ("(", ",")
    return bool(starts_argument and following.text == "=" and PARAMETER_NAME.fullmatch(token.text))


def _is_substituted(text: str, token: Token) -> bool:
    """Whether `token` is, or adjoins, a rule's `$parameter` or `${parameter}`."""
    return text.endswith(("$", "${", "}"), 0, token.start) or text.startswith("$", token.start + len(token.text))


def _accepts_formula(types: FieldTypes) -> bool:
    first = types[0]
    if first.base is list:
        return _accepts_formula(first.element_types)
    if first.is_node and first.base.shorthand:
        return _accepts_formula(get_fields(first.base)[first.base.shorthand].types)
    return first.base is Expr
