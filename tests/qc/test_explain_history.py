import pytest
from kit import run_derivation

import yamaa

PREVIOUS = "- {name: P, type: int, derivation: {row_value: {source: V, offset: -1, window: {order_by: [N]}}}}"


@pytest.fixture(scope="module")
def run():
    return run_derivation("COALESCE(P, 0) + X", "int", PREVIOUS, X=[1] * 60)


def test_a_long_calculated_history_names_the_cell_that_continues_it(run):
    cell = yamaa.explain(run, "V", row=60)
    assert "V = 49  (for earlier rows, explain X.V --row 49)" in str(cell)
    assert "for earlier rows, explain X.V --row 49" in str(cell.to_dict())
    assert str(cell).count("\n") == str(yamaa.explain(run, "X.V", row=49)).count("\n")
    assert len(cell.sources) == 60


def test_a_short_calculated_history_is_shown_whole(run):
    assert "for earlier rows" not in str(yamaa.explain(run, "V", row=11))
