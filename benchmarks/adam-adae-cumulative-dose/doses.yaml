yamaa: "1.0"
type: spec
domain: DOSES
working: true
keys: [USUBJID, ADT]
base: SINGLE
input:
  EX: {path: input/ex.csv, types: {EXDOSE: float, EXSTDTC: date, EXENDTC: date}}
output:
  path: doses.csv
  columns: [USUBJID, ADT, DOSE]

intermediates:
  - id: SINGLE
    dataset: EX
    expand: {field: DOSEDT, start: EX.EXSTDTC, end: EX.EXENDTC, frequency: EX.EXDOSFRQ}

columns:
  - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: SINGLE.USUBJID}
  - {name: ADT, type: date, label: Date of Dose, derivation: SINGLE.DOSEDT}
  - {name: DOSE, type: float, label: Dose, derivation: SINGLE.EXDOSE}
