"""Adds the fields that choose between a literal rule and its other meaning: see docs/guards.md."""

from copy import deepcopy

from tests.differential.shrinking import walk_document

LITERAL_VALUES = {"match_missing": False, "missing_bound": "skip", "ties": "stored_order", "letters": "ascii"}
"""With these, the result must be that of the reference, which has none of the fields."""
OTHER_VALUES = {"match_missing": True, "missing_bound": "open", "ties": "error", "letters": "unicode"}


def add_explicit_fields(spec, values, random, probability):
    """Return a copy of `spec` that has each field of `values`, with `probability`, wherever it is allowed."""
    spec = deepcopy(spec)
    for key_path, part in list(walk_document(spec)):
        for name in _list_allowed_fields(key_path, part) if isinstance(part, dict) else ():
            if random.random() < probability:
                part.setdefault(name, values[name])
    return spec


def _list_allowed_fields(key_path, part):
    is_window = key_path[-1] == "window" or key_path[:-1] == ("windows",)
    is_allowed = {
        "match_missing": part.get("key", "none") != "none",
        "missing_bound": key_path[-1] == "between",
        "ties": is_window or "keep" in part or "nearest" in part,
        "letters": key_path[-1] == "str_case",
    }
    return [name for name in is_allowed if is_allowed[name]]
