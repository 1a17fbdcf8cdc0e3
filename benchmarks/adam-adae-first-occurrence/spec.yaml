yamaa: "1.0"
type: spec
model: ADaM
domain: ADAE
keys: [STUDYID, USUBJID, AESEQ]
input:
  AE: {path: input/ae.csv, types: {AESEQ: int, ASTDT: date}}
output:
  path: adae.csv
  columns: [STUDYID, USUBJID, AESEQ, AEDECOD, ASTDT, TRTEMFL, ASEVN, AOCCFL, AOCCPFL, AOCCIFL]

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
  - name: AEDECOD
    type: str
    label: Dictionary-Derived Term
    derivation: AE.AEDECOD
  - name: ASTDT
    type: date
    label: Analysis Start Date
    derivation: AE.ASTDT
  - name: TRTEMFL
    type: str
    label: Treatment Emergent Analysis Flag
    derivation: AE.TRTEMFL
  - name: ASEVN
    type: int
    label: Analysis Severity/Intensity (N)
    derivation:
      mapping: {source: AE.AESEV, dict: {MILD: 1, MODERATE: 2, SEVERE: 3}}
  - name: INSUBJ
    type: int
    label: Place within Subject
    derivation:
      row_number:
        window: {group_by: [USUBJID], order_by: [ASTDT, AESEQ], filter: "TRTEMFL = 'Y'"}
  - name: AOCCFL
    type: str
    label: 1st Occurrence within Subject Flag
    derivation:
      flag: INSUBJ = 1
  - name: INTERM
    type: int
    label: Place within Preferred Term
    derivation:
      row_number:
        window: {group_by: [USUBJID, AEDECOD], order_by: [ASTDT, AESEQ], filter: "TRTEMFL = 'Y'"}
  - name: AOCCPFL
    type: str
    label: 1st Occurrence of Preferred Term Flag
    derivation:
      flag: INTERM = 1
  - name: BYSEV
    type: int
    label: Place by Severity
    derivation:
      row_number:
        window:
          group_by: [USUBJID]
          order_by: [{variable: ASEVN, direction: desc, nulls: last}, ASTDT, AESEQ]
          filter: TRTEMFL = 'Y'
  - name: AOCCIFL
    type: str
    label: 1st Max Sev./Int. Occurrence Flag
    derivation:
      flag: BYSEV = 1
