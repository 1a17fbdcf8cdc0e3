yamaa: "1.0"
type: spec
model: SDTM
domain: VS
keys: [STUDYID, USUBJID, VISITNUM, VSTESTCD]
input:
  VITALS: {path: input/vitals.csv, types: {VISITNUM: int}}
output:
  path: vs.csv
  columns: [STUDYID, DOMAIN, USUBJID, VSSEQ, VSTESTCD, VSORRES, VSORRESU, VSSTRESN, VSSTRESU,
    VISITNUM]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: VITALS.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'VS'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: VITALS.USUBJID
  - name: VISITNUM
    type: int
    label: Visit Number
    derivation: VITALS.VISITNUM
  - name: VSTESTCD
    type: str
    label: Vital Signs Test Short Name
  - name: VSORRES
    type: str
    label: Result or Finding in Original Units
  - name: VSORRESU
    type: str
    label: Original Units
  - name: VSSTRESU
    type: str
    label: Standard Units
  - name: COLLECTED
    type: float
    label: Collected Result as a Number
    derivation: VSORRES
  - name: CONVERTED
    type: float
    label: Converted Result before Rounding
    derivation:
      case:
        - {when: "VSORRESU = 'LB'", then: COLLECTED * 0.45359237}
        - {when: "VSORRESU = 'F'", then: (COLLECTED - 32) * 5 / 9}
        - otherwise: COLLECTED
  - name: VSSTRESN
    type: float
    label: Numeric Result/Finding in Standard Units
    derivation:
      round_half_away_from_zero: {source: CONVERTED, digits: 1}
  - name: VSSEQ
    type: int
    label: Sequence Number
    derivation:
      row_number: {window: {group_by: [USUBJID], order_by: [VISITNUM, VSTESTCD]}}

rows:
  - id: temperature
    filter: VITALS.TEMP IS NOT NULL
    derivations: {VSTESTCD: "'TEMP'", VSORRES: VITALS.TEMP, VSORRESU: VITALS.TEMPU, VSSTRESU: "'C'"}
  - id: weight
    filter: VITALS.WEIGHT IS NOT NULL
    derivations: {VSTESTCD: "'WEIGHT'", VSORRES: VITALS.WEIGHT, VSORRESU: VITALS.WEIGHTU, VSSTRESU: "'kg'"}
