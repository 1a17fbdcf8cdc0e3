yamaa: "1.0"
type: spec
parent: common.yaml
domain: ADTTE
submission:
  label: Time to Event Analysis Dataset
  structure: One record per subject per parameter
input:
  ADRS: {path: output/adrs.parquet, schema: adrs.yaml}
output:
  path: output/adtte.parquet
  columns: [STUDYID, USUBJID, ASEQ, AGE, SEX, ARM, PARAMCD, PARAM, STARTDT, ADT, AVAL, CNSR, EVNTDESC, CNSDTDSC,
    SRCDOM, SRCVAR, SRCSEQ]

intermediates:
  - {id: PD, dataset: ADRS, key: [USUBJID], filter: ADRS.PARAMCD = 'PD'}
  - {id: DEATH, dataset: ADRS, key: [USUBJID], filter: ADRS.PARAMCD = 'DEATH'}
  - {id: LSTA, dataset: ADRS, key: [USUBJID], filter: ADRS.PARAMCD = 'LSTA'}
  - {id: RSP, dataset: ADRS, key: [USUBJID], filter: ADRS.PARAMCD = 'RSP'}

rules:
  endpoint:
    params: [code, name, start]
    rows:
      - id: $code
        dataset: ADSL
        filter: STARTDT IS NOT NULL
        derivations: {PARAMCD: "'${code}'", PARAM: $name, STARTDT: $start}

rows:
  - use: endpoint(OS, 'Overall Survival', ADSL.RANDDT)
  - use: endpoint(PFS, 'Progression Free Survival', ADSL.RANDDT)
  - use: endpoint(RSD, 'Duration of Response', RSP.ADT)

columns:
  - copy: {dataset: ADSL, columns: [USUBJID, AGE, SEX, ARM]}
  - {name: STARTDT, type: date, label: Time-to-Event Origin Date for Subject}
  - use:
      time_to_event:
        # description, date, condition, SRCDOM, SRCVAR, SRCSEQ, CNSDTDSC
        events:
          - [Disease Progression, PD.ADT, PARAMCD <> 'OS', ADRS, ADT, PD.ASEQ]
          - [Death, DEATH.ADT, null, ADRS, ADT, DEATH.ASEQ]
        censorings:
          - [Last Tumor Assessment, LSTA.ADT, PARAMCD <> 'OS', ADRS, ADT, LSTA.ASEQ, Last Tumor Assessment]
          - [Randomization, ADSL.RANDDT, null, ADSL, RANDDT, null, Randomization]
          - [Alive, ADSL.LSTALVDT, PARAMCD = 'OS', ADSL, LSTALVDT, null, Alive During Study]
  - use: analysis_sequence([PARAMCD])
