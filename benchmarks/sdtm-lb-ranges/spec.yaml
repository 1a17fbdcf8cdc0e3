yamaa: "1.0"
type: spec
model: SDTM
domain: LB
keys: [STUDYID, USUBJID, LBSEQ]
input:
  LB_RAW: {path: input/lb_raw.csv, types: {LBSEQ: int, LBSTRESN: float}}
  DM: {path: input/dm.csv, key: [STUDYID, USUBJID]}
  LBRANGE: {path: input/lbrange.csv, key: [LBTESTCD, SEX], types: {NRLO: float, NRHI: float}}
base: LB_RAW
output:
  path: lb.csv
  columns: [DOMAIN, STUDYID, USUBJID, LBSEQ, LBTESTCD, LBSTRESN, LBSTRESU, LBSTNRLO, LBSTNRHI,
    LBNRIND]

columns:
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'LB'"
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
    derivation: DM.SEX
  - name: LBSTRESU
    type: str
    label: Standard Units
    derivation: LBRANGE.UNIT
  - name: LBSTNRLO
    type: float
    label: Reference Range Lower Limit-Std Units
    derivation: LBRANGE.NRLO
  - name: LBSTNRHI
    type: float
    label: Reference Range Upper Limit-Std Units
    derivation: LBRANGE.NRHI
  - name: LBNRIND
    type: str
    label: Reference Range Indicator
    derivation:
      case:
        - {when: LBSTRESN IS NULL OR LBSTNRLO IS NULL OR LBSTNRHI IS NULL, then: null}
        - {when: LBSTRESN < LBSTNRLO, then: "'LOW'"}
        - {when: LBSTRESN > LBSTNRHI, then: "'HIGH'"}
        - otherwise: "'NORMAL'"
