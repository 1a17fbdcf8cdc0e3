lifecycle: draft
standard: ADaM
domain: ADEX
covers: [aggregate, first_available, round_half_away_from_zero]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Leaving a missed infusion out of the plan overstates intensity; the case
      keeps it in the denominator.
    - >-
      A subject who received nothing could get missing values; the case expects
      zeros.
    - >-
      Rounding halves to even gives 81.2 for 81.25; the case expects 81.3.
