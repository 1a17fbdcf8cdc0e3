lifecycle: draft
standard: SDTM
domain: CM
covers: [source, to_date]
review:
  # These concerns are model-written.
  concerns:
    - >-
      A plain range join doubles a record that starts on a changeover day; the
      case gives that day to the later element.
    - >-
      A partial date can compare as if it lay in an element; the case gives it
      no epoch.
    - >-
      A medication can start before or after the trial; the case keeps its
      record without an epoch.
