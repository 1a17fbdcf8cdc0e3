lifecycle: draft
standard: ADaM
domain: ADAE
covers: [impute, imputation_flag, study_day, shift, flag]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Always taking the first of the month can move an event before treatment;
      the case takes the first dose when it lies in that month.
    - >-
      A complete date before the first dose could be moved too; the case leaves
      complete dates alone.
    - >-
      The end of follow-up is easily off by one; the case has events 28 and 29
      days after the last dose.
