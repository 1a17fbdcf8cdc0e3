yamaa: "1.0"
type: spec
model: ADaM
domain: ADLB
keys: [USUBJID, PARAMCD, AVISIT]
input:
  LB: {path: input/lb.csv, types: {LBDY: int, LBSTRESN: float}}
  LIMITS: {path: input/limits.csv, key: [PARAMCD], types: {RISE: float}, rule_table: true}
output:
  path: adlb.csv
  columns: [USUBJID, PARAMCD, PARAM, AVISIT, ADY, AVAL, BASE, CHG, CRIT1FL, DTYPE]

rows:
  - {id: collected, dataset: LB}
  - id: maximum
    dataset: SELF
    after: BASE
    filter: ADY > 1 AND AVAL IS NOT NULL
    group_by: [USUBJID, PARAMCD]
    order_by: [{variable: AVAL, direction: desc}, ADY]
    keep: first
    derivations: {AVISIT: "'Maximum'", DTYPE: "'MAXIMUM'"}

columns:
  - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: LB.USUBJID}
  - {name: PARAMCD, type: str, label: Parameter Code, derivation: LB.LBTESTCD}
  - {name: PARAM, type: str, label: Parameter, derivation: LIMITS.PARAM}
  - {name: AVISIT, type: str, label: Analysis Visit, derivation: LB.VISIT}
  - {name: ADY, type: int, label: Analysis Relative Day, derivation: LB.LBDY}
  - {name: AVAL, type: float, label: Analysis Value, derivation: LB.LBSTRESN}
  - name: ABLFL
    type: str
    label: Baseline Record Flag
    derivation: flag(row_number(group_by = [USUBJID, PARAMCD], order_by = [ADY DESC], filter = ADY <= 1 AND AVAL IS NOT NULL) = 1)
  - name: BASE
    type: float
    label: Baseline Value
    derivation: {aggregate: {expr: ONLY(AVAL), group_by: [USUBJID, PARAMCD], filter: ABLFL = 'Y'}}
  - {name: CHG, type: float, label: Change from Baseline, derivation: "case(ADY > 1, AVAL - BASE)"}
  - {name: CRIT1FL, type: str, label: Criterion 1 Evaluation Result Flag, derivation: flag(CHG >= LIMITS.RISE)}
  - {name: DTYPE, type: str, label: Derivation Type, derivation: null}
