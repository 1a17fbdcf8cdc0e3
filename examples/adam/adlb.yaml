yamaa: "1.0"
type: spec
model: ADaM
domain: ADLB
keys: [STUDYID, USUBJID, PARAMCD, ADT]
base: LB

input:
  LB: {path: ../output/sdtm/lb.csv, schema: ../sdtm/lb.yaml}
  ADSL: {path: ../output/adam/adsl.csv, schema: adsl.yaml, key: [USUBJID], require_match: true}

output:
  path: ../output/adam/adlb.csv
  columns: [STUDYID, USUBJID, TRT01P, SAFFL, PARAMCD, PARAM, ADT, ADY, AVAL, ABLFL, BASE, CHG]
  order_by: [USUBJID, PARAMCD, ADT]

columns:
  - copy:
      dataset: LB
      columns: [STUDYID, USUBJID]
  - copy:
      dataset: ADSL
      columns: [TRT01P, SAFFL]
  - name: PARAMCD
    label: Parameter Code
    type: str
    derivation: LB.LBTESTCD
  - name: PARAM
    label: Parameter
    type: str
    derivation:
      str_template: "{LB.LBTEST} ({LB.LBSTRESU})"
  - name: ADT
    label: Analysis Date
    type: date
    derivation: LB.LBDTC
  - name: ADY
    label: Analysis Relative Day
    type: int
    derivation:
      study_day: {source: ADT, reference: ADSL.TRTSDT}
  - name: AVAL
    label: Analysis Value
    type: float
    derivation: LB.LBSTRESN
  - name: TRTSDT
    type: date
    derivation: ADSL.TRTSDT
  - name: ABLFL
    label: Baseline Record Flag
    type: str
    derivation:
      baseline_flag: {source: AVAL, date: ADT, reference: TRTSDT, window: {group_by: [USUBJID, PARAMCD]}}
  - name: BASE
    label: Baseline Value
    type: float
    derivation:
      aggregate: {expr: ONLY(AVAL), group_by: [USUBJID, PARAMCD], filter: ABLFL = 'Y'}
  - name: DIFF
    type: float
    derivation:
      case:
        - {when: ADY > 1, then: AVAL - BASE}
  - name: CHG
    label: Change from Baseline
    type: float
    derivation:
      round_half_away_from_zero: {source: DIFF, digits: 1}

submission:
  label: Laboratory Analysis Dataset
  structure: One record per subject per parameter per date
