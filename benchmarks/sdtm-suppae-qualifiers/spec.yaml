yamaa: "1.0"
type: spec
model: SDTM
domain: SUPPAE
keys: [STUDYID, USUBJID, IDVARVAL, QNAM]
input:
  AE_RAW: {path: input/ae_raw.csv, types: {AESEQ: int}}
output:
  path: suppae.csv
  columns: [STUDYID, RDOMAIN, USUBJID, IDVAR, IDVARVAL, QNAM, QLABEL, QVAL, QORIG]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: AE_RAW.STUDYID
  - name: RDOMAIN
    type: str
    label: Related Domain Abbreviation
    derivation: "'AE'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: AE_RAW.USUBJID
  - name: IDVAR
    type: str
    label: Identifying Variable
    derivation: "'AESEQ'"
  - name: IDVARVAL
    type: str
    label: Identifying Variable Value
    derivation: AE_RAW.AESEQ
  - name: QNAM
    type: str
    label: Qualifier Variable Name
  - name: QLABEL
    type: str
    label: Qualifier Variable Label
  - name: QVAL
    type: str
    label: Data Value
  - name: QORIG
    type: str
    label: Origin
    derivation: "'CRF'"

rows:
  - id: special_interest
    filter: QVAL IS NOT NULL
    derivations:
      QNAM: "'AESI'"
      QLABEL: "'Event of Special Interest'"
      QVAL: {mapping: {source: AE_RAW.SPECIAL, dict: {"Yes": "Y", "No": "N"}}}
  - id: device
    filter: QVAL IS NOT NULL
    derivations:
      QNAM: "'AERELDEV'"
      QLABEL: "'Related to Device'"
      QVAL: {mapping: {source: AE_RAW.DEVICE, dict: {"Yes": "Y", "No": "N", Not applicable: NA}}}
