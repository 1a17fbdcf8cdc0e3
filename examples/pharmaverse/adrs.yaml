yamaa: "1.0"
type: spec
parent: common.yaml
domain: ADRS
submission:
  label: Tumor Response Analysis Dataset
  structure: One record per subject per parameter per assessment
input:
  RS: {path: sdtm/rs_onco_recist.parquet, types: {RSSEQ: int}}
  TU: {path: sdtm/tu_onco_recist.parquet, key: [USUBJID]}
  RSPARAM: {path: rsparam.csv, key: [PARAMCD], rule_table: true}
output:
  path: output/adrs.parquet
  columns: [STUDYID, USUBJID, ASEQ, PARAMCD, PARAM, ADT, RSSEQ, AVALC, AVAL, ANL01FL]

intermediates:
  - id: TARGET
    dataset: TU
    key: [USUBJID]
    filter: TU.TUEVAL = 'INVESTIGATOR' AND TU.TUSTRESC = 'TARGET' AND TU.VISIT = 'SCREENING'
    order_by: [TU.TUSEQ]
    keep: first

rows:
  - id: overall
    dataset: RS
    filter: RS.RSEVAL = 'INVESTIGATOR' AND RS.RSTESTCD = 'OVRLRESP'
    derivations:
      USUBJID: RS.USUBJID
      PARAMCD: "'OVR'"
      ADT: impute(RS.RSDTC, day = last)
      RSSEQ: RS.RSSEQ
      AVALC: RS.RSSTRESC
  - {id: death, dataset: ADSL, derivations: {PARAMCD: "'DEATH'", ADT: ADSL.DTHDT, AVALC: "case(ADT IS NULL, 'N', 'Y')"}}
  - {id: measurable, dataset: ADSL, derivations: {PARAMCD: "'MDIS'", ADT: null, AVALC: "case(TARGET.TUSEQ IS NULL, 'N', 'Y')"}}
  - use: recist_best_response(BOR)
  - use: recist_best_response(CBOR, RECIST_CONFIRMED)
  - use: subject_event(PD, RECIST_RESPONSE = 'PD')
  - use: subject_event(RSP, RECIST_RESPONSE IN ('CR', 'PR'))
  - use: subject_event(CRSP, RECIST_CONFIRMED IN ('CR', 'PR'))
  - use: subject_event(CB, RECIST_RESPONSE NOT IN ('PD', 'NE'))
  - use: subject_event(CCB, RECIST_CONFIRMED NOT IN ('PD', 'NE'))
  - use: subject_event(BCP, PARAMCD = 'BOR' AND AVALC IN ('CR', 'PR'))
  - use: subject_event(CBCP, PARAMCD = 'CBOR' AND AVALC IN ('CR', 'PR'))
  - id: last
    dataset: SELF
    for_each: ADSL
    filter: PARAMCD = 'OVR' AND ANL01FL = 'Y'
    group_by: [USUBJID]
    order_by: [ADT]
    keep: last
    derivations: {PARAMCD: "'LSTA'"}

columns:
  - {name: USUBJID, derivation: ADSL.USUBJID}
  - {name: RSSEQ, type: int, label: Sequence Number, derivation: null}
  - {name: PARAM, derivation: RSPARAM.PARAM}
  - name: AVAL
    derivation: "mapping(AVALC, {N: 0, Y: 1, CR: 1, PR: 2, SD: 3, 'NON-CR/NON-PD': 4, PD: 5, NE: 6, MISSING: 7})"
  - use: recist(ADSL.RANDDT, stable_days = 42, confirmation_days = 28)
  - {name: ANL01FL, derivation: "case(PARAMCD = 'OVR', RECIST_WORST_FLAG, 'Y')"}
  - use: analysis_sequence([PARAMCD, ADT, RSSEQ])
