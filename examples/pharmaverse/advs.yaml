yamaa: "1.0"
type: spec
parent: common.yaml
domain: ADVS
submission:
  label: Vital Signs Analysis Dataset
  structure: One record per subject per parameter per visit per time point per DTYPE
input:
  VS: {path: sdtm/vs.parquet, types: {VSSEQ: int}}
  VSPARAM: {path: vsparam.csv, key: [PARAMCD], ordinal: PARAMN, types: {LOW: float, HIGH: float}, rule_table: true}
output:
  path: output/advs.parquet
  columns: [STUDYID, USUBJID, ASEQ, TRTA, PARAMCD, PARAM, PARAMN, ADT, ADY, VISITNUM, AVISIT, AVISITN, ATPT, ATPTN, VSSEQ, DTYPE,
    AVAL, AVALCAT1, BASETYPE, ABLFL, BASE, CHG, PCHG, ANRLO, ANRHI, ANRIND, BNRIND, ONTRTFL, ANL01FL]

intermediates:
  - {id: HEIGHT, dataset: VS, key: [USUBJID], filter: VS.VSTESTCD = 'HEIGHT'}

rows:
  - {id: collected, dataset: VS, derivations: {PARAMCD: VS.VSTESTCD, AVAL: VS.VSSTRESN, VSSEQ: VS.VSSEQ}}
  - id: map
    dataset: SELF
    group_by: [USUBJID, ADT, VISITNUM, AVISIT, AVISITN, ATPT, ATPTN]
    pivot: {name: PARAMCD, value: AVAL, fields: [SYSBP, DIABP]}
    derivations: {PARAMCD: "'MAP'", AVAL: "mean_arterial_pressure(SYSBP, DIABP)"}
  - id: bmi
    dataset: SELF
    filter: PARAMCD = 'WEIGHT' AND AVAL > 0
    derivations: {PARAMCD: "'BMI'", AVAL: "bmi(AVAL, HEIGHT.VSSTRESN)", VSSEQ: null}
  - id: bsa
    dataset: SELF
    filter: PARAMCD = 'WEIGHT' AND AVAL > 0
    derivations: {PARAMCD: "'BSA'", AVAL: "bsa_mosteller(AVAL, HEIGHT.VSSTRESN)", VSSEQ: null}
  - id: average
    dataset: SELF
    filter: AVAL IS NOT NULL
    group_by: [USUBJID, PARAMCD, ADT, AVISIT, AVISITN]
    derivations: {DTYPE: "'AVERAGE'", AVAL: aggregate(MEAN(AVAL))}
  - id: end_of_treatment
    dataset: SELF
    after: ANL01FL
    filter: AVISITN BETWEEN 5 AND 13 AND ANL01FL = 'Y' AND DTYPE IS NULL
    group_by: [USUBJID, PARAMCD, ATPTN]
    order_by: [ADT, AVISITN, AVAL]
    keep: last
    derivations: {DTYPE: "'LOV'", AVISIT: "'End of Treatment'", AVISITN: 99}

columns:
  - {name: USUBJID, derivation: VS.USUBJID}
  - {name: VSSEQ, type: int, label: Sequence Number, derivation: null}
  - {name: PARAM, derivation: VSPARAM.PARAM}
  - {name: PARAMN, derivation: VSPARAM.PARAMN}
  - {name: ANRLO, derivation: VSPARAM.LOW}
  - {name: ANRHI, derivation: VSPARAM.HIGH}
  - {name: ADT, derivation: to_date(VS.VSDTC)}
  - {name: VISITNUM, derivation: VS.VISITNUM}
  - {name: AVISITN, derivation: "case(VS.VISIT = 'BASELINE', '0', VS.VISIT LIKE 'WEEK %', str_substr(VS.VISIT, 6))"}
  - {name: AVISIT, derivation: "case(AVISITN >= 0, str_case(VS.VISIT, title))"}
  - {name: ATPT, derivation: VS.VSTPT}
  - {name: ATPTN, derivation: VS.VSTPTNUM}
  - name: AVALCAT1
    type: str
    label: Analysis Value Category 1
    derivation: case(PARAMCD = 'HEIGHT', cut(AVAL, [100], ['<=100 cm', '>100 cm'], closed = right))

  # Each time point has its own baseline.
  - {name: BASETYPE, derivation: "case(ATPT IS NULL, 'LAST', str_template('LAST: ', ATPT))"}
  - use: reference_range
  - use: baseline(order = [VISITNUM, VSSEQ], where = DTYPE IS NULL, by = [USUBJID, PARAMCD, BASETYPE])
  - use: change(where = AVISITN > 0)
  - name: ANL01FL
    derivation: >-
      first_occurrence([USUBJID, PARAMCD, AVISITN, ATPTN, DTYPE], [ADT DESC, AVAL DESC, VISITNUM DESC],
      ONTRTFL = 'Y' AND AVISITN >= 0)
  - use: analysis_sequence([PARAMCD, ADT, AVISITN NULLS LAST, VISITNUM NULLS LAST, ATPTN NULLS LAST, DTYPE NULLS LAST])
