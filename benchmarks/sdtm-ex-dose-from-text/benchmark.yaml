lifecycle: draft
standard: SDTM
domain: EX
covers: [str_extract, str_case, mapping, case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Taking the first number would read a range as one dose; the case keeps a
      range as a description.
    - >-
      The words twice daily end with daily; the case expects BID for them.
    - >-
      A dose of zero could be taken for no dose; the case keeps it as the
      number 0.
