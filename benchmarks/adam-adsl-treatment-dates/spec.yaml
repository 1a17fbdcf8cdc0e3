yamaa: "1.0"
type: spec
model: ADaM
domain: ADSL
keys: [STUDYID, USUBJID]
input:
  DM: input/dm.csv
  EX: {path: input/ex.csv, key: [USUBJID], types: {EXDOSE: float, EXSTDTC: date, EXENDTC: date}}
base: DM
output:
  path: adsl.csv
  columns: [STUDYID, USUBJID, TRT01P, TRT01PN, TRTSDT, TRTEDT, TRTDURD, SAFFL]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: DM.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: DM.USUBJID
  - name: TRT01P
    type: str
    label: Planned Treatment for Period 01
    derivation: DM.ARM
  - name: TRT01PN
    type: int
    label: Planned Treatment for Period 01 (N)
    derivation:
      mapping: {source: TRT01P, dict: {Placebo: 0, Orcanib 50 mg: 50, Orcanib 100 mg: 100}}
  - name: TRTSDT
    type: date
    label: Date of First Exposure to Treatment
    derivation:
      aggregate: {expr: MIN(EX.EXSTDTC), filter: "EX.EXDOSE > 0 OR EX.EXTRT = 'PLACEBO'"}
  - name: TRTEDT
    type: date
    label: Date of Last Exposure to Treatment
    derivation:
      aggregate:
        filter: EX.EXDOSE > 0 OR EX.EXTRT = 'PLACEBO'
        derivations:
          LASTDAY: {type: date, derivation: {greatest: {sources: [EX.EXSTDTC, EX.EXENDTC]}}}
        expr: MAX(LASTDAY)
  - name: TRTDURD
    type: int
    label: Total Treatment Duration (Days)
    derivation:
      diff: {type: date, start: TRTSDT, end: TRTEDT, unit: day, closed: both}
  - name: SAFFL
    type: str
    label: Safety Population Flag
    derivation:
      flag: {condition: TRTSDT IS NOT NULL, false_value: "N", missing: "N"}
