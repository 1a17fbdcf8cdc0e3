yamaa: "1.0"
type: spec
model: SDTM
domain: CM
keys: [STUDYID, USUBJID, CMSEQ]
input:
  CM_RAW: {path: input/cm_raw.csv, types: {CMSEQ: int}}
  SE: {path: input/se.csv, key: [USUBJID], types: {SESTDTC: date, SEENDTC: date}}
base: CM_RAW
output:
  path: cm.csv
  columns: [STUDYID, DOMAIN, USUBJID, CMSEQ, CMTRT, CMSTDTC, EPOCH]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: CM_RAW.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'CM'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: CM_RAW.USUBJID
  - name: CMSEQ
    type: int
    label: Sequence Number
    derivation: CM_RAW.CMSEQ
  - name: CMTRT
    type: str
    label: Reported Name of Drug, Med, or Therapy
    derivation: CM_RAW.CMTRT
  - name: CMSTDTC
    type: str
    label: Start Date/Time of Medication
    derivation: CM_RAW.CMSTDTC
  - name: CMSTDT
    type: date
    label: Complete Start Date of Medication
    derivation:
      to_date: {source: CMSTDTC}
  - name: EPOCH
    type: str
    label: Epoch
    derivation:
      source:
        variable: SE.EPOCH
        between: {value: CMSTDT, lower: SESTDTC, upper: SEENDTC}
        order_by: [SE.SESTDTC]
        keep: last
