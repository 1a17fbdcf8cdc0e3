yamaa: "1.0"
type: spec
model: SDTM
domain: EX
keys: [STUDYID, USUBJID, EXSEQ]
input:
  DOSING: {path: input/dosing.csv, types: {LINE: int, DOSE: float}}
output:
  path: ex.csv
  columns: [STUDYID, USUBJID, EXSEQ, EXDOSE]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: DOSING.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: DOSING.USUBJID
  - name: EXSEQ
    type: int
    label: Sequence Number
    derivation: DOSING.LINE
  - name: EXDOSE
    type: float
    label: Dose
    derivation: DOSING.DOSE
