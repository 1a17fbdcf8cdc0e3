"""Definitions, references and the outline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from lsprotocol import types as lsp

from yamaa.compiler.model.field_info import IDENTITY_FIELDS
from yamaa.compiler.syntax.document import YamlNode, get_key_location
from yamaa.lsp.buffers import Cursor, RangeConverter, locate_span
from yamaa.lsp.names import Name, Role, iterate_names
from yamaa.lsp.snapshot import Snapshot
from yamaa.lsp.symbols import Kind, Namespace, Occurrence, Symbol

_OUTLINE_KINDS = {
    "columns": lsp.SymbolKind.Field,
    "input": lsp.SymbolKind.File,
    "intermediates": lsp.SymbolKind.Struct,
    "rows": lsp.SymbolKind.Constructor,
    "windows": lsp.SymbolKind.Object,
    "rules": lsp.SymbolKind.Function,
    "codelists": lsp.SymbolKind.Enum,
}


def find_name(snapshot: Snapshot, cursor: Cursor) -> Name | None:
    names = (name for site in snapshot.list_leaves(cursor.file, cursor) for name in iterate_names(site))
    return next((name for name in names if name.text and cursor.is_within(name.locate())), None)


def find_occurrences(snapshot: Snapshot, cursor: Cursor) -> list[Occurrence]:
    """Return what the name at `cursor` refers to, in each entry file that has its file as a layer."""
    name = find_name(snapshot, cursor)
    namespaces = [Namespace(snapshot, entry) for entry in snapshot.catalog.list_entries(cursor.file)]
    occurrences = [each for namespace in namespaces for each in namespace.resolve_name(name)] if name else []
    return [each for each in occurrences if cursor.is_within(each.location)]


def find_column(snapshot: Snapshot, cursor: Cursor) -> Occurrence | None:
    """Return the declared column at `cursor`. For a `copy`, that is the consumer's."""
    columns = [each for each in find_occurrences(snapshot, cursor) if each.symbol.kind is Kind.COLUMN]
    declared = (each for each in reversed(columns) if each.symbol.name in Namespace(snapshot, each.symbol.path).columns)
    return next(declared, None)


def index_entry(snapshot: Snapshot, entry: Path) -> Iterator[Occurrence]:
    """Yield every occurrence in `entry` and its layers, and the declarations that its rules generate."""
    namespace, catalog = Namespace(snapshot, entry), snapshot.catalog
    layers = catalog.list_layers(entry)
    for path in [*layers, *(each for layer in layers for each in catalog.list_targets(layer, Role.RESOURCE_PATH))]:
        for site in snapshot.list_leaves(path):
            for name in iterate_names(site):
                yield from namespace.resolve_name(name) if name.role is not Role.NONE else ()
    if loaded := namespace.loaded:
        names = [(Kind.COLUMN, each.name) for each in loaded.spec.columns]
        names += [(Kind.DATASET, each.id) for each in loaded.spec.intermediates]
        for kind, declared in names:
            if declared.location.rules:
                yield Occurrence(Symbol(kind, str(declared), entry), declared.location, True)


def find_definitions(snapshot: Snapshot, cursor: Cursor) -> list[Occurrence]:
    """A column is defined in each layer that declares it. A copy leads to its producer, and a field to its input."""
    definitions = []
    for symbol in dict.fromkeys(each.symbol for each in find_occurrences(snapshot, cursor)):
        if symbol.kind is Kind.FILE:
            definitions += [Occurrence(symbol, locate_span(symbol.path, 1, 1))] * snapshot.buffers.is_file(symbol.path)
        elif symbol.kind is Kind.RULE:
            document = snapshot.read_document(symbol.path)
            rules = document.fields["rules"].fields.items() if document else ()
            definitions += [Occurrence(symbol, get_key_location(*item)) for item in rules if item[0] == symbol.name]
        else:
            declarations = [each for each in index_entry(snapshot, symbol.path) if each.is_declaration]
            matches = [each for each in declarations if each.symbol == symbol]
            dataset = Symbol(Kind.DATASET, symbol.dataset, symbol.path)
            definitions += matches or [each for each in declarations if each.symbol == dataset]
    definitions = _remove_duplicates(definitions)
    return [each for each in definitions if not cursor.is_within(each.location)] or definitions


