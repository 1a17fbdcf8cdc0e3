"""A specification as one document: with its layers merged, its shorthands expanded and its unused members removed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.document import YamlNode
from yamaa.diagnostics import SourceLocation
from yamaa.system.paths import make_relative_path

_FILE_FIELD = re.compile(r"input\.[^.]+(\.path|\.schema)?|output\.(path|report)|.*\.mapping\.dict")


class Origin(str):
    """The path of the file that defines a value. Indexed by name, it also gives the value's location there."""

    __slots__ = ("details",)
    details: dict[str, object]

    def __getitem__(self, key: Any) -> Any:
        return self.details[key] if isinstance(key, str) else super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        return key in self.details or (isinstance(key, str) and super().__contains__(key))

    def get(self, key: str, default: object = None) -> object:
        return self.details.get(key, default)

    def keys(self) -> Iterable[str]:
        return self.details.keys()

    def values(self) -> Iterable[object]:
        return self.details.values()

    def items(self) -> Iterable[tuple[str, object]]:
        return self.details.items()


def resolve_specification(plan: LogicalPlan) -> dict[str, Any]:
    loaded, document = plan.loaded, _prune_document(plan)
    return {
        "name": plan.name,
        "path": str(loaded.path),
        "specification": _to_plain_data(document, loaded.path.parent),
        "layers": [str(path) for path in loaded.layer_paths],
        "resources": [str(path) for path in plan.resources],
        "origins": dict(_iter_origins(document, "")),
        "pruned": list(_iter_pruned(loaded.document, set(_iter_paths(document)))),
        "language_version": loaded.spec.yamaa,
    }


def _prune_document(plan: LogicalPlan) -> YamlNode:
    document = plan.loaded.document
    fields, used = dict(document.fields), {intermediate.id for intermediate in plan.intermediates}

    def select_fields(item: YamlNode, names: Any) -> YamlNode:
        return item.with_value({name: child for name, child in item.fields.items() if name in names})

    fields["input"] = select_fields(fields["input"], plan.inputs)
    for name, identity, live in (("columns", "name", plan.columns), ("intermediates", "id", used)):
        if name in fields:
            fields[name] = fields[name].with_value(
                [m for m in fields[name].elements if m.fields[identity].text in live]
            )
    if "rows" in fields:
        rows = [
            row.with_value(
                {
                    key: select_fields(item, plan.columns) if key == "derivations" else item
                    for key, item in row.fields.items()
                }
            )
            for row in fields["rows"].elements
        ]
        fields["rows"] = fields["rows"].with_value(rows)
    return document.with_value(fields)


def _to_plain_data(item: YamlNode, directory: Path, *, is_entry_relative: bool = False) -> Any:
    """Convert `item` to plain data in which relative paths start from `directory`."""
    if isinstance(item.value, dict):
        is_entry_relative = "relative_to" in item.value and item.value["relative_to"].text == "entry"
        return {
            _to_plain_key(key): _to_plain_data(child, directory, is_entry_relative=is_entry_relative)
            for key, child in item.value.items()
        }
    if isinstance(item.value, list):
        return [_to_plain_data(child, directory) for child in item.value]
    is_path = (
        isinstance(item.value, str) and _FILE_FIELD.fullmatch(item.location.path) and not Path(item.text).is_absolute()
    )
    if is_path and not is_entry_relative and item.location.file.parent != directory:
        return make_relative_path(item.to_located_str().resolved_path, directory)
    return item.value


def _to_plain_key(key: str) -> object:
    """Return a key that was written as a number as that number, if its text is the same."""
    number = getattr(key, "numeric_value", None)
    return number if number is not None and str(number) == key else str(key)


def _iter_origins(item: YamlNode, pointer: str) -> Iterator[tuple[str, Origin]]:
    """Yield each value's JSON pointer and the file that defines it."""
    children = item.fields or {str(index): member for index, member in enumerate(item.elements)}
    if not children:
        origin = Origin(item.location.file)
        origin.details = _describe_location(item.location)
        yield pointer, origin
    for key, child in children.items():
        yield from _iter_origins(child, f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}")


def _describe_location(location: SourceLocation) -> dict[str, object]:
    positions = {name: getattr(location, name) for name in ("line", "column", "end_line", "end_column")}
    return {"declaring_source": str(location.file), **positions}


def _iter_pruned(
    item: YamlNode, kept_paths: set[str], reported_file: Path | None = None
) -> Iterator[dict[str, object]]:
    """Yield each outermost value that is not in `kept_paths`, and each value inside it that another layer wrote."""
    for child in [*item.fields.values(), *item.elements]:
        is_pruned, file = child.location.path not in kept_paths, child.location.file
        if is_pruned and file != reported_file:
            yield {"spec_path": child.location.path, **_describe_location(child.location)}
        yield from _iter_pruned(child, kept_paths, file if is_pruned else None)


def _iter_paths(item: YamlNode) -> Iterator[str]:
    yield item.location.path
    for child in [*item.fields.values(), *item.elements]:
        yield from _iter_paths(child)
