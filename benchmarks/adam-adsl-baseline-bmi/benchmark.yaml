lifecycle: draft
standard: ADaM
domain: ADSL
covers: [source, cut, round_half_away_from_zero]
review:
  # These concerns are model-written.
  concerns:
    - >-
      An index just under 25 can round up to it; the case groups the rounded
      value.
    - >-
      The latest weight may be blank or follow the first dose; the case skips
      both kinds.
    - >-
      A missing index could fall into the lowest group; the case gives it no
      group.
