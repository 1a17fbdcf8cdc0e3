lifecycle: draft
standard: ADaM
domain: ADSL
covers: [rules, formula_calls, impute]
review:
  # These concerns are model-written.
  concerns:
    - >-
      The last day of February depends on the year; the case has a leap year.
    - >-
      A milestone can precede the first dose; the case gives it a negative day.
    - >-
      A subject can be untreated; the case gives a date but no study day.
