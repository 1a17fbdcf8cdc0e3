lifecycle: draft
standard: ADaM
domain: ADEG
covers: [aggregate, round_half_away_from_zero, flag, row_number]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A blank reading could count as zero or blank the mean; the case averages
      the others.
    - >-
      Rounding halves to even gives 450 for 450.5; the case expects 451, which
      is prolonged.
    - >-
      One high reading need not make a high mean; the case flags only the mean.
