yamaa: "1.0"
type: spec
model: ADaM
domain: ADQS
keys: [STUDYID, USUBJID, PARAMCD, AVISITN]
input:
  ADSL: input/adsl.csv
  VISITS: {path: input/visits.csv, types: {VISITNUM: int}}
  QS: {path: input/qs.csv, types: {VISITNUM: int, QSSTRESN: float}}
intermediates:
  - id: PLANNED
    dataset: ADSL
    inner_join: VISITS
    key: [STUDYID]
    filter: ADSL.ITTFL = 'Y'
    derivations: {STUDYID: ADSL.STUDYID, USUBJID: ADSL.USUBJID, VISITNUM: VISITS.VISITNUM, VISIT: VISITS.VISIT}
  - id: SCORE
    dataset: QS
    key: {USUBJID: USUBJID, VISITNUM: AVISITN}
output:
  path: adqs.csv
  columns: [STUDYID, USUBJID, PARAMCD, AVISITN, AVISIT, AVAL, DTYPE]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: PLANNED.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: PLANNED.USUBJID
  - name: PARAMCD
    type: str
    label: Parameter Code
    derivation: "'PAIN'"
  - name: AVISITN
    type: int
    label: Analysis Visit (N)
    derivation: PLANNED.VISITNUM
  - name: AVISIT
    type: str
    label: Analysis Visit
    derivation: PLANNED.VISIT
  - name: OBSERVED
    type: float
    label: Observed Score
    derivation: SCORE.QSSTRESN
  - name: AVAL
    type: float
    label: Analysis Value
    derivation:
      locf: {source: OBSERVED, window: {group_by: [USUBJID], order_by: [AVISITN]}}
  - name: DTYPE
    type: str
    label: Derivation Type
    derivation:
      case: [{when: OBSERVED IS NULL AND AVAL IS NOT NULL, then: "'LOCF'"}]

rows:
  - {id: planned, dataset: PLANNED}
