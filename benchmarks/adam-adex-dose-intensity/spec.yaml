yamaa: "1.0"
type: spec
model: ADaM
domain: ADEX
keys: [STUDYID, USUBJID, PARAMCD]
input:
  EX: {path: input/ex.csv, types: {PLANDOSE: float, EXDOSE: float}}
output:
  path: adex.csv
  columns: [STUDYID, USUBJID, PARAMCD, AVAL]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: EX.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: EX.USUBJID
  - name: PARAMCD
    type: str
    label: Parameter Code
  - name: TOTAL
    type: float
    label: Total Dose Given
  - name: AVAL
    type: float
    label: Analysis Value

rows:
  - id: total
    group_by: [EX.STUDYID, EX.USUBJID]
    derivations:
      PARAMCD: "'TOTDOSE'"
      TOTAL: {aggregate: SUM(EX.EXDOSE)}
      AVAL: {first_available: {sources: [TOTAL], missing: 0}}
  - id: count
    group_by: [EX.STUDYID, EX.USUBJID]
    derivations:
      PARAMCD: "'NDOSE'"
      TOTAL: {aggregate: {expr: COUNT(EX.*), filter: EX.EXDOSE > 0}}
      AVAL: {first_available: {sources: [TOTAL], missing: 0}}
  - id: intensity
    group_by: [EX.STUDYID, EX.USUBJID]
    derivations:
      PARAMCD: "'RDI'"
      TOTAL: {aggregate: 100 * SUM(EX.EXDOSE) / SUM(EX.PLANDOSE)}
      AVAL:
        case:
          - {when: TOTAL IS NULL, then: 0}
          - otherwise: {round_half_away_from_zero: {source: TOTAL, digits: 1}}
