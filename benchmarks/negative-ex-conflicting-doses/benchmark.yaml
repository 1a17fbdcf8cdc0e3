lifecycle: draft
standard: SDTM
domain: EX
covers: [source]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Removing duplicates by key would keep one dose at random; the case stops
      instead.
    - >-
      Keeping both records would count the dose twice; the case allows one
      record per line.
    - >-
      Sequence numbers repeat across subjects; the case does not stop for that.
