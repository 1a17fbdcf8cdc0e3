yamaa: "1.0"
type: spec
model: ADaM
domain: ADSL
keys: [USUBJID]
base: DM
input:
  DM: input/dm.csv
  DS: {path: input/ds.csv, key: [USUBJID]}
output:
  path: adsl.csv
  columns: [USUBJID, PDDT, PDDTF, PDDY, EOSDT, EOSDTF, EOSDY, DTHDT, DTHDTF, DTHDY]

rules:
  milestone:
    description: The date of the disposition record ${term}. A missing day is the ${day} of the month.
    params: [prefix, label, term, day: first]
    columns:
      - name: ${prefix}DT
        type: date
        label: Date of ${label}
        derivation: impute(source(DS.DSSTDTC, filter = DS.DSDECOD = $term), day = $day)
      - name: ${prefix}DTF
        type: str
        label: ${label} Date Imputation Flag
        derivation: imputation_flag(${prefix}DT, date)
      - name: ${prefix}DY
        type: int
        label: Relative Day of ${label}
        derivation: study_day(${prefix}DT, to_date(DM.RFXSTDTC))

columns:
  - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: DM.USUBJID}
  - use: milestone(PD, 'Progression', 'PROGRESSIVE DISEASE')
  - use: milestone(EOS, 'End of Study', 'END OF STUDY', day = last)
  - use: milestone(DTH, 'Death', 'DEATH')
