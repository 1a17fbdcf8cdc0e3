lifecycle: draft
standard: SDTM
domain: SUPPAE
covers: [mapping]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Many CSV readers take NA for a missing value; the case expects a record
      that holds it.
    - >-
      An unanswered question could give a record with no value; the case makes
      none.
    - >-
      A sequence number turned into text can gain padding or decimals; the case
      expects bare digits.
