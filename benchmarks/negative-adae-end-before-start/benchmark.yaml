lifecycle: draft
standard: ADaM
domain: ADAE
covers: ["verify:assert"]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A negative duration would pass into summaries unseen; the case stops
      instead.
    - >-
      An ongoing event has no end date; the case does not stop for it.
    - >-
      An event can start and end on one day; the case allows that.
