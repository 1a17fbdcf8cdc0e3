lifecycle: draft
standard: ADaM
domain: ADSL
covers: [aggregate, greatest, diff, flag, mapping]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Placebo is recorded with a dose of zero; the case counts it as treatment
      but not a zero dose of the active drug.
    - >-
      The last period may have no end date; the case falls back on its start.
    - >-
      A subject with no exposure could be lost in a join; the case keeps that
      subject with SAFFL N.
