yamaa: "1.0"
type: spec
model: ADaM
domain: ADSL
submission: {label: Subject-Level Analysis Dataset}
keys: [USUBJID]
base: DM
input:
  DM: {path: sdtm/dm.parquet, types: {AGE: int}}
  EX: sdtm/ex.parquet
  DS: {path: sdtm/ds.parquet, key: [USUBJID]}
  AE: {path: sdtm/ae.parquet, key: [USUBJID]}
  LB: {path: sdtm/lb.parquet, key: [USUBJID]}
output:
  path: output/adsl.parquet
  columns: [STUDYID, USUBJID, SUBJID, SITEID, REGION1, AGE, AGEGR1, SEX, RACE, RACEGR1, SAFFL, ARM, TRT01P, TRT01A,
    TRTSDTM, TRTSTMF, TRTSDT, TRTEDTM, TRTETMF, TRTEDT, TRTDURD, SCRFDT, RANDDT, EOSSTT, EOSDT, FRVDT, LSTALVDT,
    DTHDT, DTHDTF, DTHADY, DTHCAUS, DTHDOM, DTHCGR1, LDDTHELD, LDDTHGR1, DTH30FL, DTHA30FL, DTHB30FL]

rules:
  milestone:
    params: [term]
    value: to_date(source(DS.DSSTDTC, filter = DS.DSDECOD = $term))
  earliest_date:
    params: [dtc]
    value: impute($dtc, month = 1, day = first)

intermediates:
  - id: DOSED
    dataset: EX
    filter: EX.EXDOSE > 0 OR EX.EXTRT = 'PLACEBO'
    derivations:
      START: impute(EXSTDTC, type = datetime, time = first)
      END: impute(EXENDTC, type = datetime, time = last)
  - {id: EOS, dataset: DS, key: [USUBJID], filter: DS.DSCAT = 'DISPOSITION EVENT' AND DS.DSDECOD <> 'SCREEN FAILURE'}
  - {id: FATAL, dataset: AE, key: [USUBJID], filter: AE.AEOUT = 'FATAL', order_by: [AE.AESEQ], keep: first}
  - {id: DIED, dataset: DS, key: [USUBJID], filter: DS.DSTERM LIKE '%DEATH DUE TO%'}

