"""Shrinks an example structurally, which takes far fewer runs than shrinking the random choices behind it."""

from copy import deepcopy, replace
from functools import partial

from tests.differential.values import FIELDS

_REQUIRED_KEYS = {"yamaa", "type", "name", "id", "path", "domain", "keys", "dataset", "input", "output", "columns"}


def shrink_example(example, fails, budget=400):
    """Return a smaller example for which `fails` is still true, found in at most `budget` attempts."""
    skipped, progressed = 0, False
    while budget > 0:
        for index, candidate in enumerate(_generate_candidates(example)):
            if index < skipped:
                continue
            budget -= 1
            if not budget or fails(smaller := candidate()):
                example, skipped, progressed = smaller if budget else example, index, True
                break
        else:
            if not progressed:
                break
            skipped, progressed = 0, False
    return example


def walk_document(value, key_path=()):
    """Yield the key path and value of each node, in pre-order."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*key_path, key), child
        yield from walk_document(child, (*key_path, key))


def edit_document(document, key_path, *new):
    """Return a copy with the node at `key_path` replaced by `new`, or removed if `new` is omitted."""
    parent = document = deepcopy(document)
    for key in key_path[:-1]:
        parent = parent[key]
    if new:
        parent[key_path[-1]] = new[0]
    else:
        del parent[key_path[-1]]
    return document


def _generate_candidates(example):
    """Yield functions that each return a smaller example, the largest reduction first."""
    spec, tables = example.spec, example.tables

    def edit_spec(key_path, *new):
        return lambda: replace(example, spec=edit_document(spec, key_path, *new))

    def replace_table(name, records):
        return lambda: replace(example, tables=tables | {name: records})

    for name in [column.get("name") for column in reversed(spec["columns"])]:
        yield lambda name=name: replace(example, spec=_remove_column(spec, name))
    if example.row_count:
        yield lambda: replace(example, row_count=0)
        yield lambda: replace(example, row_count=example.row_count // 2)
    for setting, default in {"is_layered": False, "has_low_thresholds": False, "parts": None}.items():
        if getattr(example, setting):
            yield partial(replace, example, **{setting: default})
    for name, records in tables.items():
        for size in sorted({max(len(records) >> halvings, 1) for halvings in range(5)}, reverse=True):
            for start in range(0, len(records), size):
                yield replace_table(name, records[:start] + records[start + size :])
    for key_path, part in walk_document(spec):
        if key_path[-1] not in _REQUIRED_KEYS and key_path[:2] != ("output", "columns") and key_path[2:3] != ("types",):
            yield edit_spec(key_path)
        if isinstance(part, dict) and isinstance(branches := part.get("case"), list):
            yield from (edit_spec(key_path, b.get("then", b.get("otherwise"))) for b in branches if isinstance(b, dict))
    for name, records in tables.items():
        for field in FIELDS:  # N stays, as this engine skips a line of commas alone
            if field != "N" and any(record[field] is not None for record in records):
                yield replace_table(name, [record | {field: None} for record in records])


def _remove_column(spec, name):
    spec = deepcopy(spec)
    spec["columns"] = [column for column in spec["columns"] if column.get("name") != name]
    spec["output"]["columns"] = [listed for listed in spec["output"]["columns"] if listed != name]
    for template in spec.get("rows", []):
        template.get("derivations", {}).pop(name, None)
    return spec
