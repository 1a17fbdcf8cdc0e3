"""Empty regular expression matches, unusual operand names and lazy template placeholders."""

import polars as pl
import pytest
from kit import derive_column, get_conditions, run_derivation


@pytest.mark.parametrize(
    ("pattern", "replaced"),
    [
        ("b*", "-a-- -a-"),
        ("b*?", "-a-b- -a-"),
        (r"a|\b", "-b- --"),
        ("a|$", "-b --"),
        (r"a|\B", "--b -"),
        ("^|a", "-ab -"),
    ],
)
def test_an_empty_match_directly_after_a_longer_match_is_replaced(pattern, replaced):
    assert derive_column(f"{{str_replace: {{source: S, pattern: '{pattern}', replacement: '-'}}}}", S=["ab a"]) == [
        replaced
    ]


def test_dotted_fields_and_keyword_names_are_valid_operands():
    tables = {"C": pl.DataFrame({"N": [1], "Subject.ID": ["a"]})}
    lookup = "intermediates: [{id: L, dataset: C, key: [N]}]"
    assert derive_column("{str_template: '<{L.Subject.ID}>'}", extra=lookup, tables=tables) == ["<a>"]
    assert derive_column("{str_pad: {source: L.Subject.ID, width: 2}}", extra=lookup, tables=tables) == [" a"]
    assert derive_column("{str_decimal: {source: OR, decimals: 1}}", OR=[1.25]) == ["1.3"]


def test_a_string_template_short_circuits_after_a_missing_placeholder():
    lookup = "intermediates: [{id: L, dataset: C, key: [N], require_match: true}]"
    tables = {"C": pl.DataFrame({"N": [1], "T": ["b"]})}
    derivation = "{str_template: {template: '{S}{L.T}', missing: none}}"
    assert derive_column(derivation, extra=lookup, tables=tables, S=["a", None]) == ["ab", "none"]
    assert get_conditions(run_derivation(derivation, extra=lookup, tables=tables, S=["a", "c"])) == ["unmatched_key"]


def test_a_position_or_a_row_count_may_exceed_64_bits():
    check = f"verifications: [{{row_count: {{max: {10**20}}}}}]"
    assert derive_column(f"{{str_substr: {{source: S, start: 2, length: {10**20}}}}}", extra=check, S=["abc"]) == ["bc"]
    assert derive_column(f"{{str_substr: {{source: S, start: {10**20}}}}}", S=["abc"]) == [None]


def test_a_class_of_every_character_can_be_repeated_thousands_of_times():
    extraction = r"{str_extract: {source: S, pattern: '^[\s\S]{4800}([\s\S]{1,190})', group: 1, no_match: null}}"
    assert derive_column(extraction, S=["é\n" * 2400 + "end", "é" * 4800]) == ["end", None]
