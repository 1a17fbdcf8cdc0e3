lifecycle: draft
standard: SDTM
domain: LB
covers: [source]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A plain join would double the result's record; the case stops instead.
    - >-
      Taking the first entry would hide the revision; the case does not choose.
    - >-
      A repeated entry that no result uses does no harm; the case stops only
      because a result meets it.
