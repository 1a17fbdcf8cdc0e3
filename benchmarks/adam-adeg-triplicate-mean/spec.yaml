yamaa: "1.0"
type: spec
model: ADaM
domain: ADEG
keys: [STUDYID, USUBJID, ASEQ]
input:
  EG: {path: input/eg.csv, types: {VISITNUM: int, EGREPNUM: int, EGSTRESN: float}}
output:
  path: adeg.csv
  columns: [STUDYID, USUBJID, ASEQ, PARAMCD, AVISITN, EGREPNUM, AVAL, DTYPE, CRIT1FL]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: EG.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: EG.USUBJID
  - name: PARAMCD
    type: str
    label: Parameter Code
    derivation: "'QTCF'"
  - name: AVISITN
    type: int
    label: Analysis Visit (N)
    derivation: EG.VISITNUM
  - name: EGREPNUM
    type: int
    label: ECG Replicate Number
  - name: MEAN
    type: float
    label: Unrounded Mean
  - name: AVAL
    type: float
    label: Analysis Value
  - name: DTYPE
    type: str
    label: Derivation Type
  - name: CRIT1FL
    type: str
    label: Criterion 1 Evaluation Result Flag
  - name: ASEQ
    type: int
    label: Analysis Sequence Number
    derivation:
      row_number:
        window: {group_by: [USUBJID], order_by: [AVISITN, {variable: EGREPNUM, nulls: last}]}

rows:
  - id: reading
    derivations: {EGREPNUM: EG.EGREPNUM, MEAN: null, AVAL: EG.EGSTRESN, DTYPE: null, CRIT1FL: null}
  - id: mean
    group_by: [EG.STUDYID, EG.USUBJID, EG.VISITNUM]
    filter: AVAL IS NOT NULL
    derivations:
      EGREPNUM: null
      MEAN: {aggregate: MEAN(EG.EGSTRESN)}
      AVAL: {round_half_away_from_zero: {source: MEAN, digits: 0}}
      DTYPE: "'AVERAGE'"
      CRIT1FL: {flag: {condition: AVAL > 450, false_value: "N", missing: null}}
