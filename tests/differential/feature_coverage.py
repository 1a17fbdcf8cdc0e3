"""The features of the language, and those that a specification uses."""

import re
from functools import cache

from tests.differential.shrinking import walk_document
from yamaa.compiler.model import spec
from yamaa.compiler.model.checks import COLUMN_CHECKS, DATASET_CHECKS
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.ops import OPERATIONS, base, windows
from yamaa.compiler.syntax.operators import FUNCTIONS, REDUCERS

_SECTIONS = {
    "spec": spec.Specification,
    "input": spec.Input,
    "output": spec.Output,
    "columns": spec.Column,
    "copy": spec.Copied,
    "intermediates": spec.Intermediate,
    "nearest": spec.Nearest,
    "pivot": spec.Pivot,
    "repeat": spec.Repetition,
    "rows": spec.RowTemplate,
    "between": base.Range,
    "order_by": base.OrderTerm,
    "derivation": base.Derivation,
    "window": windows.Window,
}
_NODES = OPERATIONS | COLUMN_CHECKS | DATASET_CHECKS | _SECTIONS
NOT_GENERATED = {
    *("SIGNIF()", "date_text.forms=dd_mon_yyyy", "input.sheet"),  # the reference has nothing like them
    *("input.encoding", "input.byte_order_mark", "input.relative_to", "output.relative_to", "spec.submission"),
    *("spec.encoding", "spec.metadata", "columns.metadata", "copy.submission", "input.types=str"),
    *("spec.allow", "spec.working", "input.rule_table", "input.origin"),
}


@cache
def list_language_features():
    """Return each function, reducer and field of the model, and each permitted word other than a default."""
    features = {f"{name}()" for name in [*FUNCTIONS, *REDUCERS]}
    for keyword, node in _NODES.items():
        for name, field_info in get_fields(node).items():
            words = {
                word for shape in field_info.types for each in (shape, *shape.element_types) for word in each.choices
            }
            features |= {f"{keyword}.{name}"} | {
                f"{keyword}.{name}={w}" for w in words if w != getattr(node, name, None)
            }
    return {each for each in features if not {each, each.partition("=")[0]} & NOT_GENERATED}


def find_used_features(document):
    features = set()
    for key_path, part in walk_document({"spec": document}):
        names = [name for name in key_path if isinstance(name, str)]
        if names[1:2] == ["input"] and len(names) > 3:
            names = [names[1], names[3]]
        if shorthand := getattr(_NODES.get(names[-1]), "shorthand", ""):
            features.add(f"{names[-1]}.{shorthand}")
        features.add(field := ".".join(names[-2:]))
        if isinstance(part, str):
            features |= {f"{field}={part}", *(f"{name.upper()}()" for name in re.findall(r"(\w+)\(", part))}
    return features & list_language_features()
