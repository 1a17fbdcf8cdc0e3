"""Inheritance for any file type: reads the layers that `parent` and `include` name, and merges them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from yamaa.compiler.loader.expand import FIELD_READ, expand_file
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.ops.base import Derivation
from yamaa.compiler.model.spec import Column, File
from yamaa.compiler.syntax.document import DocumentStore, LocatedStr, YamlNode
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path
from yamaa.system.paths import resolve_path

MAX_LAYERS = 100

_PATH_SEGMENT = re.compile(r"""\.?([^.\[\]]+)|\['((?:[^']|'')*)'\]|\["([^"]*)"\]""")
_URI = re.compile(r"[A-Za-z][-+.A-Za-z0-9]+:")


class LayeredFileType(Struct, frozen=True):
    """How the top-level fields of a file type merge. A field that is not named here is replaced whole."""

    name: str
    """The value of `type` in each layer."""
    layer_model: type[File]
    """The model of one layer. It declares whichever of `parent`, `include` and `clear` the type allows."""
    named_lists: Mapping[str, str] = field(default_factory=dict)
    """The lists that merge element by element, each with the field that names an element."""
    named_mappings: tuple[str, ...] = ()
    """The mappings of declarations that merge key by key."""
    merged_records: tuple[str, ...] = ()
    """The records that merge field by field."""

    @property
    def collections(self) -> tuple[str, ...]:
        """The fields that hold named declarations. `clear` cannot remove a whole declaration."""
        return (*self.named_lists, *self.named_mappings)


class LayerReader:
    """Reads and expands the layers of one entry file."""

    def __init__(self, file_type: LayeredFileType, documents: DocumentStore) -> None:
        self.file_type, self.documents = file_type, documents
        self.key_errors: list[Diagnostic] = []
        """The unknown keys of the layers read so far. The caller must report them."""
        self._visited_paths: set[Path] = set()

    def read_layers(
        self, path: Path, location: SourceLocation | None = None, parent: Path | None = None
    ) -> list[YamlNode]:
        """The layers of `path` in merge order. `location` is where it was named, and `parent` overrides its own."""
        return list(self._iterate_layers(path, location, "entry", (), parent))

    def _iterate_layers(
        self,
        path: Path,
        location: SourceLocation | None,
        role: str,
        descendants: tuple[Path, ...],
        parent_override: Path | None = None,
    ) -> Iterator[YamlNode]:
        if (real_path := resolve_path(path)) in descendants:
            raise Error(Diagnostic(Condition.INHERITANCE_CYCLE, f"{format_path(path)} inherits from itself", location))
        if real_path in self._visited_paths:
            message = f"{format_path(path)} is already a layer of this file"
            raise Error(Diagnostic(Condition.DUPLICATE_LAYER, message, location, "Name it only once."))
        if len(self._visited_paths) == MAX_LAYERS:
            message = f"{format_path(path)} exceeds the limit of {MAX_LAYERS} layers"
            raise Error(Diagnostic(Condition.INVALID_SIZE, message, location))
        self._visited_paths.add(real_path)
        missing_condition = Condition.PARENT_NOT_FOUND if role == "parent" else Condition.RESOURCE_PATH_MISSING
        document = self.documents.read(path, location, missing_condition)
        layer, key_errors = expand_file(document, self.file_type.name, self.file_type.layer_model)
        self.key_errors += key_errors
        descendants, parent = (*descendants, real_path), layer.fields.get("parent")
        if parent and role == "include":
            message = "an included file cannot have a parent"
            raise Error(Diagnostic(Condition.PROHIBITED_CONSTRUCT, message, parent.location))
        parent_path = _resolve_layer_path(parent, Condition.INVALID_PARENT_PATH) if parent else None
        if parent_override:
            yield from self._iterate_layers(parent_override, layer.location.with_path("parent"), "parent", descendants)
        elif parent and parent_path:
            yield from self._iterate_layers(parent_path, parent.location, "parent", descendants)
        for included in layer.fields["include"].elements if "include" in layer.fields else []:
            included_path = _resolve_layer_path(included, Condition.RESOURCE_PATH_URI_SCHEME)
            yield from self._iterate_layers(included_path, included.location, "include", descendants)
        yield layer


def read_parent_chain(path: Path, documents: DocumentStore | None = None) -> Iterator[YamlNode]:
    """Yield the unvalidated documents of `path` and its ancestors, up to the first that cannot be read."""
    documents = documents or DocumentStore()
    with suppress(Error):
        for _ in range(MAX_LAYERS):
            yield (document := documents.read(path))
            if not (parent := document.fields.get("parent")):
                return
            path = parent.to_located_str().resolved_path


