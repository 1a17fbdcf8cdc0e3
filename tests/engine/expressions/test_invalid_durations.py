"""Text that resembles an ISO 8601 duration but is invalid."""

import pytest
from kit import get_conditions, run_derivation


@pytest.mark.parametrize(
    ("derivation", "text", "condition"),
    [
        ("{to_date: {source: S}}", "P1.5Y2M", "invalid_date_text"),
        ("{duration_value: {source: S, unit: day}}", f"P{'9' * 310}D", "invalid_duration_text"),
    ],
    ids=["an early fraction", "beyond a float"],
)
def test_an_invalid_duration_is_rejected(derivation, text, condition):
    assert get_conditions(run_derivation(derivation, S=[text])) == [condition]
