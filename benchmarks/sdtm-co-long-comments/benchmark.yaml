lifecycle: draft
standard: SDTM
domain: CO
covers: [str_replace, str_substr]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Cutting at a fixed place splits a word; the case cuts only at a space.
    - >-
      The space at a cut could start the next variable; the case drops it.
    - >-
      Comments hold commas and quotation marks; the case expects them back
      unchanged.
