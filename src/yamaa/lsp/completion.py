"""Proposes what may be written at the cursor, from the model's classes and the declarations in scope."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from lsprotocol import types as lsp

from yamaa.compiler.loader.rules.operation_calls import get_argument_types
from yamaa.compiler.loader.rules.parameters import read_parameters
from yamaa.compiler.model.field_info import TAGGED_UNIONS, FieldTypes, get_fields
from yamaa.compiler.model.json_schema import FILE_MODELS
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.model.ops.records import Aggregate, Source
from yamaa.compiler.model.ops.text import Template
from yamaa.compiler.model.rules import Use
from yamaa.compiler.model.spec import Column, Copied, File, Input, Intermediate, Output, RowTemplate, Specification
from yamaa.compiler.syntax.calls import FormulaKind
from yamaa.compiler.syntax.formula import list_functions, split_name
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.lsp.buffers import Cursor, Edit, locate_span
from yamaa.lsp.documentation import document_class, document_field, document_function, document_rule
from yamaa.lsp.names import Name, Role, iterate_names
from yamaa.lsp.sites import Site
from yamaa.lsp.snapshot import Snapshot
from yamaa.lsp.symbols import CURSOR_MARKER, Namespace, Variable
from yamaa.types import Type

type Items = Iterator[lsp.CompletionItem]
ItemKind = lsp.CompletionItemKind

_WORD_START = re.compile(r"(?<!\w)\w*\Z")
_BRACKET_OR_QUOTE = re.compile(r"""'[^']*'|"[^"]*"|[][{}"']""")
_CLOSING = {"[": "]", "{": "}", '"': '"', "'": "'"}


def complete_cursor(snapshot: Snapshot, cursor: Cursor) -> list[lsp.CompletionItem]:
    """Return the proposals for the word at `cursor`. The client filters them by what is typed of it."""
    line = snapshot.buffers.get_line(cursor.file, cursor.line)
    before, after = line[: cursor.column - 1], line[cursor.column - 1 :]
    start = match.start() if (match := _WORD_START.search(before)) else len(before)
    marked = _insert_marker(snapshot, cursor, before[:start], re.sub(r"\A\w+", "", after))
    marker_cursor = cursor._replace(column=start + 2)
    names = (name for site in marked.list_leaves(cursor.file, marker_cursor) for name in iterate_names(site))
    if not (name := next((name for name in names if CURSOR_MARKER in name.text), None)):
        return []
    entry = next(iter(snapshot.catalog.list_entries(cursor.file)), cursor.file)
    namespace = Namespace(marked, entry)
    if name.site.kind not in ("field", "keyword") and not namespace.loaded:  # a key needs no declarations
        word = locate_span(cursor.file, cursor.line, start + 1, len(CURSOR_MARKER))
        namespace = Namespace(marked.apply_edits([Edit(word, "")]).repair(cursor.file), entry)
    completer = _Completer(name, namespace)
    items: dict[tuple[str, str | None], lsp.CompletionItem] = {}
    starts_line, has_colon = not before[:start].strip(" -"), bool(re.match(r"\w* *:", after))
    for item in completer.iterate_items(starts_line=starts_line, has_colon=has_colon):
        item.sort_text = f"{len(items):04}"
        items.setdefault((item.label, item.insert_text), item)
    return list(items.values())


def _insert_marker(snapshot: Snapshot, cursor: Cursor, before: str, after: str) -> Snapshot:
    """Replace the word at `cursor` by `CURSOR_MARKER`, and complete its line so that the file is valid YAML."""
    closing: list[str] = []
    for token in _BRACKET_OR_QUOTE.findall(before + after):
        if token in _CLOSING:
            closing.append(_CLOSING[token])
        elif closing[-1:] == [token]:
            closing.pop()
    endings = [after, f":{after}", after + "".join(reversed(closing))]
    whole_line = locate_span(cursor.file, cursor.line, 1, len(snapshot.buffers.get_line(cursor.file, cursor.line)))
    candidates = [
        snapshot.apply_edits([Edit(whole_line, before + CURSOR_MARKER + ending)]) for ending in dict.fromkeys(endings)
    ]
    repaired = (each.repair(cursor.file) for each in candidates)
    for candidate in chain(candidates, repaired):
        if candidate.read_document(cursor.file) and CURSOR_MARKER in candidate.buffers.get_line(*cursor[:2]):
            return candidate
    return snapshot


@dataclass
class _Completer:
    name: Name
    namespace: Namespace

    def iterate_items(self, *, starts_line: bool, has_colon: bool) -> Items:
        name, site = self.name, self.name.site
        if site.kind in ("field", "keyword"):
            assert site.parent
            yield from _iterate_keys(site.parent, has_colon)
            return
        yield from self._iterate_values()
        if site.kind == "value" and starts_line and site.node.text == CURSOR_MARKER:  # the first key of a mapping
            yield from _iterate_keys(site, has_colon)
        if name.callee and name.role in (Role.OPERAND, Role.NONE, Role.PARAMETER) and name.text == CURSOR_MARKER:
            yield from self._iterate_parameters()

    def _iterate_values(self) -> Items:
        name, site, namespace = self.name, self.name.site, self.namespace
        qualifier = split_name(name.text)[0]
        if name.is_declaration and not site.find_record(Copied):
            if name.role is Role.COLUMN and namespace.loaded:  # an output column that is not declared yet
                yield from _make_items(set(namespace.loaded.spec.output.columns) - namespace.columns.keys())
        elif qualifier:
            yield from self._iterate_fields(qualifier) if name.role is not Role.NONE else ()
        elif name.role is Role.CALLEE or (site.owner is Use and not name.callee and site.key in ("use", "")):
            yield from self._iterate_callees()
        elif name.role is Role.OPERAND:
            yield from self._iterate_operands()
        elif name.role is Role.COLUMN:
            yield from _make_variable_items(namespace.columns)
        elif name.role in (Role.FIELD, Role.COLUMN_AND_FIELD):
            yield from self._iterate_fields(namespace.find_read_dataset(site))
        elif name.role is Role.OWN_FIELD and (intermediate := namespace.find_intermediate(site)):
            yield from _make_variable_items(namespace.get_fields(intermediate.id))
        elif name.role is Role.DATASET:
            own = namespace.find_intermediate(site)
            others = [each for each, declared in namespace.intermediates.items() if declared is not own]
            others += ["SELF"] * (site.field == "dataset" and bool(namespace.loaded and namespace.loaded.spec.rows))
            yield from self._make_dataset_items([*namespace.inputs, *([] if site.find_record(Copied) else others)])
        elif name.role is Role.WINDOW and namespace.loaded:
            yield from _make_items(namespace.loaded.spec.windows)
        elif name.role is Role.CODELIST and namespace.project:
            for key, codelist in namespace.project.codelists.items():
                yield lsp.CompletionItem(key, kind=ItemKind.Enum, detail=str(codelist.name))
        elif name.role is Role.FUNCTION and namespace.project:
            yield from _make_items(namespace.project.functions, ItemKind.Function)
        elif (site.owner, site.field) in {(model, "type") for model in FILE_MODELS.values()}:
            yield from _make_items(FILE_MODELS)
        if site.kind == "value" and not qualifier:
            yield from _make_items(_iterate_choices(name.types if name.callee else site.types))

    def _iterate_fields(self, dataset: str) -> Items:
        fields, intermediate = self.namespace.get_fields(dataset), self.namespace.intermediates.get(dataset)
        if intermediate and intermediate.columns is not None:
            fields = {name: each for name, each in fields.items() if name in intermediate.columns}
        return _make_variable_items(fields)

    def _iterate_operands(self) -> Items:
        """A filter of records reads only their fields, and `output` only columns."""
        site, namespace = self.name.site, self.namespace
        intermediate, template = namespace.find_intermediate(site), site.find_record(RowTemplate)
        columns, datasets = dict(namespace.columns), [*namespace.inputs, *namespace.intermediates]
        if site.is_in_field(Specification, "filter") or site.is_in_field(RowTemplate, "group_by"):
            driver = template.get_text("dataset") if template else namespace.loaded and namespace.loaded.spec.base
            columns, datasets = (columns, []) if driver == "SELF" else ({}, [driver] if driver else [*namespace.inputs])
        elif site.find_record(Output):
            datasets = []
        elif intermediate and site.is_in_field(Intermediate, "filter", "order_by", "derivations"):
            own_dataset = [str(namespace.loaded.spec.domain)] if namespace.loaded and intermediate.key else []
            columns = {}
            datasets = [*filter(None, [intermediate.dataset, intermediate.inner_join]), *own_dataset]
        elif site.is_in_field(Column, "derivation") and (column := site.find_record(Column)):
            columns.pop(column.get_text("name"), None)
        if site.is_in_field(Aggregate, "filter") and namespace.loaded:  # the current row
            datasets.append(namespace.loaded.spec.domain)
        yield from _make_variable_items(namespace.get_unqualified_fields(site) | columns)
        yield from self._make_dataset_items(datasets)
        if site.owner is not Template:
            yield from self._iterate_callees()

    def _iterate_callees(self) -> Items:
        site = self.name.site
        is_use = site.owner is Use and not self.name.callee and site.key in ("use", "")
        for name, rule in self.namespace.rules.items():
            if ("value" in rule.fields) != is_use:
                yield _make_documented_item(name, ItemKind.Function, document_rule(name, rule))
        if not is_use:
            is_aggregate = self.name.callee.lower() == Aggregate.keyword or site.is_in_field(Aggregate, "expr")
            is_predicate = site.field_type.annotation is Type.BOOL
            kind: FormulaKind = "aggregate" if is_aggregate else "predicate" if is_predicate else "formula"
            for name in list_functions(kind):
                yield _make_documented_item(name, ItemKind.Function, document_function(name))
            for name, model in OPERATIONS.items():
                yield _make_documented_item(name, ItemKind.Function, document_class(model))

    def _iterate_parameters(self) -> Items:
        callee = self.name.callee.lower()
        model, rule = OPERATIONS.get(callee), self.namespace.rules.get(callee)
        suffix = "" if self.name.role is Role.PARAMETER else " = "
        for name in get_argument_types(model) if model else read_parameters(rule and rule.fields.get("params")):
            yield lsp.CompletionItem(name, kind=ItemKind.Property, insert_text=name + suffix)

    def _make_dataset_items(self, names: Iterable[str]) -> Items:
        for name in names:
            declared: Input | None = self.namespace.inputs.get(name)
            yield lsp.CompletionItem(str(name), kind=ItemKind.Module, detail=str(declared.path) if declared else None)


def _iterate_keys(site: Site, has_colon: bool) -> Items:
    """Yield the keys that the mapping at `site` may have besides its present ones."""
    present = {key for key in site.node.fields if CURSOR_MARKER not in key}
    outermost = [each for each in site.iterate_ancestors() if each.node is site.node][-1]
    for keys in _iterate_key_sets(outermost.types, present):
        for key, documentation in keys.items():
            if key not in present:
                item = _make_documented_item(key, ItemKind.Property, documentation)
                item.insert_text = key if has_colon else f"{key}: "
                yield item


def _iterate_key_sets(types: FieldTypes, present: set[str]) -> Iterator[dict[str, str]]:
    """Yield the documentation by key of each alternative in `types` that can have the `present` keys."""
    for base, is_node, annotation, element_types, _ in types:
        if base is list:
            yield from _iterate_key_sets(element_types, present)
        elif base in TAGGED_UNIONS and annotation not in (Type.BOOL, "aggregate"):
            if not present:
                yield {keyword: document_class(model) for keyword, model in TAGGED_UNIONS[base].items()}
            elif base is Expr and present <= get_fields(Source).keys():
                yield {name: document_field(Source, name) for name in get_fields(Source)}
        elif is_node and base not in (Constant, Expr):
            fields = get_fields(base)
            if base.shorthand and base not in (Source, OrderTerm, Aggregate):
                yield from _iterate_key_sets(fields[base.shorthand].types, present)
            if not present or issubclass(base, File) or not present.isdisjoint(fields):
                yield {name: document_field(base, name) for name in fields}


def _iterate_choices(types: FieldTypes) -> Iterator[str]:
    for base, _, _, element_types, choices in types:
        if base is Literal or base is bool:
            yield from choices or ("true", "false")
        elif base is list:
            yield from _iterate_choices(element_types)
        elif base in TAGGED_UNIONS and base is not Expr:  # a check without required fields is just its name
            models = TAGGED_UNIONS[base].items()
            yield from (name for name, model in models if not any(each.required for each in get_fields(model).values()))


def _make_items(labels: Iterable[str], kind: lsp.CompletionItemKind = ItemKind.EnumMember) -> Items:
    return (lsp.CompletionItem(str(label), kind=kind) for label in labels)


def _make_variable_items(variables: Mapping[str, Variable]) -> Items:
    for name, (_, dtype, label) in variables.items():
        yield lsp.CompletionItem(name, kind=ItemKind.Field, detail=f"{dtype} {label}".strip() or None)


def _make_documented_item(label: str, kind: lsp.CompletionItemKind, documentation: str) -> lsp.CompletionItem:
    content = lsp.MarkupContent(lsp.MarkupKind.Markdown, documentation)
    return lsp.CompletionItem(str(label), kind=kind, documentation=content)
