yamaa: "1.0"
type: spec
parent: common.yaml
domain: LB
keys: [STUDYID, USUBJID, LBTESTCD, VISIT]

input:
  RAW: {path: ../raw/labs.csv, types: {SAMPLED: date, RESULT: float}, origin: {type: Collected, source: Vendor}}
  RANGES: {path: ../raw/ranges.csv, types: {LOW: float, HIGH: float}, rule_table: true}
  DM: {path: ../output/sdtm/dm.csv, schema: dm.yaml, key: [USUBJID], require_match: true}

intermediates:
  - id: NORMAL
    dataset: RANGES
    key: {TEST: LBTESTCD, SEX: SEX}
    require_match: true

output:
  path: ../output/sdtm/lb.csv
  columns: [STUDYID, DOMAIN, USUBJID, LBSEQ, LBTESTCD, LBTEST, LBSTRESN, LBSTRESU, LBNRIND, VISIT, LBDTC]
  order_by: [USUBJID, LBSEQ]

columns:
  - name: DOMAIN
    derivation: "'LB'"
  - name: SEX
    type: str
    derivation: DM.SEX
  - name: LBTESTCD
    label: Lab Test or Examination Short Name
    type: str
    derivation: RAW.TEST
  - name: LBTEST
    label: Lab Test or Examination Name
    type: str
    derivation:
      mapping: {source: LBTESTCD, dict: {ALT: Alanine Aminotransferase, GLUC: Glucose}}
  - name: LBSTRESN
    label: Numeric Result/Finding in Standard Units
    type: float
    derivation: RAW.RESULT
  - name: LBSTRESU
    label: Standard Units
    type: str
    derivation: NORMAL.UNIT
  - name: LBNRIND
    label: Reference Range Indicator
    type: str
    derivation:
      case:
        - {when: LBSTRESN < NORMAL.LOW, then: "'LOW'"}
        - {when: LBSTRESN > NORMAL.HIGH, then: "'HIGH'"}
        - {when: LBSTRESN IS NOT NULL, then: "'NORMAL'"}
    submission: {codelist: NRIND}
  - name: VISIT
    label: Visit Name
    type: str
    derivation:
      str_case: {source: RAW.VISIT, to: upper}
  - name: LBDTC
    label: Date/Time of Specimen Collection
    type: date
    derivation: RAW.SAMPLED
  - name: LBSEQ
    label: Sequence Number
    type: int
    derivation:
      row_number: {window: {group_by: [USUBJID], order_by: [LBTESTCD, LBDTC, VISIT]}}

submission:
  label: Laboratory Test Results
  structure: One record per lab test per visit per subject
