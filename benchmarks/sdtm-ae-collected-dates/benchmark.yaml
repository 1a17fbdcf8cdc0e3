lifecycle: draft
standard: SDTM
domain: AE
covers: [date_text, to_date, study_day, mapping, str_case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A partial date could be filled in silently; the case keeps it partial and
      gives it no study day.
    - >-
      Study days are easily off by one; the case has events on the reference
      date and on the day before.
    - >-
      A subject who was never treated has no reference date; the case keeps the
      event without a study day.
