lifecycle: draft
standard: ADaM
domain: ADRS
covers: [aggregate, formula_calls]
review:
  # These concerns are model-written.
  concerns:
    - >-
      The confirming assessment can be exactly 28 days later; the case has 27
      and 28 days.
    - >-
      A partial response cannot confirm a complete one; the case has that
      sequence.
    - >-
      The assessments of one subject are not stored in date order.
