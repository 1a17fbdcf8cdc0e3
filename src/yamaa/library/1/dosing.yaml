yamaa: "1.0"
type: spec
rules:
  single_doses:
    description: >-
      Each record of $dataset once for each dose, at DOSEDTM: from $start, as often as $frequency says, up to $end. A start
      without a time is at 00:00, and an end without one includes its whole day.
    source: admiral 1.6, create_single_dose_dataset.
    params:
      - id
      - {dataset: EX, where: null}
      - {start: "${dataset}.EXSTDTC", end: "${dataset}.EXENDTC", frequency: "${dataset}.EXDOSFRQ"}
    intermediates:
      - id: $id
        dataset: $dataset
        filter: $where
        expand:
          field: DOSEDTM
          start: impute($start, type = datetime, time = first)
          end: impute($end, type = datetime, time = last)
          frequency: $frequency
          index: DOSEN

  last_dose:
    description: The last dose up to $value, by $time, among the records of $doses with the same ${by}.
    source: admiral 1.6, derive_vars_joined in its ADAE template.
    params: [id, value, doses, time: DOSEDTM, by: [USUBJID], closed: both]
    intermediates:
      - id: $id
        dataset: $doses
        key: $by
        between: {value: $value, lower: $time, closed: $closed}
        order_by: ["${doses}.${time}"]
        keep: last
