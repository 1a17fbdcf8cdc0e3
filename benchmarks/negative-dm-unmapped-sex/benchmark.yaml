lifecycle: draft
standard: SDTM
domain: DM
covers: [mapping]
review:
  # These concerns are model-written.
  concerns:
    - >-
      An unknown answer could silently become missing; the case stops instead.
    - >-
      A blank answer is not an unknown word; the case codes it as U and does
      not stop for it.
    - >-
      Coding by first letter would turn Mujer into M; the case matches whole
      words.
