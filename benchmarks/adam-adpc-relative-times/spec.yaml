yamaa: "1.0"
type: spec
model: ADaM
domain: ADPC
keys: [STUDYID, USUBJID, PCSEQ]
input:
  PC: {path: input/pc.csv, types: {PCSEQ: int, PCDTC: datetime}}
  EX: {path: input/ex.csv, key: [USUBJID], types: {EXSTDTC: datetime}}
base: PC
intermediates:
  - id: PRIOR
    dataset: EX
    key: [USUBJID]
    filter: EX.EXSTDTC < PC.PCDTC
    order_by: [EX.EXSTDTC]
    keep: last
output:
  path: adpc.csv
  columns: [STUDYID, USUBJID, PCSEQ, ADTM, PCRFTDTM, AFRLT, ARRLT, NRRLT, AVAL]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: PC.STUDYID
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: PC.USUBJID
  - name: PCSEQ
    type: int
    label: Sequence Number
    derivation: PC.PCSEQ
  - name: ADTM
    type: datetime
    label: Analysis Datetime
    derivation: PC.PCDTC
  - name: FIRSTDTM
    type: datetime
    label: Datetime of First Dose
    derivation:
      aggregate: MIN(EX.EXSTDTC)
  - name: PCRFTDTM
    type: datetime
    label: Reference Datetime of Dose for Analyte
    derivation:
      first_available: {sources: [PRIOR.EXSTDTC, FIRSTDTM]}
  - name: AFRLT
    type: float
    label: Actual Rel. Time from Analyte First Dose
    derivation:
      diff: {type: datetime, start: FIRSTDTM, end: ADTM, unit: hour}
  - name: ARRLT
    type: float
    label: Actual Rel. Time from Ref. Dose
    derivation:
      diff: {type: datetime, start: PCRFTDTM, end: ADTM, unit: hour}
  - name: NRRLT
    type: float
    label: Nominal Rel. Time from Ref. Dose
    derivation:
      duration_value: {source: PC.PCELTM, unit: hour}
  - name: AVAL
    type: float
    label: Analysis Value
    derivation:
      case:
        - {when: "PC.PCSTRESC = 'BLQ'", then: 0}
        - otherwise: PC.PCSTRESC
