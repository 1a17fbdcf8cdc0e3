lifecycle: draft
standard: ADaM
domain: ADPC
covers: [diff, duration_value, aggregate, first_available, case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A trough sample can share its minute with the next dose; the case times
      it from the dose before.
    - >-
      A sample can be drawn after midnight; the case subtracts full dates and
      times.
    - >-
      A result below the limit is text; the case reads it as zero and a blank
      result as missing.
