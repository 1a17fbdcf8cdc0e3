"""Finds the transitive references of unbound declarations, for the decisions that precede binding."""

from collections.abc import Iterable

from yamaa.compiler.model.ops.records import Aggregate, Odm
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.model.spec import Specification
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Identifier, Node


def find_dependencies(spec: Specification, roots: Iterable[Node | None]) -> tuple[set[str], set[str]]:
    """Return the columns, and the inputs and intermediates, that `roots` refer to directly or transitively."""
    columns = {str(column.name): column for column in spec.columns}
    intermediates = {str(declared.id): declared for declared in spec.intermediates}
    column_names: set[str] = set()
    dataset_names: set[str] = set()
    pending = list(roots)
    while pending:
        root = pending.pop()
        for node in root.walk() if root else ():
            dataset = node.item.partition(".")[0] if isinstance(node, Odm) else getattr(node, "qualifier", "")
            dataset = "" if dataset == spec.domain else dataset
            if dataset and dataset not in dataset_names:
                dataset_names.add(dataset)
                if declared := intermediates.get(dataset):
                    keys = declared.key if isinstance(declared.key, list) else []
                    pending += [declared, *_make_identifiers(keys, [declared.dataset, declared.inner_join])]
                    pending += _make_identifiers([], [declared.expand.dataset] if declared.expand else [])
            elif isinstance(node, Identifier) and not dataset and node.name in columns.keys() - column_names:
                column_names.add(node.name)
                pending += [columns[node.name], *(row.derivations.get(LocatedStr(node.name)) for row in spec.rows)]
    return column_names, dataset_names


def find_referenced_inputs(spec: Specification) -> list[LocatedStr]:
    """Return the inputs that the output depends on."""
    roots = [
        *_make_identifiers([*spec.output.columns, *spec.keys], [spec.base, *(row.dataset for row in spec.rows)]),
        *_make_identifiers([], [row.locf.dataset if row.locf else row.for_each for row in spec.rows]),
        *(column for column in spec.columns if column.verifications),
        *(declared for declared in spec.intermediates if declared.verifications),
        *(clause for row in spec.rows for clause in (row.filter, *(row.group_by or []))),
        spec.filter,
        spec.output,
        *spec.verifications,
        *spec.windows.values(),
    ]
    _, datasets = find_dependencies(spec, roots)
    return [name for name in spec.input if name in datasets]


def find_non_local_columns(spec: Specification) -> set[str]:
    """Return the columns whose own derivation reads other output rows, directly or through another column."""
    readers: dict[str, list[str]] = {}
    pending = []
    for column in spec.columns:
        dependencies = _find_row_local_dependencies(spec, column.derivation) if column.derivation else set()
        if dependencies is None:
            pending.append(str(column.name))
        for name in dependencies or ():
            readers.setdefault(name, []).append(str(column.name))
    for name in pending:
        pending += readers.pop(name, [])
    return set(pending)


def _find_row_local_dependencies(spec: Specification, derivation: Node) -> set[str] | None:
    """Return the columns that `derivation` and its join keys read, or None if it reads other output rows."""
    columns: set[str] = set()
    qualifiers: set[str] = set()
    pending: list[Node | None] = [derivation]
    while pending:
        root = pending.pop()
        for node in root.walk() if root else ():
            if isinstance(node, (WindowFunction, Aggregate)):
                return None
            if not isinstance(node, Identifier) or node.qualifier in qualifiers:
                continue
            if not (qualifier := LocatedStr(node.qualifier)):
                columns.add(node.name)
                continue
            qualifiers.add(qualifier)
            if lookup := next((declared for declared in spec.intermediates if declared.id == qualifier), None):
                if lookup.dataset == "SELF":
                    return None
                key = None if lookup.inner_join else lookup.key
                columns.update(key if isinstance(key, list) else [])
                pending += [*(key.values() if isinstance(key, dict) else []), lookup.between, lookup.nearest]
                columns.update(
                    read.name
                    for read in lookup.walk()
                    if isinstance(read, Identifier) and read.qualifier == spec.domain
                )
            elif qualifier in spec.input and any(row.dataset not in (None, "SELF", qualifier) for row in spec.rows):
                columns.update(spec.input[qualifier].key or [])
    return columns


def _make_identifiers(columns: list[LocatedStr], datasets: list[LocatedStr | None]) -> list[Identifier]:
    return [
        *(Identifier(name=name, location=name.location) for name in columns),
        *(Identifier(name="", qualifier=name, location=name.location) for name in datasets if name),
    ]
