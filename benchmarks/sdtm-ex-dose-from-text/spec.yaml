yamaa: "1.0"
type: spec
model: SDTM
domain: EX
keys: [STUDYID, USUBJID, EXSEQ]
input:
  DOSING: {path: input/dosing.csv, types: {LINE: int}}
output:
  path: ex.csv
  columns: [STUDYID, DOMAIN, USUBJID, EXSEQ, EXDOSE, EXDOSTXT, EXDOSU, EXDOSFRQ, EXSTDTC]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: DOSING.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'EX'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: DOSING.USUBJID
  - name: EXSEQ
    type: int
    label: Sequence Number
    derivation: DOSING.LINE
  - name: DOSETEXT
    type: str
    label: Collected Dose in Upper Case
    derivation:
      str_case: {source: DOSING.DOSE, to: upper}
  - name: EXDOSE
    type: float
    label: Dose
    derivation:
      str_extract: {source: DOSETEXT, pattern: '^(\d+(\.\d+)?) *(MG|MCG)\b', group: 1, no_match: null}
  - name: EXDOSTXT
    type: str
    label: Dose Description
    derivation:
      case: [{when: EXDOSE IS NULL, then: DOSING.DOSE}]
  - name: UNITTEXT
    type: str
    label: Unit as Collected
    derivation:
      str_extract: {source: DOSETEXT, pattern: '^\d+(\.\d+)? *(MG|MCG)\b', group: 2, no_match: null}
  - name: EXDOSU
    type: str
    label: Dose Units
    derivation:
      mapping: {source: UNITTEXT, dict: {MG: mg, MCG: ug}}
  - name: EXDOSFRQ
    type: str
    label: Dosing Frequency per Interval
    derivation:
      case:
        - {when: "DOSETEXT LIKE '%TWICE DAILY' OR DOSETEXT LIKE '%BID'", then: "'BID'"}
        - {when: "DOSETEXT LIKE '%DAILY' OR DOSETEXT LIKE '%QD'", then: "'QD'"}
  - name: EXSTDTC
    type: str
    label: Start Date/Time of Treatment
    derivation: DOSING.STARTED
