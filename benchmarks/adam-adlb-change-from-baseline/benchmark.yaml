lifecycle: draft
standard: ADaM
domain: ADLB
covers: [baseline_flag, aggregate, case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      The last record before dosing may have no result; the case takes the last
      one that has.
    - >-
      A baseline of zero makes the percentage undefined; the case gives the
      change and no percentage.
    - >-
      Two results can share the baseline date; the case takes the higher
      sequence number.
