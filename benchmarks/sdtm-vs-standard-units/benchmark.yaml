lifecycle: draft
standard: SDTM
domain: VS
covers: [case, round_half_away_from_zero, row_number]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Reading the result as a number loses a trailing zero; the case keeps the
      collected text in VSORRES.
    - >-
      Rounding halves to even gives 70.2 for 70.25; the case expects 70.3.
    - >-
      A unit may be preprinted beside a blank result; the case makes no record
      for it.
