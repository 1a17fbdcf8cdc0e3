import polars as pl
import pytest

from tests.kit import get_conditions, run_derivation
from yamaa.compiler.binder.constants import is_convertible
from yamaa.compiler.syntax.node import Constant
from yamaa.kernels.casts import parse_text
from yamaa.types import Type

TEXTS = [
    "1", "-.5", "5.", "1e2", "1e999", ".", ".inf", "-.nan", ".iNf", " 1", "", "9223372036854775807",
    "9223372036854775808", "-9223372036854775809", "-9223372036854775809.0", "0" * 5000 + "1", "2024-02-29",
    "2023-02-29", "0000-01-01", "2024-02-29T08:30", "2024-02-29T24:00", "08:30", "24:00", "08:30:60",
]  # fmt: skip


@pytest.mark.parametrize("dtype", Type.ANY)
def test_the_binder_and_the_engine_agree_on_which_text_converts(dtype):
    actual = [is_convertible(Constant(value=text, location=None), dtype) for text in TEXTS]
    assert actual == (~parse_text(pl.Series(TEXTS), dtype)[1]).to_list()


@pytest.mark.parametrize(
    ("derivation", "is_refused"),
    [
        ("{first_available: {sources: [X], missing: none}}", True),
        ("{first_available: {sources: [X], missing: 1.5}}", True),
        ("{first_available: {sources: [X], missing: '2'}}", False),
        ("{flag: {condition: X = 1, true_value: 1, false_value: N, missing: null}}", True),
        ("{case: [{when: X = 1, then: {mapping: {source: X, dict: {1: 1}, unmapped: other}}}]}", True),
        ("{value: X, unconvertible: none}", True),
        ("{value: {first_available: {sources: [X], missing: none}}, unconvertible: 0}", False),
        ("{mapping: {source: X, dict: {1: 1, 2: two}}}", False),
        ("{case: [{when: X = 1, then: 1}, {otherwise: \"'none'\"}]}", False),
    ],
)
def test_an_unreached_handler_must_convert(derivation, is_refused):
    assert get_conditions(run_derivation(derivation, "int", X=[1])) == ["conversion_failed"] * is_refused


def test_a_formula_literal_in_a_handler_gets_its_spelling_as_a_hint():
    (error,) = run_derivation("{value: S, unconvertible: \"DATE '1900-01-01'\"}", "date", S=["2024-01-01"]).errors
    assert error.hint.endswith("write '1900-01-01'.")
