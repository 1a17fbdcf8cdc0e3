yamaa: "1.0"
type: spec
model: ADaM
domain: ADLB
keys: [STUDYID, USUBJID, LBSEQ]
input:
  LB: {path: input/lb.csv, types: {LBSEQ: int, LBSTRESN: float, LBDTC: date}}
  ADSL: {path: input/adsl.csv, key: [USUBJID], types: {TRTSDT: date}}
base: LB
output:
  path: adlb.csv
  columns: [STUDYID, USUBJID, LBSEQ, PARAMCD, ADT, AVAL, ABLFL, BASE, CHG, PCHG]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: LB.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: LB.USUBJID
  - name: LBSEQ
    type: int
    label: Sequence Number
    derivation: LB.LBSEQ
  - name: PARAMCD
    type: str
    label: Parameter Code
    derivation: LB.LBTESTCD
  - name: TRTSDT
    type: date
    label: Date of First Exposure to Treatment
    derivation: ADSL.TRTSDT
  - name: ADT
    type: date
    label: Analysis Date
    derivation: LB.LBDTC
  - name: AVAL
    type: float
    label: Analysis Value
    derivation: LB.LBSTRESN
  - name: ABLFL
    type: str
    label: Baseline Record Flag
    derivation:
      baseline_flag:
        date: ADT
        reference: TRTSDT
        source: AVAL
        window: {group_by: [USUBJID, PARAMCD], order_by: [ADT, LBSEQ]}
  - name: BASE
    type: float
    label: Baseline Value
    derivation:
      aggregate: {expr: ONLY(AVAL), group_by: [USUBJID, PARAMCD], filter: "ABLFL = 'Y'"}
  - name: CHG
    type: float
    label: Change from Baseline
    derivation:
      case: [{when: ADT > TRTSDT, then: AVAL - BASE}]
  - name: PCHG
    type: float
    label: Percent Change from Baseline
    derivation:
      case: [{when: BASE <> 0, then: 100 * CHG / BASE}]
