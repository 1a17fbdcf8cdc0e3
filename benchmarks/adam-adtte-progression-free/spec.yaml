yamaa: "1.0"
type: spec
model: ADaM
domain: ADTTE
keys: [STUDYID, USUBJID, PARAMCD]
input:
  ADSL: {path: input/adsl.csv, types: {RANDDT: date, DTHDT: date}}
  RS: {path: input/rs.csv, types: {RSDTC: date}}
base: ADSL
filter: ADSL.RANDDT IS NOT NULL
intermediates:
  - {id: PROGRESSION, dataset: RS, key: [USUBJID], filter: "RS.RSSTRESC = 'PD'", order_by: [RS.RSDTC], keep: first}
  - {id: ASSESSED, dataset: RS, key: [USUBJID], filter: "RS.RSSTRESC <> 'NE'", order_by: [RS.RSDTC], keep: last}
output:
  path: adtte.csv
  columns: [STUDYID, USUBJID, PARAMCD, STARTDT, ADT, AVAL, CNSR, EVNTDESC]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: ADSL.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: ADSL.USUBJID
  - name: PARAMCD
    type: str
    label: Parameter Code
    derivation: "'PFS'"
  - name: STARTDT
    type: date
    label: Time-to-Event Origin Date for Subject
    derivation: ADSL.RANDDT
  - name: EVENTDT
    type: date
    label: Date of Progression or Death
    derivation:
      least: {sources: [PROGRESSION.RSDTC, ADSL.DTHDT]}
  - name: ADT
    type: date
    label: Analysis Date
    derivation:
      first_available: {sources: [EVENTDT, ASSESSED.RSDTC, STARTDT]}
  - name: AVAL
    type: int
    label: Analysis Value
    derivation:
      diff: {type: date, start: STARTDT, end: ADT, unit: day, closed: both}
  - name: CNSR
    type: int
    label: Censor
    derivation:
      case: [{when: EVENTDT IS NULL, then: 1}, {otherwise: 0}]
  - name: EVNTDESC
    type: str
    label: Event or Censoring Description
    derivation:
      case:
        - {when: EVENTDT = PROGRESSION.RSDTC, then: "'Progression'"}
        - {when: EVENTDT IS NOT NULL, then: "'Death'"}
        - {when: ASSESSED.RSDTC IS NOT NULL, then: "'Last assessment'"}
        - otherwise: "'Randomization'"