def _resolve_layer_path(node: YamlNode, uri_condition: Condition) -> Path:
    if _URI.match(node.text):
        message = f"{node.location.path} must be a file path, but {node.text} is a URL"
        raise Error(Diagnostic(uri_condition, message, node.location))
    return node.to_located_str().resolved_path


def merge_layers(layers: list[YamlNode], file_type: LayeredFileType) -> YamlNode:
    """Merge `layers`, later over earlier. During the merge, each named list is a mapping by name."""
    named_lists, merged_names = file_type.named_lists, (*file_type.collections, *file_type.merged_records)
    merged = layers[-1].with_value({})
    for layer in layers:
        if "clear" in layer.fields:
            merged = _apply_clear(merged, [path.to_located_str() for path in layer.fields["clear"].elements], file_type)
        fields = dict(merged.fields)
        for name, node in layer.fields.items():
            node = _index_by_name(node, named_lists[name]) if name in named_lists else node
            fields[name] = merge_nodes(fields[name], node) if name in merged_names and name in fields else node
        merged = merged.with_value(fields)
    return merged.with_value(
        {
            name: node.with_value(list(node.fields.values())) if name in named_lists else node
            for name, node in merged.fields.items()
            if name not in ("encoding", "parent", "include", "clear")
        }
    )


def _index_by_name(named_list: YamlNode, identity_field: str) -> YamlNode:
    by_name: dict[str, YamlNode] = {}
    errors = []
    for element in named_list.elements:
        if not (name := element.fields.get(identity_field)):
            message = f"{element.location.path} lacks the required field {identity_field}"
            errors.append(Diagnostic(Condition.MISSING_REQUIRED_FIELD, message, element.location))
        elif by_name.setdefault(name.text, element) is not element:
            errors.append(Diagnostic(Condition.DUPLICATE_IDENTIFIER, f"{name.text} is declared twice", name.location))
    if errors:
        raise Error(*errors)
    return named_list.with_value(by_name)


def merge_nodes(old: YamlNode, new: YamlNode) -> YamlNode:
    if FIELD_READ in (old.kind, new.kind):
        old, new = (
            YamlNode({"variable": node}, node.location, kind=FIELD_READ) if isinstance(node.value, str) else node
            for node in (old, new)
        )
    if not (isinstance(old.value, dict) and isinstance(new.value, dict) and old.kind == new.kind):
        return new
    changes = {key: merge_nodes(old.value[key], node) if key in old.value else node for key, node in new.value.items()}
    return new.with_value(old.value | changes)


def _apply_clear(inherited: YamlNode, paths: list[LocatedStr], file_type: LayeredFileType) -> YamlNode:
    parsed_paths = [_parse_clear_path(path) for path in paths]
    for path, segments in zip(paths, parsed_paths, strict=True):
        if sum(segments[: len(other)] == other for other in parsed_paths) > 1:
            raise _make_clear_error(path, "another entry already clears it")
        if len(segments) == 2 and segments[0] in file_type.collections:
            raise _make_clear_error(path, "it is a whole declaration", "Leave it unused instead.")
        inherited = _remove_field(inherited, segments, path)
    return inherited


def _parse_clear_path(path: LocatedStr) -> list[str]:
    matches = list(_PATH_SEGMENT.finditer(path))
    if not matches or sum(len(match[0]) for match in matches) != len(path):
        raise _make_clear_error(path, "it is not a path such as columns.AGE.label")
    return [match[1] or (match[2] or "").replace("''", "'") or match[3] or "" for match in matches]


def _remove_field(node: YamlNode, segments: list[str], path: LocatedStr) -> YamlNode:
    if node.kind is Derivation and segments[0] not in get_fields(Derivation):
        segments = ["value", *segments]
    key, *remaining_segments = segments
    if key not in node.fields:
        raise _make_clear_error(path, "nothing is inherited there")
    fields = dict(node.fields)
    if remaining_segments:
        fields[key] = _remove_field(fields[key], remaining_segments, path)
    elif _is_required_field(node, key):
        raise _make_clear_error(path, "it is required", "Write a new value instead.")
    else:
        del fields[key]
    return node.with_value(fields)


def _is_required_field(node: YamlNode, key: str) -> bool:
    if isinstance(node.kind, str):
        return key == node.kind
    return get_fields(node.kind)[key].required or (node.kind, key) == (Column, "type")


def _make_clear_error(path: LocatedStr, reason: str, hint: str | None = None) -> Error:
    return Error(Diagnostic(Condition.INVALID_CLEAR, f"cannot clear {path}: {reason}", path.location, hint))
