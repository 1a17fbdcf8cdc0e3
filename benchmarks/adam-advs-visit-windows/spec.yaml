yamaa: "1.0"
type: spec
model: ADaM
domain: ADVS
keys: [STUDYID, USUBJID, VSSEQ]
input:
  VS: {path: input/vs.csv, types: {VSSEQ: int, VSSTRESN: float, VSDY: int}}
  WINDOWS: {path: input/windows.csv, types: {AWLO: int, AWHI: int, AWTARGET: int}}
base: VS
intermediates:
  - id: WINDOW
    dataset: WINDOWS
    key: [STUDYID]
    between: {value: ADY, lower: AWLO, upper: AWHI}
output:
  path: advs.csv
  columns: [STUDYID, USUBJID, VSSEQ, PARAMCD, ADY, AVAL, AVISIT, AWTARGET, AWTDIFF, ANL01FL]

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
  - name: ADY
    type: int
    label: Analysis Relative Day
    derivation: VS.VSDY
  - name: AVAL
    type: float
    label: Analysis Value
    derivation: VS.VSSTRESN
  - name: AVISIT
    type: str
    label: Analysis Visit
    derivation: WINDOW.AVISIT
  - name: AWTARGET
    type: int
    label: Analysis Window Target
    derivation: WINDOW.AWTARGET
  - name: AWTDIFF
    type: int
    label: Analysis Window Diff from Target
    derivation: ABS(ADY - AWTARGET)
  - name: PLACE
    type: int
    label: Place within Window
    derivation:
      row_number:
        window:
          group_by: [USUBJID, PARAMCD, AVISIT]
          order_by: [AWTDIFF, {variable: ADY, direction: desc}]
          filter: AVISIT IS NOT NULL AND AVAL IS NOT NULL
  - name: ANL01FL
    type: str
    label: Analysis Flag 01
    derivation:
      flag: PLACE = 1