columns:
  # Demographics
  - {name: STUDYID, type: str, label: Study Identifier, derivation: DM.STUDYID}
  - {name: USUBJID, type: str, label: Unique Subject Identifier, derivation: DM.USUBJID}
  - {name: SUBJID, type: str, label: Subject Identifier for the Study, derivation: DM.SUBJID}
  - {name: SITEID, type: str, label: Study Site Identifier, derivation: DM.SITEID}
  - {name: AGE, type: int, label: Age, derivation: DM.AGE}
  - {name: SEX, type: str, label: Sex, derivation: DM.SEX}
  - {name: RACE, type: str, label: Race, derivation: DM.RACE}
  - {name: AGEGR1, type: str, label: Pooled Age Group 1, derivation: "cut(AGE, [18, 65], ['<18', '18-64', '>64'])"}
  - {name: RACEGR1, type: str, label: Pooled Race Group 1, derivation: "case(RACE = 'WHITE', 'White', RACE <> 'WHITE', 'Non-white')"}
  - {name: REGION1, type: str, label: Geographic Region 1, derivation: "case(DM.COUNTRY IN ('CAN', 'USA'), 'NA', 'RoW')"}

  # Treatment
  - {name: ARM, type: str, label: Description of Planned Arm, derivation: DM.ARM}
  - {name: TRT01P, type: str, label: Planned Treatment for Period 01, derivation: ARM}
  - {name: TRT01A, type: str, label: Actual Treatment for Period 01, derivation: DM.ACTARM}
  - {name: TRTSDTM, type: datetime, label: Datetime of First Exposure to Treatment, derivation: "aggregate(MIN(DOSED.START), key = [USUBJID])"}
  - {name: TRTEDTM, type: datetime, label: Datetime of Last Exposure to Treatment, derivation: "aggregate(MAX(DOSED.END), key = [USUBJID])"}
  - {name: TRTSTMF, type: str, label: Time of First Exposure Imput. Flag, derivation: "imputation_flag(TRTSDTM, time)"}
  - {name: TRTETMF, type: str, label: Time of Last Exposure Imput. Flag, derivation: "imputation_flag(TRTEDTM, time)"}
  - {name: TRTSDT, type: date, label: Date of First Exposure to Treatment, derivation: to_date(TRTSDTM)}
  - {name: TRTEDT, type: date, label: Date of Last Exposure to Treatment, derivation: to_date(TRTEDTM)}
  - {name: TRTDURD, type: int, label: Total Treatment Duration (Days), derivation: "diff(TRTSDT, TRTEDT, day) + 1"}
  - {name: SAFFL, type: str, label: Safety Population Flag, derivation: "case(TRTSDT IS NULL, 'N', 'Y')"}

  # Disposition
  - {name: SCRFDT, type: date, label: Screen Failure Date, derivation: milestone('SCREEN FAILURE')}
  - {name: RANDDT, type: date, label: Date of Randomization, derivation: milestone('RANDOMIZED')}
  - {name: FRVDT, type: date, label: Final Retrieval Visit Date, derivation: milestone('FINAL RETRIEVAL VISIT')}
  - {name: EOSDT, type: date, label: End of Study Date, derivation: to_date(EOS.DSSTDTC)}
  - name: EOSSTT
    type: str
    label: End of Study Status
    derivation: case(EOS.DSDECOD = 'COMPLETED', 'COMPLETED', EOS.DSDECOD IS NOT NULL, 'DISCONTINUED', SCRFDT IS NULL, 'ONGOING')
  - name: LSTALVDT
    type: date
    label: Date Last Known Alive
    derivation: >-
      GREATEST(TRTEDT, earliest_date(aggregate(MAX(LB.LBDTC))),
      earliest_date(aggregate(MAX(AE.AESTDTC))), earliest_date(aggregate(MAX(AE.AEENDTC))))

  # Death
  - {name: DTHDT, type: date, label: Date of Death, derivation: earliest_date(DM.DTHDTC)}
  - {name: DTHDTF, type: str, label: Date of Death Imputation Flag, derivation: "imputation_flag(DTHDT, date)"}
  - {name: DTHADY, type: int, label: Relative Day of Death, derivation: "study_day(DTHDT, TRTSDT)"}
  - {name: DTHCAUS, type: str, label: Cause of Death, derivation: "COALESCE(FATAL.AEDECOD, DIED.DSTERM)"}
  - {name: DTHDOM, type: str, label: Domain for Cause of Death, derivation: "COALESCE(FATAL.DOMAIN, DIED.DOMAIN)"}
  - name: DTHCGR1
    type: str
    label: Cause of Death Group 1
    derivation: >-
      case(DTHDOM = 'AE', 'ADVERSE EVENT', str_contains(DTHCAUS, 'PROGRESSIVE|RELAPSE'), 'PROGRESSIVE DISEASE', DTHDOM = 'DS', 'OTHER')
  - {name: LDDTHELD, type: int, label: Elapsed Days from Last Dose to Death, derivation: "diff(TRTEDT, DTHDT, day)"}
  - {name: LDDTHGR1, type: str, label: Last Dose to Death Group 1, derivation: "cut(LDDTHELD, [31], ['<= 30', '> 30'])"}
  - {name: DTH30FL, type: str, label: Death Within 30 Days of Last Trt Flag, derivation: flag(LDDTHELD <= 30)}
  - {name: DTHA30FL, type: str, label: Death After 30 Days from Last Trt Flag, derivation: flag(LDDTHELD > 30)}
  - {name: DTHB30FL, type: str, label: Death Within 30 Days of First Trt Flag, derivation: flag(DTHDT <= TRTSDT + 30 DAYS)}
