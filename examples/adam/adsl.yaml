yamaa: "1.0"
type: spec
model: ADaM
domain: ADSL
keys: [STUDYID, USUBJID]

input:
  DM: {path: ../output/sdtm/dm.csv, schema: ../sdtm/dm.yaml}

output:
  path: ../output/adam/adsl.csv
  columns: [STUDYID, USUBJID, AGE, AGEGR1, SEX, TRT01P, TRTSDT, TRTEDT, TRTDURD, SAFFL]

columns:
  - copy:
      dataset: DM
      columns: [STUDYID, USUBJID, AGE, SEX]
  - name: AGEGR1
    label: Pooled Age Group 1
    type: str
    derivation:
      cut: {source: AGE, breaks: [65], labels: ["<65", ">=65"]}
  - name: TRT01P
    label: Planned Treatment for Period 01
    type: str
    derivation: DM.ARM
    submission: {codelist: ARM}
  - name: TRTSDT
    label: Date of First Exposure to Treatment
    type: date
    derivation: DM.RFSTDTC
  - name: TRTEDT
    label: Date of Last Exposure to Treatment
    type: date
    derivation: DM.RFENDTC
  - name: TRTDURD
    label: Total Treatment Duration (Days)
    type: int
    derivation:
      diff: {type: date, start: TRTSDT, end: TRTEDT, unit: day, closed: both}
  - name: SAFFL
    label: Safety Population Flag
    type: str
    derivation:
      flag: {condition: TRTSDT IS NOT NULL, false_value: N, missing: N}

submission:
  label: Subject-Level Analysis Dataset
