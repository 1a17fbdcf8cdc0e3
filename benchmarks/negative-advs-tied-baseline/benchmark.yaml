lifecycle: draft
standard: ADaM
domain: ADVS
covers: [baseline_flag]
review:
  # These concerns are model-written.
  concerns:
    - >-
      Taking the later record would make baseline depend on how the file was
      sorted; the case stops instead.
    - >-
      Flagging both would double every record joined to baseline; the case
      allows one flag.
    - >-
      A tie on an earlier date does no harm; the case has one and does not stop
      for it.
