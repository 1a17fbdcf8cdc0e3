# The parent of every dataset after ADSL.
yamaa: "1.0"
type: spec
model: ADaM
library: 1
keys: [USUBJID, ASEQ]
input:
  ADSL: {path: output/adsl.parquet, schema: adsl.yaml, key: [USUBJID]}
  EX: sdtm/ex.parquet
output: {order_by: [USUBJID, ASEQ]}
columns:
  - copy: {dataset: ADSL, columns: [STUDYID, TRTSDT, TRTEDT]}
  - {name: USUBJID, type: str, label: Unique Subject Identifier}
  - {name: TRTA, type: str, label: Actual Treatment, derivation: ADSL.TRT01A}
  - {name: PARAMCD, type: str, label: Parameter Code}
  - {name: PARAM, type: str, label: Parameter}
  - {name: PARAMN, type: int, label: Parameter (N)}
  - {name: PARCAT1, type: str, label: Parameter Category 1}
  - {name: ADT, type: date, label: Analysis Date}
  - {name: ADY, type: int, label: Analysis Relative Day, derivation: "study_day(ADT, TRTSDT)"}
  - {name: VISITNUM, type: float, label: Visit Number}
  - {name: AVISIT, type: str, label: Analysis Visit}
  - {name: AVISITN, type: float, label: Analysis Visit (N)}
  - {name: ATPT, type: str, label: Analysis Timepoint}
  - {name: ATPTN, type: float, label: Analysis Timepoint (N)}
  - {name: AVAL, type: float, label: Analysis Value}
  - {name: AVALC, type: str, label: Analysis Value (C)}
  - {name: ANRLO, type: float, label: Analysis Normal Range Lower Limit}
  - {name: ANRHI, type: float, label: Analysis Normal Range Upper Limit}
  - {name: BASETYPE, type: str, label: Baseline Type}
  - {name: DTYPE, type: str, label: Derivation Type, derivation: null}
  - {name: ANL01FL, type: str, label: Analysis Flag 01}
  # On the day of the first dose, a record of the baseline visit or of no analysis visit precedes the dose.
  - name: ONTRTFL
    type: str
    label: On Treatment Record Flag
    derivation: on_treatment(before_dose = COALESCE(AVISIT, 'Baseline') = 'Baseline')
