yamaa: "1.0"
type: spec
model: ADaM
domain: ADSL
keys: [STUDYID, USUBJID]
input:
  DM: {path: input/dm.csv, types: {AGE: int, RFSTDTC: date}}
  VS: {path: input/vs.csv, key: [USUBJID], types: {VSSTRESN: float, VSDTC: date}}
base: DM
output:
  path: adsl.csv
  columns: [STUDYID, USUBJID, AGE, AGEGR1, HEIGHTBL, WEIGHTBL, BMIBL, BMIBLGR1]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: DM.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: DM.USUBJID
  - name: AGE
    type: int
    label: Age
    derivation: DM.AGE
  - name: AGEGR1
    type: str
    label: Pooled Age Group 1
    derivation:
      cut: {source: AGE, breaks: [65], labels: ["<65", ">=65"]}
  - name: HEIGHTBL
    type: float
    label: Baseline Height (cm)
    derivation:
      source:
        variable: VS.VSSTRESN
        between: {value: DM.RFSTDTC, lower: VSDTC}
        filter: VS.VSTESTCD = 'HEIGHT' AND VS.VSSTRESN IS NOT NULL
        order_by: [VS.VSDTC]
        keep: last
  - name: WEIGHTBL
    type: float
    label: Baseline Weight (kg)
    derivation:
      source:
        variable: VS.VSSTRESN
        between: {value: DM.RFSTDTC, lower: VSDTC}
        filter: VS.VSTESTCD = 'WEIGHT' AND VS.VSSTRESN IS NOT NULL
        order_by: [VS.VSDTC]
        keep: last
  - name: BMI
    type: float
    label: Unrounded Body Mass Index
    derivation: WEIGHTBL * 10000 / (HEIGHTBL * HEIGHTBL)
  - name: BMIBL
    type: float
    label: Baseline BMI (kg/m^2)
    derivation:
      round_half_away_from_zero: {source: BMI, digits: 1}
  - name: BMIBLGR1
    type: str
    label: Pooled Baseline BMI Group 1
    derivation:
      cut: {source: BMIBL, breaks: [25, 30], labels: ["<25", "25-<30", ">=30"]}
