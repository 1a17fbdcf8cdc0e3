lifecycle: draft
standard: ADaM
domain: ADTTE
covers: [least, first_available, diff, case]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Progression and death can share a date; the case reports progression.
    - >-
      The last assessment may not be evaluable; the case censors at the one
      before it.
    - >-
      A subject may have no evaluable assessment; the case censors at
      randomization, on day 1.
