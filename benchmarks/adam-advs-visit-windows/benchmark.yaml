lifecycle: draft
standard: ADaM
domain: ADVS
covers: [row_number, flag]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Window limits are easily off by one; the case has records on the last day
      of one window and the first of the next.
    - >-
      The record on the target day may have no result; the case chooses among
      records that have one.
    - >-
      A record can fall outside every window; the case keeps it, unassigned.
