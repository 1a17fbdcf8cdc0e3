lifecycle: draft
standard: ADaM
domain: ADAE
covers: [row_number, flag, mapping]
review:
  # These concerns are model-written.
  concerns:
    - >-
      An event before treatment could take the first place and leave no flag;
      the case orders emergent events only.
    - >-
      Sequence numbers sorted as text put 10 before 9; the case has such a tie.
    - >-
      A missing severity could sort as the worst; the case ranks it below mild.
