yamaa: "1.0"
type: spec
model: ADaM
domain: ADAE
keys: [STUDYID, USUBJID, AESEQ]
input:
  AE: {path: input/ae.csv, types: {AESEQ: int}}
output:
  path: adae.csv
  columns: [STUDYID, USUBJID, AESEQ, ASTDT, AENDT]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: AE.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: AE.USUBJID
  - name: AESEQ
    type: int
    label: Sequence Number
    derivation: AE.AESEQ
  - name: ASTDT
    type: date
    label: Analysis Start Date
    derivation: AE.AESTDTC
  - name: AENDT
    type: date
    label: Analysis End Date
    derivation: AE.AEENDTC

verifications:
  - assert: {id: ends-after-start, when: AENDT IS NOT NULL, require: ASTDT <= AENDT}
