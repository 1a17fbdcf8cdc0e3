"""Errors raised while a verification is evaluated."""

from kit import get_conditions, run_derivation


def test_a_violated_check_does_not_hide_an_error_in_the_next_check():
    checks = "[{allowed_values: {values: [b]}}, {not_missing: {when: 'N / 0 > 1'}}]"
    run = run_derivation(f"S\n  verifications: {checks}", S=["a"])
    assert {*get_conditions(run)} == {"allowed_values_failed", "division_by_zero"}
