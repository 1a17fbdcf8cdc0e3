yamaa: "1.0"
type: spec
model: SDTM
domain: AE
keys: [STUDYID, USUBJID, AESEQ]
input:
  AE_RAW: {path: input/ae_raw.csv, types: {LINE: int}}
  DM: {path: input/dm.csv, key: [USUBJID], types: {RFSTDTC: date}}
base: AE_RAW
output:
  path: ae.csv
  columns: [STUDYID, DOMAIN, USUBJID, AESEQ, AETERM, AESEV, AESTDTC, AESTDY]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: AE_RAW.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'AE'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: AE_RAW.USUBJID
  - name: AESEQ
    type: int
    label: Sequence Number
    derivation: AE_RAW.LINE
  - name: AETERM
    type: str
    label: Reported Term for the Adverse Event
    derivation:
      str_case: {source: AE_RAW.EVENT, to: upper}
  - name: AESEV
    type: str
    label: Severity/Intensity
    derivation:
      mapping: {source: AE_RAW.GRADE, dict: {"1": MILD, "2": MODERATE, "3": SEVERE}}
  - name: AESTDTC
    type: str
    label: Start Date/Time of Adverse Event
    derivation:
      date_text: {source: AE_RAW.ONSET, forms: [ddmonyyyy, monyyyy, iso]}
  - name: AESTDT
    type: date
    label: Complete Start Date of Adverse Event
    derivation:
      to_date: {source: AESTDTC}
  - name: AESTDY
    type: int
    label: Study Day of Start of Adverse Event
    derivation:
      study_day: {source: AESTDT, reference: DM.RFSTDTC}
