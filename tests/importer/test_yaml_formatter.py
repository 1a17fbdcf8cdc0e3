from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from yamaa.compiler.syntax.document import parse_document
from yamaa.importer.yaml_formatter import format_document

PIECES = [
    "word",
    "a" * 70,
    " ",
    "  ",
    "\n",
    "\n\n",
    "\t",
    "\r",
    "#",
    ": ",
    "- ",
    ",",
    "'",
    '"',
    "\\",
    "]",
    "1e3",
    "null",
]
TEXT = st.lists(st.sampled_from([*PIECES, "\x85", "\u2028", "\xa0", "é", "😀", "---"]), min_size=1).map("".join)
SCALARS = TEXT | st.integers(-9, 9) | st.booleans() | st.sampled_from([2.5, 1e-7])
KEYS = st.sampled_from(["columns", "label", "output", "1", "a: b"])
FIELDS = st.recursive(
    st.dictionaries(KEYS, SCALARS | st.lists(SCALARS, min_size=1, max_size=4), min_size=1),
    lambda inner: st.dictionaries(KEYS, inner | st.lists(inner, min_size=1, max_size=2), min_size=1),
    max_leaves=4,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(FIELDS)
def test_any_text_reads_back_the_same(fields):
    read = parse_document(format_document("spec", fields), Path("x.yaml")).to_plain()
    assert read == {"yamaa": "1.0", "type": "spec", **fields}


def test_short_values_use_flow_style_and_prose_is_folded():
    column = {"name": "A", "label": "", "origins": [{"type": "Derived"}], "method": "Say it. " * 10 + "End"}
    assert format_document("spec", {"keys": ["A"], "columns": [column, {"name": "B"}]}).splitlines()[2:] == [
        "keys: [A]",
        "",
        "columns:",
        "  - name: A",
        "    origins:",
        "      - {type: Derived}",
        "    method: >-",
        "      Say it. Say it. Say it. Say it. Say it. Say it. Say it. Say it. Say it.",
        "      Say it. End",
        "",
        "  - name: B",
    ]
