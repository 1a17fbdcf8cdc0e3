lifecycle: draft
standard: ADaM
domain: ADAE
covers: [expand, working_dataset, aggregate]
entries:
  python:
    - specification: doses.yaml
    - specification: spec.yaml
review:
  # These concerns are model-written.
  concerns:
    - >-
      A weekly period can end between two doses; the case gives no dose on that
      end date.
    - >-
      An event can start before the first dose, or on the day of a dose; the
      case has both.
    - >-
      A subject can have no dosing period at all.
