yamaa: "1.0"
type: spec
model: ADaM
domain: ADAE
keys: [STUDYID, USUBJID, AESEQ]
input:
  AE: {path: input/ae.csv, types: {AESEQ: int}}
  ADSL: {path: input/adsl.csv, key: [USUBJID], types: {TRTSDT: date, TRTEDT: date}}
base: AE
output:
  path: adae.csv
  columns: [STUDYID, USUBJID, AESEQ, AESTDTC, TRTSDT, ASTDT, ASTDTF, ASTDY, TRTEMFL]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: AE.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: AE.USUBJID
  - name: AESEQ
    type: int
    label: Sequence Number
    derivation: AE.AESEQ
  - name: AESTDTC
    type: str
    label: Start Date/Time of Adverse Event
    derivation: AE.AESTDTC
  - name: TRTSDT
    type: date
    label: Date of First Exposure to Treatment
    derivation: ADSL.TRTSDT
  - name: ASTDT
    type: date
    label: Analysis Start Date
    derivation:
      impute: {type: date, source: AESTDTC, month: 1, day: first, not_before: TRTSDT}
  - name: ASTDTF
    type: str
    label: Analysis Start Date Imputation Flag
    derivation:
      imputation_flag: {source: ASTDT, part: date}
  - name: ASTDY
    type: int
    label: Analysis Start Relative Day
    derivation:
      study_day: {source: ASTDT, reference: TRTSDT}
  - name: FOLLOWDT
    type: date
    label: Last Day of Follow-up
    derivation:
      shift: {type: date, source: ADSL.TRTEDT, days: 28}
  - name: TRTEMFL
    type: str
    label: Treatment Emergent Analysis Flag
    derivation:
      flag: ASTDT BETWEEN TRTSDT AND FOLLOWDT
