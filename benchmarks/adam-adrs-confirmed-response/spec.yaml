yamaa: "1.0"
type: spec
model: ADaM
domain: ADRS
keys: [USUBJID, ADT]
input:
  RS: input/rs.csv
output:
  path: adrs.csv
  columns: [USUBJID, ADT, AVALC, CONFDT, NECOUNT, CONFFL]

columns:
  - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: RS.USUBJID}
  - {name: ADT, type: date, label: Analysis Date, derivation: to_date(RS.RSDTC)}
  - {name: AVALC, type: str, label: Analysis Value (C), derivation: RS.RSSTRESC}
  - name: CONFDT
    type: date
    label: Date of Confirming Assessment
    derivation:
      aggregate:
        expr: MIN(ADT)
        group_by: [USUBJID]
        filter: ADT >= ADRS.ADT + 28 DAYS AND ADRS.AVALC IN ('CR', 'PR') AND AVALC IN ('CR', ADRS.AVALC)
  - name: NECOUNT
    type: int
    label: Unevaluable Before Confirmation
    derivation: >-
      case(CONFDT IS NOT NULL,
      COALESCE(aggregate(COUNT(ADT), group_by = [USUBJID], filter = AVALC = 'NE' AND ADT > ADRS.ADT AND ADT < ADRS.CONFDT), 0))
  - name: WORSEDT
    type: date
    label: Date of Next SD or PD
    derivation: aggregate(MIN(ADT), group_by = [USUBJID], filter = AVALC IN ('SD', 'PD') AND ADT > ADRS.ADT)
  - name: CONFFL
    type: str
    label: Confirmed Response Flag
    derivation: flag(NECOUNT <= 1 AND (WORSEDT IS NULL OR WORSEDT > CONFDT))
