lifecycle: draft
standard: SDTM
domain: DM
covers: [source, str_template, mapping, diff, case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Dividing days by 365.25 can be wrong around a birthday; the case has
      consent on a birthday and on the day before one.
    - >-
      Site and subject numbers look numeric; the case keeps their leading
      zeros.
    - >-
      An item can be blank or have no record at all; the case treats both as
      not collected.
