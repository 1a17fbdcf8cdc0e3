yamaa: "1.0"
type: spec
model: ADaM
domain: ADVS
keys: [STUDYID, USUBJID, VSSEQ]
input:
  VS: {path: input/vs.csv, types: {VSSEQ: int, VSSTRESN: float, VSDTC: date, TRTSDT: date}}
output:
  path: advs.csv
  columns: [STUDYID, USUBJID, VSSEQ, PARAMCD, TRTSDT, ADT, AVAL, ABLFL]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: VS.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: VS.USUBJID
  - name: VSSEQ
    type: int
    label: Sequence Number
    derivation: VS.VSSEQ
  - name: PARAMCD
    type: str
    label: Parameter Code
    derivation: VS.VSTESTCD
  - name: TRTSDT
    type: date
    label: Date of First Exposure to Treatment
    derivation: VS.TRTSDT
  - name: ADT
    type: date
    label: Analysis Date
    derivation: VS.VSDTC
  - name: AVAL
    type: float
    label: Analysis Value
    derivation: VS.VSSTRESN
  - name: ABLFL
    type: str
    label: Baseline Record Flag
    derivation:
      baseline_flag: {date: ADT, reference: TRTSDT, source: AVAL, window: {group_by: [USUBJID, PARAMCD]}}
