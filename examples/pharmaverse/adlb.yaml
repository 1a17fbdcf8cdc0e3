yamaa: "1.0"
type: spec
parent: common.yaml
domain: ADLB
submission:
  label: Laboratory Analysis Dataset
  structure: One record per subject per parameter per date per analysis visit
input:
  LB: {path: sdtm/lb.parquet, types: {LBSEQ: int}}
  LBPARAM: {path: lbparam.csv, ordinal: PARAMN, rule_table: true}
output:
  path: output/adlb.parquet
  columns: [STUDYID, USUBJID, ASEQ, TRTA, PARAMCD, PARAM, PARAMN, PARCAT1, ADT, ADY, VISITNUM, AVISIT, AVISITN, LBSEQ, DTYPE,
    AVAL, AVALC, ABLFL, BASE, BASEC, CHG, PCHG, R2BASE, ANRLO, ANRHI, R2ANRLO, R2ANRHI, ANRIND, BNRIND, SHIFT1,
    ATOXDSCL, ATOXDSCH, ATOXGRL, ATOXGRH, ATOXGR, BTOXGRL, BTOXGRH, BTOXGR, SHIFT2, ONTRTFL, ANL01FL, LVOTFL]

intermediates:
  - {id: PAR, dataset: LBPARAM, key: [TEST], require_match: true}
  - {id: WBC, dataset: LB, key: [USUBJID, VISITNUM], filter: LB.LBTESTCD = 'WBC'}
  - {id: REPORTED, dataset: LB, key: {USUBJID: USUBJID, VISITNUM: VISITNUM, LBTESTCD: TEST}}

rules:
  post_baseline:
    description: A copy of one on-treatment record of each subject and parameter.
    params: [id, visit, number, order, where: null]
    rows:
      - id: $id
        dataset: SELF
        after: LVOTFL
        filter: ONTRTFL = 'Y' AND AVISITN < 9997 AND $where
        group_by: [USUBJID, PARAMCD]
        order_by: $order
        keep: first
        derivations: {DTYPE: "'${id}'", AVISIT: "'POST-BASELINE ${visit}'", AVISITN: $number}

rows:
  - id: collected
    dataset: LB
    derivations:
      TEST: LB.LBTESTCD
      LBSEQ: LB.LBSEQ
      AVAL: LB.LBSTRESN
      AVALC: case(AVAL IS NULL OR str_pad(SIGNIF(AVAL, 15), 1) <> LB.LBSTRESC, LB.LBSTRESC)
      ANRLO: LB.LBSTNRLO
      ANRHI: LB.LBSTNRHI
  # Where only a differential was reported, the count is that fraction of the leukocytes.
  - id: count
    dataset: LB
    filter: TEST IS NOT NULL AND AVAL IS NOT NULL AND REPORTED.LBSEQ IS NULL
    derivations:
      TEST: "mapping(LB.LBTESTCD, {BASOLE: 'BASO', LYMLE: 'LYM'}, unmapped = NULL)"
      AVAL: LB.LBSTRESN * WBC.LBSTRESN
      DTYPE: "'CALCULATION'"
      AVALC: null
      ANRLO: null
      ANRHI: null
  - use: post_baseline(MINIMUM, MINIMUM, 9997, [AVAL, ADT, AVISITN], AVAL IS NOT NULL)
  - use: post_baseline(MAXIMUM, MAXIMUM, 9998, [AVAL DESC, ADT, AVISITN], AVAL IS NOT NULL)
  - use: post_baseline(LOV, LAST, 9999, [ADT DESC, AVISITN DESC])

columns:
  - {name: USUBJID, derivation: LB.USUBJID}
  - {name: LBSEQ, type: int, label: Sequence Number, derivation: null}
  - {name: TEST, type: str}
  - {name: PARAMCD, derivation: "COALESCE(PAR.PARAMCD, TEST)"}
  - {name: PARAM, derivation: PAR.PARAM}
  - {name: PARAMN, derivation: PAR.PARAMN}
  - {name: PARCAT1, derivation: LB.LBCAT}
  - {name: ADT, derivation: to_date(LB.LBDTC)}
  - {name: VISITNUM, derivation: LB.VISITNUM}
  - {name: AVISIT, derivation: "case(LB.VISIT LIKE 'SCREEN%', 'Baseline', str_case(LB.VISIT, title))"}
  - {name: AVISITN, derivation: "case(AVISIT = 'Baseline', 0, VISITNUM)"}

  - use: reference_range
  - use: baseline(order = [VISITNUM, LBSEQ])
  - use: change(where = AVISITN > 0)
  # As published: lymphocytes are graded as CD4 cells, and hemoglobin, which is in mmol/L, is not graded.
  - use: >-
      ctcae_4([ALB, ALP, ALT, AST, BILI, CA, CD4, CHOL, CK, CREAT, GGT, GLUC, HGB, K, PHOS, PLAT, SODIUM, WBC],
      test = case(TEST = 'LYM', 'CD4', TEST), unit = case(TEST <> 'HGB', str_extract(PARAM, '\((.+)\)', 1, no_match = NULL)))
  - {name: SHIFT1, type: str, label: Shift in Reference Range, derivation: shift_text()}
  - name: SHIFT2
    type: str
    label: Shift in Toxicity Grade
    derivation: case(COALESCE(ATOXDSCL, ATOXDSCH) IS NOT NULL, shift_text(BTOXGR, ATOXGR))

  - name: ANL01FL
    derivation: first_occurrence([USUBJID, PARAMCD, AVISITN], [ADT DESC, AVAL DESC, VISITNUM DESC], ONTRTFL = 'Y')
  - name: LVOTFL
    type: str
    label: Last Value On Treatment Record Flag
    derivation: first_occurrence([USUBJID, PARAMCD], [ADT DESC, AVAL DESC, AVISITN DESC, VISITNUM DESC], ONTRTFL = 'Y')
  - use: analysis_sequence([PARAMCD, ADT, AVISITN, VISITNUM])
