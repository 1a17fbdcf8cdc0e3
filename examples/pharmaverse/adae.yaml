yamaa: "1.0"
type: spec
parent: common.yaml
domain: ADAE
submission:
  label: Adverse Events Analysis Dataset
  structure: One record per subject per adverse event
keys: [USUBJID, AESEQ]
base: AE
input:
  AE: {path: sdtm/ae.parquet, types: {AESEQ: int}}
output:
  path: output/adae.parquet
  columns: [STUDYID, USUBJID, TRT01A, SAFFL, TRTSDT, TRTEDT, AESEQ, AEDECOD, AEBODSYS, AESTDTC, ASTDTM, ASTDT, ASTDTF, ASTTMF,
    ASTDY, AENDTM, AENDT, AENDTF, AENTMF, AENDY, ADURN, ADURU, ASEV, ASEVN, AREL, TRTEMFL, AOCCIFL, LDOSEDTM, DOSEON, DOSEU]
  order_by: [USUBJID, AESEQ]

intermediates:
  - {id: DOSED, dataset: EX, filter: EX.EXDOSE > 0 OR EX.EXTRT = 'PLACEBO'}
  - use: single_doses(DOSES, DOSED, where = DOSED.EXENDTC IS NOT NULL)
  - use: last_dose(LAST, ASTDTM, DOSES)
  # The dosing period that contains the onset. One without an end is ongoing.
  - id: PERIOD
    dataset: DOSED
    key: [USUBJID]
    filter: ADAE.ASTDT BETWEEN to_date(DOSED.EXSTDTC) AND COALESCE(to_date(DOSED.EXENDTC), ADAE.ASTDT)
    order_by: [DOSED.EXSTDTC]
    keep: last

columns:
  - copy: {dataset: ADSL, columns: [TRT01A, SAFFL]}
  - {name: USUBJID, derivation: AE.USUBJID}
  - {name: AESEQ, type: int, label: Sequence Number, derivation: AE.AESEQ}
  - {name: AEDECOD, type: str, label: Dictionary-Derived Term, derivation: AE.AEDECOD}
  - {name: AEBODSYS, type: str, label: Body System or Organ Class, derivation: AE.AEBODSYS}
  - {name: AESTDTC, type: str, label: Start Date/Time of Adverse Event, derivation: AE.AESTDTC}

  # A partial start is as early as possible, but on treatment if it can be. A partial end is as late as possible.
  - use: >-
      analysis_datetime(AST, 'Analysis Start',
      impute(AESTDTC, type = datetime, month = 1, day = first, time = first, not_before = ADSL.TRTSDTM, not_after = AENDTM))
  - use: >-
      analysis_datetime(AEN, 'Analysis End',
      impute(AE.AEENDTC, type = datetime, month = 12, day = last, time = last,
      not_after = impute(LEAST(ADSL.DTHDT, ADSL.EOSDT), type = datetime, time = last)))
  - {name: ADURN, type: int, label: Analysis Duration (N), derivation: "diff(ASTDT, AENDT, day) + 1"}
  - {name: ADURU, type: str, label: Analysis Duration Units, derivation: "case(ADURN IS NOT NULL, 'days')"}

  - {name: ASEV, type: str, label: Analysis Severity, derivation: AE.AESEV}
  - {name: ASEVN, type: int, label: Analysis Severity (N), derivation: "mapping(ASEV, {MILD: 1, MODERATE: 2, SEVERE: 3})"}
  - {name: AREL, type: str, label: Analysis Causality, derivation: AE.AEREL}
  - {name: TRTEMFL, type: str, label: Treatment Emergent Analysis Flag, derivation: treatment_emergent(days = 30)}
  - name: AOCCIFL
    type: str
    label: 1st Max Sev./Int. Occurrence Flag
    derivation: first_occurrence(USUBJID, [ASEVN DESC, ASTDTM, AESEQ], TRTEMFL = 'Y')

  - {name: LDOSEDTM, type: datetime, label: Date/Time of Last Dose, derivation: LAST.DOSEDTM}
  - {name: DOSEON, type: float, label: Treatment Dose at Record Start, derivation: PERIOD.EXDOSE}
  - {name: DOSEU, type: str, label: Treatment Dose Units, derivation: PERIOD.EXDOSU}
