yamaa: "1.0"
type: spec
rules:
  baseline:
    description: >-
      Within each combination of ${by}, the baseline record is the last that has a value of $value and whose $date is on or
      before $reference.
    source: admiral 1.6, derive_var_base.
    params: [reference: TRTSDT, order: null, where: null, by: [USUBJID, PARAMCD], value: AVAL, date: ADT]
    columns:
      - name: ABLFL
        type: str
        label: Baseline Record Flag
        derivation:
          baseline_flag:
            source: $value
            date: $date
            reference: $reference
            window: {group_by: $by, order_by: [$date, $order], filter: $where}
      - {name: BASE, type: float, label: Baseline Value, derivation: "at_baseline($value, [$by])"}
      - {name: BASEC, type: str, label: Baseline Value (C), derivation: "at_baseline(AVALC, [$by])"}
      - {name: BNRIND, type: str, label: Baseline Reference Range Indicator, derivation: "at_baseline(ANRIND, [$by])"}

  at_baseline:
    description: $value on the baseline record with the same ${by}.
    source: admiral 1.6, derive_var_base.
    params: [value, by: [USUBJID, PARAMCD]]
    value: {aggregate: {expr: ONLY($value), group_by: $by, filter: ABLFL = 'Y'}}

  change:
    description: >-
      The change of $value from $base. A percentage is relative to the absolute value of $base. A percentage or a ratio is
      missing where $base is 0.
    source: admiral 1.6, derive_var_pchg.
    params: [where: null, value: AVAL, base: BASE]
    columns:
      - {name: CHG, type: float, label: Change from Baseline, derivation: "case($value IS NOT NULL AND $where, $value - $base)"}
      - {name: PCHG, type: float, label: Percent Change from Baseline, derivation: "CHG / NULLIF(ABS($base), 0) * 100"}
      - {name: R2BASE, type: float, label: Ratio to Baseline, derivation: "$value / NULLIF($base, 0)"}

  reference_range:
    description: >-
      $value against the range from $low to $high, both included, compared to 15 significant digits. One limit suffices.
    source: admiral 1.6, derive_var_anrind.
    params: [value: AVAL, low: ANRLO, high: ANRHI]
    columns:
      - name: ANRIND
        type: str
        label: Analysis Reference Range Indicator
        derivation:
          case:
            - {when: "SIGNIF($value, 15) < SIGNIF($low, 15)", then: "'LOW'"}
            - {when: "SIGNIF($value, 15) > SIGNIF($high, 15)", then: "'HIGH'"}
            - {when: $value IS NOT NULL AND ($low IS NOT NULL OR $high IS NOT NULL), then: "'NORMAL'"}
      - {name: R2ANRLO, type: float, label: Ratio to Normal Range Lower Limit, derivation: "$value / NULLIF($low, 0)"}
      - {name: R2ANRHI, type: float, label: Ratio to Normal Range Upper Limit, derivation: "$value / NULLIF($high, 0)"}

  shift_text:
    description: The shift from $from to $to, as in "LOW to HIGH". A missing value is written as ${missing}.
    source: admiral 1.6, derive_var_shift.
    params: [from: BNRIND, to: ANRIND, missing: "'NULL'"]
    value: str_template(COALESCE($from, '${missing}'), ' to ', COALESCE($to, '${missing}'))

  visit_windows:
    description: >-
      The analysis visit is the one whose window contains $day, both ends included. A missing end is open. The distance from
      the target allows for the absence of a day 0. A day that lies in two windows stops the run.
    source: CDISC wiki, BDS Analysis Visit Windowing Variables; admiral 1.6, vignette on visit and period variables.
    params: [windows, day: ADY]
    columns:
      - name: AVISITN
        type: float
        label: Analysis Visit (N)
        derivation:
          case:
            - for: &window [visit, number, low, target, high]
              in: $windows
              yield: {when: &contains "$day BETWEEN COALESCE($low, $day) AND COALESCE($high, $day)", then: $number}
      - name: AVISIT
        type: str
        label: Analysis Visit
        derivation: {case: [{for: *window, in: $windows, yield: {when: AVISITN = $number, then: "'${visit}'"}}]}
      - name: AWLO
        type: int
        label: Analysis Window Beginning Timepoint
        derivation: {case: [{for: *window, in: $windows, yield: {when: AVISITN = $number, then: $low}}]}
      - name: AWTARGET
        type: int
        label: Analysis Window Target
        derivation: {case: [{for: *window, in: $windows, yield: {when: AVISITN = $number, then: $target}}]}
      - name: AWHI
        type: int
        label: Analysis Window Ending Timepoint
        derivation: {case: [{for: *window, in: $windows, yield: {when: AVISITN = $number, then: $high}}]}
      - name: AWTDIFF
        type: int
        label: Analysis Window Diff from Target
        derivation: ABS($day - AWTARGET) - case($day * AWTARGET < 0, 1, 0)
      - {name: AWU, type: str, label: Analysis Window Unit, derivation: "case(AVISITN IS NOT NULL, 'DAYS')"}
    verifications:
      - {for: *window, in: $windows, yield: {assert: {when: *contains, require: "AVISITN = $number AND AVISIT = '${visit}'"}}}

  hys_law:
    description: >-
      A potential Hy's law case. Y where, among the records with the same ${by}, ALT or AST reaches 3 times the upper limit
      of normal, total bilirubin reaches 2 times, and no alkaline phosphatase reaches 2 times. Other causes of liver injury
      are not assessed.
    source: admiral 1.6, vignette on Hy's law, for the limits of ALT, AST and bilirubin.
    params:
      - {by: [USUBJID, ADT], where: null, test: PARAMCD, value: AVAL, high: ANRHI}
      - {transaminases: ["'ALT'", "'AST'"], bilirubin: "'BILI'", alp: ["'ALP'", "'ALKPH'"]}
    value:
      flag: >-
        highest_ratio([$transaminases], [$by], $test IS NOT NULL AND $where, $test, $value, $high) >= 3
        AND highest_ratio([$bilirubin], [$by], $test IS NOT NULL AND $where, $test, $value, $high) >= 2
        AND COALESCE(highest_ratio([$alp], [$by], $test IS NOT NULL AND $where, $test, $value, $high), 0) < 2

  highest_ratio:
    description: >-
      The highest ratio of $value to $high, to 12 significant digits, among the records of ${tests} with the same ${by}.
    source: admiral 1.6, vignette on Hy's law.
    params: [tests, by: [USUBJID], where: null, test: PARAMCD, value: AVAL, high: ANRHI]
    value:
      aggregate:
        expr: MAX(SIGNIF($value / NULLIF($high, 0), 12))
        group_by: $by
        filter: $test IN ($tests) AND $where

  analysis_sequence:
    description: The rows of each ${by} are numbered from 1.
    source: admiral 1.6, derive_var_obs_number.
    params: [order, by: [USUBJID]]
    columns:
      - use: {sequence: {domain: A, order: $order, by: $by}}
      - {name: ASEQ, label: Analysis Sequence Number}
