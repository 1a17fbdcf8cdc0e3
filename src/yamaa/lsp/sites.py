"""Pairs each YAML node of one file with its field in the model. Unlike the loader, it accepts any invalid input."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from yamaa.compiler.loader.expand import is_field_read, is_shorthand
from yamaa.compiler.model.field_info import (
    TAGGED_UNIONS,
    FieldType,
    FieldTypes,
    get_field_types,
    get_fields,
    select_field_type,
)
from yamaa.compiler.model.json_schema import FILE_MODELS
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.model.rules import RULE_SECTIONS, Rule
from yamaa.compiler.model.spec import Layer
from yamaa.compiler.syntax.document import LocatedStr, YamlNode
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.lsp.buffers import Cursor

_UNKNOWN_TYPES = (FieldType(None),)


@dataclass(slots=True, eq=False)
class Site:
    """A value or a key. A shorthand has two sites with one node: the record, and the field that it sets."""

    node: YamlNode
    types: FieldTypes
    parent: Site | None = None
    owner: type[Node] = Node
    """The class of the innermost enclosing record. For a keyword, the class that it selects."""
    field: str = ""
    """The field of `owner` that contains it."""
    kind: Literal["value", "field", "keyword", "name"] = "value"
    """A key is a field of a record, the keyword of an operation or a check, or a name in any other mapping."""
    key: str = ""
    """The key of a value in its mapping."""
    model: type[Node] | None = None
    """The class of the record that this value is."""

    @property
    def field_type(self) -> FieldType:
        return select_field_type(self.node, self.types)

    def iterate_ancestors(self) -> Iterator[Site]:
        """Yield this site, and then each one that encloses it."""
        site: Site | None = self
        while site:
            yield site
            site = site.parent

    def find_record(self, *models: type[Node]) -> Site | None:
        """Return the innermost enclosing record of one of `models`."""
        return next((site for site in self.iterate_ancestors() if site.model and issubclass(site.model, models)), None)

    def is_in_field(self, model: type[Node], *fields: str) -> bool:
        return any(site.field in fields and issubclass(site.owner, model) for site in self.iterate_ancestors())

    def get_text(self, field: str) -> str:
        """Return the text of a scalar `field` of this mapping, or "" if it has none."""
        return self.node.fields[field].text if field in self.node.fields else ""


def list_leaves(document: YamlNode, file_type: str, cursor: Cursor | None = None) -> list[Site]:
    """Return the scalars and keys of `document`. With `cursor`, only those at that position."""
    leaves, pending = [], [Site(document, get_field_types(FILE_MODELS[file_type]))]
    while pending:
        site = pending.pop()
        if children := _list_children(site):
            pending += [each for each in reversed(children) if not cursor or cursor.is_within(each.node.location)]
        elif not isinstance(site.node.value, list | dict):
            leaves.append(site)
    return leaves


def _list_children(site: Site) -> list[Site]:
    if site.kind != "value":
        return []
    node, owner, field = site.node, site.owner, site.field
    base, is_node, _, element_types, _ = site.field_type
    if is_node and base not in (Constant, *TAGGED_UNIONS):
        return _list_record_children(site, base)
    if base is YamlNode:  # the arguments and defaults of a rule, which may be formulas at any depth
        element_types = site.types
    if base is list or isinstance(node.value, list):
        elements = node.value if isinstance(node.value, list) else [node]
        return [Site(each, element_types or _UNKNOWN_TYPES, site, owner, field) for each in elements]
    if base is Expr and is_field_read(node):
        return _list_record_children(site, Source)
    children = []
    for key, value in node.fields.items():
        if model := TAGGED_UNIONS.get(base, {}).get(key):
            children += [Site(_make_key_node(key), (), site, model, kind="keyword")]
            children += [Site(value, (FieldType(model, True),), site, owner, field, key=key)]
        elif element_types:
            children += [Site(_make_key_node(key), (), site, owner, field, "name")]
            children += [Site(value, element_types, site, owner, field, key=key)]
        else:
            children += [Site(_make_key_node(key), (), site, owner, kind="field")]
    return children


def _list_record_children(site: Site, model: type[Node]) -> list[Site]:
    site.model = model
    if model.shorthand and is_shorthand(site.node, model):
        return [Site(site.node, _get_types(model, model.shorthand), site, model, model.shorthand)]
    children = []
    for key, value in site.node.fields.items():
        children += [Site(_make_key_node(key), (), site, model, key, "field")]
        children += [Site(value, _get_types(model, key), site, model, key, key=key)]
    return children


def _get_types(model: type[Node], field: str) -> FieldTypes:
    if model is Rule and field == "value":
        return get_field_types(Expr)
    fields = get_fields(Layer if model is Rule and field in RULE_SECTIONS else model)
    return fields[field].types if field in fields else _UNKNOWN_TYPES


def _make_key_node(key: str) -> YamlNode:
    assert isinstance(key, LocatedStr)
    return YamlNode(str(key), key.location, str(key), key.lines)
