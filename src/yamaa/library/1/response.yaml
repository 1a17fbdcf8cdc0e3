yamaa: "1.0"
type: spec
rules:
  recist:
    description: >-
      RECIST 1.1, on the overall responses for which $where. Only the worst response of each date counts, from $start up to
      and including the first PD. An SD or NON-CR/NON-PD less than $stable_days days after $start counts as NE. A CR is
      confirmed by the first CR at least $confirmation_days days later, and a PR by the first such CR or PR, unless the
      responses up to that one include an SD or NON-CR/NON-PD, a PR after a CR, or more than $max_not_evaluable NE. Where
      confirmation is required, an unconfirmed CR or PR is treated as an SD. An unknown response stops the run.
    source: admiralonco 1.5, its response events and its ADRS template.
    params:
      - start
      - {stable_days: 42, confirmation_days: 28, max_not_evaluable: 1}
      - {where: PARAMCD = 'OVR', by: [USUBJID], sequence: RSSEQ, domain: ADRS}
    columns:
      - {name: RECIST_START_DATE, type: date, label: First Date That Counts, derivation: $start}
      - name: RECIST_STABLE_DATE
        type: date
        label: First Date of Stable Disease
        derivation: RECIST_START_DATE + $stable_days DAYS
      - name: RECIST_SEVERITY
        type: int
        label: Severity, to Choose Within One Date
        derivation: "case($where, mapping(AVALC, {NE: 1, CR: 2, PR: 3, SD: 4, 'NON-CR/NON-PD': 5, PD: 6}))"
      - name: RECIST_WORST_FLAG
        type: str
        label: Worst Response of Its Date
        derivation:
          flag: >-
            row_number(group_by = [$by, ADT], order_by = [RECIST_SEVERITY DESC, $sequence DESC],
            filter = RECIST_SEVERITY IS NOT NULL AND ADT >= RECIST_START_DATE) = 1
      - name: RECIST_PD_DATE
        type: date
        label: Date of the First PD
        derivation: {aggregate: {expr: MIN(ADT), group_by: $by, filter: RECIST_WORST_FLAG = 'Y' AND AVALC = 'PD'}}
      - name: RECIST_OVERALL
        type: str
        label: Overall Response That Counts
        derivation: case($where AND RECIST_WORST_FLAG = 'Y' AND (RECIST_PD_DATE IS NULL OR ADT <= RECIST_PD_DATE), AVALC)
      - name: RECIST_CONFIRMING_DATE
        type: date
        label: Date of the Response That May Confirm
        derivation:
          aggregate:
            expr: MIN(ADT)
            group_by: $by
            filter: >-
              ADT > ${domain}.ADT AND ADT >= ${domain}.ADT + $confirmation_days DAYS
              AND (RECIST_OVERALL = 'CR' OR RECIST_OVERALL = 'PR' AND ${domain}.RECIST_OVERALL = 'PR')
      - name: RECIST_CR_DATE
        type: date
        label: Date of the First CR From This Row On
        derivation: {aggregate: {expr: MIN(ADT), group_by: $by, filter: "RECIST_OVERALL = 'CR' AND ADT >= ${domain}.ADT"}}
      - name: RECIST_WORSE_COUNT
        type: int
        label: Worse Responses Up to Confirmation
        derivation: >-
          COALESCE(aggregate(COUNT(ADT), group_by = [$by],
          filter = ADT > ${domain}.ADT AND ADT <= ${domain}.RECIST_CONFIRMING_DATE
          AND (RECIST_OVERALL IN ('SD', 'NON-CR/NON-PD') OR RECIST_OVERALL = 'PR' AND ADT > ${domain}.RECIST_CR_DATE)), 0)
      - name: RECIST_NE_COUNT
        type: int
        label: NE Responses Up to Confirmation
        derivation: >-
          COALESCE(aggregate(COUNT(ADT), group_by = [$by],
          filter = ADT > ${domain}.ADT AND ADT <= ${domain}.RECIST_CONFIRMING_DATE AND RECIST_OVERALL = 'NE'), 0)
      - name: RECIST_RESPONSE
        type: str
        label: Response, Confirmation Not Required
        derivation:
          case:
            - {when: "RECIST_OVERALL IN ('SD', 'NON-CR/NON-PD') AND ADT < RECIST_STABLE_DATE", then: "'NE'"}
            - otherwise: RECIST_OVERALL
      - name: RECIST_CONFIRMED
        type: str
        label: Response, Confirmation Required
        derivation:
          case:
            - {when: "RECIST_OVERALL IS NULL OR RECIST_OVERALL NOT IN ('CR', 'PR')", then: RECIST_RESPONSE}
            - when: RECIST_CONFIRMING_DATE IS NOT NULL AND RECIST_WORSE_COUNT = 0 AND RECIST_NE_COUNT <= $max_not_evaluable
              then: RECIST_OVERALL
            - {when: ADT >= RECIST_STABLE_DATE, then: "'SD'"}
            - otherwise: "'NE'"
      - for: [name]
        in: [RECIST_RESPONSE, RECIST_CONFIRMED]
        yield:
          name: ${name}_RANK
          type: int
          label: Rank, From the Best Response
          derivation: "mapping($name, {CR: 1, PR: 2, SD: 3, 'NON-CR/NON-PD': 4, PD: 5, NE: 6})"

  recist_best_response:
    description: >-
      The parameter ${code} has one row for each record of $subjects. It copies the earliest assessment with the best
      $response, in the order CR, PR, SD, NON-CR/NON-PD, PD, NE. Without an assessment, the response is MISSING.
    source: admiralonco 1.5, its response events and its ADRS template.
    params: [code, response: RECIST_RESPONSE, subjects: ADSL, by: [USUBJID]]
    rows:
      - id: ${code}
        dataset: SELF
        for_each: $subjects
        filter: $response IS NOT NULL
        group_by: $by
        order_by: ["${response}_RANK", ADT]
        keep: first
        derivations: {PARAMCD: "'${code}'", AVALC: "COALESCE($response, 'MISSING')"}

  subject_event:
    description: >-
      The parameter ${code} has one row for each record of $subjects. It copies the first row for which $where, with the
      value Y. Without such a row, the value is N.
    source: admiral 1.6, derive_extreme_records with exist_flag.
    params: [code, where, order: [ADT], subjects: ADSL, by: [USUBJID]]
    rows:
      - id: ${code}
        dataset: SELF
        for_each: $subjects
        filter: $where
        group_by: $by
        order_by: $order
        keep: first
        derivations: {PARAMCD: "'${code}'", AVALC: "case(PARAMCD IS NULL, 'N', 'Y')"}
