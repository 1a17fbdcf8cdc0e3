yamaa: "1.0"
type: spec
rules:
  analysis_datetime:
    description: An analysis datetime, with its date, its imputation flags and its study day, on which $reference is day 1.
    source: admiral 1.6, derive_vars_dtm, derive_vars_dtm_to_dt and derive_vars_dy.
    params: [prefix, label, value, reference: TRTSDT]
    columns:
      - {name: "${prefix}DTM", type: datetime, label: "${label} Datetime", derivation: $value}
      - {name: "${prefix}DT", type: date, label: "${label} Date", derivation: "to_date(${prefix}DTM)"}
      - {name: "${prefix}DTF", type: str, label: "${label} Date Imputation Flag", derivation: "imputation_flag(${prefix}DT, date)"}
      - {name: "${prefix}TMF", type: str, label: "${label} Time Imputation Flag", derivation: "imputation_flag(${prefix}DTM, time)"}
      - {name: "${prefix}DY", type: int, label: "${label} Relative Day", derivation: "study_day(${prefix}DT, $reference)"}

  treatment_emergent:
    description: >-
      Y for an event of a treated subject that starts on or after $first_dose, or whose start is missing, unless it ended
      before $first_dose. If a window of days is set, the event must also start within it after $last_dose.
    source: admiral 1.6, derive_var_trtemfl, without its cases of worsening intensity.
    params: [days: null, start: ASTDT, end: AENDT, first_dose: TRTSDT, last_dose: TRTEDT]
    value:
      case:
        - {when: $first_dose IS NULL OR $end < $first_dose, then: null}
        - {if: $days, when: $start > $last_dose + $days DAYS, then: null}
        - {when: $start IS NULL OR $start >= $first_dose, then: "'Y'"}

  on_treatment:
    description: >-
      Y for a record of a treated subject whose $date is missing, or lies from $first_dose to $days days after $last_dose.
      Treatment without an end is ongoing.
    source: admiral 1.6, derive_var_ontrtfl.
    params: [days: 0, before_dose: null, date: ADT, first_dose: TRTSDT, last_dose: TRTEDT]
    value:
      case:
        - {when: $first_dose IS NULL OR $date < $first_dose, then: null}
        - {if: $before_dose, when: $date = $first_dose AND $before_dose, then: null}
        - {when: $date > $last_dose + $days DAYS, then: null}
        - otherwise: "'Y'"

  first_occurrence:
    description: Y on the first record of each combination of ${by}. Of records that tie, the earlier one is first.
    source: admiral 1.6, derive_var_extreme_flag.
    params: [by, order, where: null]
    value:
      case:
        - {unless: $where, when: "row_number(group_by = [$by], order_by = [$order]) = 1", then: "'Y'"}
        - {if: $where, when: "row_number(group_by = [$by], order_by = [$order], filter = $where) = 1", then: "'Y'"}

  time_to_event:
    description: >-
      The earliest of the events or, without one, the latest of the censorings. Of several on one date, the one listed first
      counts. The time is in days, with $start as day 1. A date before $start stops the run.
    source: admiral 1.6, derive_param_tte.
    params: [events, censorings, start: STARTDT]
    columns:
      - name: TTE_EVENT
        type: date
        derivation:
          least:
            - for: &source [description, date, where: null, domain: null, variable: null, sequence: null, reason: null]
              in: $events
              yield: &candidate case($date IS NOT NULL AND $where, $date)
      - name: TTE_CENSORING
        type: date
        derivation: {greatest: [{for: *source, in: $censorings, yield: *candidate}]}
      - name: TTE_SOURCE  # the number of the event, or minus that of the censoring
        type: int
        derivation:
          case:
            - {for: *source, in: $events, yield: {when: $date = TTE_EVENT AND $where, then: $index}}
            - {for: *source, in: $censorings, yield: {when: $date = TTE_CENSORING AND $where, then: -$index}}
      - {name: ADT, type: date, label: Analysis Date, derivation: "COALESCE(TTE_EVENT, TTE_CENSORING)"}
      - {name: AVAL, type: float, label: Analysis Value, derivation: "diff($start, ADT, day, closed = both)"}
      - {name: CNSR, type: int, label: Censor, derivation: "case(TTE_EVENT IS NOT NULL, 0, TTE_CENSORING IS NOT NULL, 1)"}
      - name: EVNTDESC
        type: str
        label: Event or Censoring Description
        derivation:
          case:
            - {for: *source, in: $events, yield: {when: TTE_SOURCE = $index, then: "'${description}'"}}
            - {for: *source, in: $censorings, yield: {when: TTE_SOURCE = -$index, then: "'${description}'"}}
      - name: CNSDTDSC
        type: str
        label: Censor Date Description
        derivation: {case: [{for: *source, in: $censorings, yield: {when: TTE_SOURCE = -$index, then: "'${reason}'"}}]}
      - name: SRCDOM
        type: str
        label: Source Data
        derivation:
          case:
            - {for: *source, in: $events, yield: {when: TTE_SOURCE = $index, then: "'${domain}'"}}
            - {for: *source, in: $censorings, yield: {when: TTE_SOURCE = -$index, then: "'${domain}'"}}
      - name: SRCVAR
        type: str
        label: Source Variable
        derivation:
          case:
            - {for: *source, in: $events, yield: {when: TTE_SOURCE = $index, then: "'${variable}'"}}
            - {for: *source, in: $censorings, yield: {when: TTE_SOURCE = -$index, then: "'${variable}'"}}
      - name: SRCSEQ
        type: int
        label: Source Sequence Number
        derivation:
          case:
            - {for: *source, in: $events, yield: {when: TTE_SOURCE = $index, then: ($sequence)}}
            - {for: *source, in: $censorings, yield: {when: TTE_SOURCE = -$index, then: ($sequence)}}
    verifications:
      - assert: {when: ADT IS NOT NULL AND $start IS NOT NULL, require: ADT >= $start}
