yamaa: "1.0"
type: spec
model: SDTM
domain: LB
keys: [STUDYID, USUBJID, LBSEQ]
input:
  LB_RAW: {path: input/lb_raw.csv, types: {LBSEQ: int, LBSTRESN: float}}
  LBRANGE: {path: input/lbrange.csv, key: [LBTESTCD, SEX], types: {NRHI: float}}
base: LB_RAW
output:
  path: lb.csv
  columns: [STUDYID, USUBJID, LBSEQ, LBTESTCD, LBSTRESN, LBSTNRHI]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: LB_RAW.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: LB_RAW.USUBJID
  - name: LBSEQ
    type: int
    label: Sequence Number
    derivation: LB_RAW.LBSEQ
  - name: LBTESTCD
    type: str
    label: Lab Test or Examination Short Name
    derivation: LB_RAW.LBTESTCD
  - name: LBSTRESN
    type: float
    label: Numeric Result/Finding in Standard Units
    derivation: LB_RAW.LBSTRESN
  - name: SEX
    type: str
    label: Sex
    derivation: LB_RAW.SEX
  - name: LBSTNRHI
    type: float
    label: Reference Range Upper Limit-Std Units
    derivation: LBRANGE.NRHI
