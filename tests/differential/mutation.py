"""Typical user errors: one node of a valid specification omitted, mistyped or moved."""

import re
from copy import replace

from tests.differential.shrinking import edit_document, walk_document

_INVALID_VALUES = [
    None,
    0,
    -1,
    1.5,
    True,
    "",
    "x",
    "first",
    "A.F",
    "C.S",
    "N",
    "1 +",
    [],
    {},
    ["N", "N"],
    {"x": 1},
    2**63,
]
_NAME = re.compile(r"\b[A-Z]+[0-9]*(?:\.[A-Z]+[0-9]*)?\b")


def mutate_example(example, random):
    """Return `example` with one mutation, which may be harmless."""
    spec = example.spec
    parts = [
        (key_path, part)
        for key_path, part in walk_document(spec)
        if "types" not in key_path[:-1] and key_path[-1] != "path"
    ]
    (key_path, part), roll = random.choice(parts), random.random()
    if roll < 0.2:
        return replace(example, spec=edit_document(spec, key_path))
    if roll < 0.4:
        new = random.choice(_INVALID_VALUES)
    elif roll < 0.7 and isinstance(part, str) and (names := list(_NAME.finditer(part))):
        match = random.choice(names)
        others = _NAME.findall(" ".join(text for _, text in parts if isinstance(text, str)))
        new = part[: match.start()] + random.choice(others) + part[match.end() :]
    elif roll < 0.85 and isinstance(part, dict):
        new = part | dict(
            [random.choice([(other_path[-1], other) for other_path, other in parts if isinstance(other_path[-1], str)])]
        )
    else:
        new = random.choice([other for _, other in parts if type(other) is type(part)])
    return replace(example, spec=edit_document(spec, key_path, new))
