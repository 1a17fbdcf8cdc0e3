yamaa: "1.0"
type: spec
model: ADaM
domain: ADAE
keys: [USUBJID, AESEQ]
base: AE
input:
  AE: {path: input/ae.csv, types: {AESEQ: int}}
  DOSES: {path: doses.csv, schema: doses.yaml, key: [USUBJID]}
output:
  path: adae.csv
  columns: [USUBJID, AESEQ, ASTDT, LDOSEDT, LDOSE, CUMDOSE]

intermediates:
  - {id: LAST, dataset: DOSES, key: [USUBJID], between: {value: ASTDT, lower: ADT}, order_by: [DOSES.ADT], keep: last}

columns:
  - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: AE.USUBJID}
  - {name: AESEQ, type: int, label: Sequence Number, derivation: AE.AESEQ}
  - {name: ASTDT, type: date, label: Analysis Start Date, derivation: to_date(AE.AESTDTC)}
  - {name: LDOSEDT, type: date, label: Date of Last Dose, derivation: LAST.ADT}
  - {name: LDOSE, type: float, label: Last Dose, derivation: LAST.DOSE}
  - name: CUMDOSE
    type: float
    label: Cumulative Dose at Onset
    derivation: COALESCE(aggregate(SUM(DOSES.DOSE), filter = DOSES.ADT <= ADAE.ASTDT), 0)
