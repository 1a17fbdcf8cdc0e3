lifecycle: draft
standard: ADaM
domain: ADLB
covers: [str_decimal]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A binary float holds 2.675 as slightly less, so ordinary formatting gives
      2.67; the case expects 2.68.
    - >-
      A small negative result could show as -0.00; the case expects 0.00.
    - >-
      A result could be wider than eight characters; the case keeps it whole.
