lifecycle: draft
standard: ADaM
domain: ADQS
covers: [locf, case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A visit can be absent or present without a score; the case fills both.
    - >-
      A score of zero could be taken for a gap; the case keeps it and carries
      it forward.
    - >-
      A subject's first visit can be empty; the case leaves it without a score
      and without a derivation type.