def list_connected_entries(snapshot: Snapshot, path: Path) -> list[Path]:
    return [each for each in snapshot.catalog.list_connected([path]) if snapshot.catalog.is_entry(each)]


def find_linked_occurrences(snapshot: Snapshot, cursor: Cursor) -> list[Occurrence]:
    """Return the occurrences of the symbol at `cursor`, and of each symbol that must have the same name.

    Symbols are linked where one piece of text names both: in a shared layer, a `copy` or a join key.
    """
    symbols = list(dict.fromkeys(each.symbol for each in find_occurrences(snapshot, cursor)))
    by_symbol, by_position = defaultdict(list), defaultdict(list)
    for entry in list_connected_entries(snapshot, cursor.file) if symbols else ():
        for occurrence in index_entry(snapshot, entry):
            by_symbol[occurrence.symbol].append(occurrence)
            if not occurrence.location.rules:
                by_position[occurrence.location[:5]].append(occurrence.symbol)
    for symbol in symbols:
        linked = {other for each in by_symbol[symbol] for other in by_position[each.location[:5]]}
        symbols += [other for other in linked if other.name == symbol.name and other not in symbols]
    return sorted((each for symbol in symbols for each in by_symbol[symbol]), key=lambda each: each.location[:3])


def find_references(snapshot: Snapshot, cursor: Cursor, *, include_declarations: bool) -> list[Occurrence]:
    occurrences = find_linked_occurrences(snapshot, cursor)
    return _remove_duplicates(each for each in occurrences if include_declarations or not each.is_declaration)


def _remove_duplicates(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    return list({each.location[:5]: each for each in occurrences}.values())


def build_outline(document: YamlNode, converter: RangeConverter) -> list[lsp.DocumentSymbol]:
    """Return a symbol for each root field that is not a scalar, with the declarations in it."""

    def make_symbol(name: YamlNode, node: YamlNode, kind: lsp.SymbolKind) -> lsp.DocumentSymbol:
        selection, body = converter.to_range(name.location), converter.to_range(node.location)
        extent = lsp.Range(min(selection.start, body.start), max(selection.end, body.end))
        detail = " ".join(node.fields[key].text for key in ("type", "label", "path", "dataset") if key in node.fields)
        return lsp.DocumentSymbol(name.text.strip() or "?", kind, extent, selection, detail or None)

    outline = []
    for key, section in document.fields.items():
        if isinstance(section.value, list | dict):
            outline.append(symbol := make_symbol(_make_name(key, section), section, lsp.SymbolKind.Namespace))
            if kind := _OUTLINE_KINDS.get(key):
                symbol.children = [make_symbol(*each, kind) for each in _iterate_declarations(key, section)]
                symbol.children = [each for each in symbol.children if _contains(symbol.range, each.range)]
    return outline


def _contains(outer: lsp.Range, inner: lsp.Range) -> bool:
    """The target of a YAML alias lies outside the section that has the alias."""
    return outer.start <= inner.start and inner.end <= outer.end


def _make_name(key: str, value: YamlNode) -> YamlNode:
    return YamlNode.from_plain(key, get_key_location(key, value))


def _iterate_declarations(key: str, section: YamlNode) -> Iterator[tuple[YamlNode, YamlNode]]:
    """Yield the name and the extent of each declaration in `section`."""
    yield from ((_make_name(name, node), node) for name, node in section.fields.items())
    for element in section.elements:
        if name := element.fields.get(IDENTITY_FIELDS.get(key, "id")) or element.fields.get("use"):
            yield next((_make_name(*item) for item in name.fields.items()), name), element
        elif (copied := element.fields.get("copy")) and (names := copied.fields.get("columns")):
            yield from ((each, each) for each in names.elements or [names])
