lifecycle: draft
standard: SDTM
domain: SV
covers: [aggregate, study_day]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Forms are not stored in date order; the case takes the earliest and
      latest date, not the first and last record.
    - >-
      An undated form could blank the visit's dates; the case skips that form.
    - >-
      An unscheduled visit has a fractional number; the case keeps it apart
      from the planned visit before it.
