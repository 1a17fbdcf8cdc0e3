lifecycle: draft
standard: ADaM
domain: ADLB
covers: [derived_rows, rule_table, baseline_flag]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Two results can tie for the maximum; the case takes the earlier one.
    - >-
      A baseline can be the highest result; the case looks only after day 1.
    - >-
      A subject can lack a baseline, or any later result; the case has both.
