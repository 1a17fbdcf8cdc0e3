import pytest

from tests.kit import derive_column


@pytest.mark.parametrize(
    "derivation",
    [
        "-0.0", '"-0.0"', "Z", "-Z", "Z * X", "Z / X", "MOD(X, 0.5)", "CEIL(X)", "TRUNC(X)", "ROUND(X / 2)",
        "POWER(X, 2001)", "{mapping: {source: S, dict: {-PT0S: -0.0}}}", "{duration_value: {source: S, unit: day}}",
    ],
)  # fmt: skip
def test_no_float_is_a_negative_zero(derivation):
    assert repr(derive_column(derivation, "float", X=[-0.5], Z=[-0.0], S=["-PT0S"])) == "[0.0]"


def test_text_does_not_convert_to_a_negative_zero():
    assert repr(derive_column("S", "float", S=["-0", "-.0", "-1e-400"])) == "[0.0, 0.0, 0.0]"


@pytest.mark.parametrize(
    ("reducer", "expected"), [("MEAN", 4.1), ("VARIANCE", 0), ("STDDEV", 0), ("SUM", 4.1 + 4.1 + 4.1 + 4.1 + 4.1 + 4.1)]
)
def test_equal_values_have_that_mean_and_no_variance(reducer, expected):
    derivation = f'{{aggregate: {{expr: "{reducer}(X)", group_by: [G]}}}}'
    assert derive_column(derivation, "float", X=[4.1] * 6 + [None], G=[1] * 7) == [expected] * 7
