import pytest

from tests.kit import derive_column


@pytest.mark.parametrize(("otherwise", "default"), [("", None), (", {otherwise: -1}", -1)])
@pytest.mark.parametrize("row_count", [70, 300])
def test_a_long_case_selects_the_first_true_branch(otherwise, default, row_count):
    branches = ", ".join(f"{{when: X <= {limit}, then: {limit}}}" for limit in range(65))
    expected = [x if x < 65 else default for x in range(row_count)]
    assert derive_column(f"{{case: [{branches}{otherwise}]}}", "int", X=list(range(row_count))) == expected
