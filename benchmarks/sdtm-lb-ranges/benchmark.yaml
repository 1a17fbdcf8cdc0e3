lifecycle: draft
standard: SDTM
domain: LB
covers: [case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      The same result can be low for one sex and normal for the other; the case
      has a haemoglobin value that is.
    - >-
      A test may have no range; the case keeps its record and leaves the unit,
      limits and indicator missing.
    - >-
      A missing result sorts below every limit in SAS; the case expects no
      indicator, not LOW.
