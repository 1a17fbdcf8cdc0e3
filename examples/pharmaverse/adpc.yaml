yamaa: "1.0"
type: spec
parent: common.yaml
domain: ADPC
submission:
  label: PK Concentrations Analysis Dataset
  structure: One record per subject per sample or dose per DTYPE
input:
  PC: {path: sdtm/pc.parquet, key: [USUBJID]}
output:
  path: output/adpc.parquet
  columns: [USUBJID, ASEQ, PARAMCD, PARCAT1, DTYPE, ADTM, ATPT, ATPTN, ATPTREF, PCRFTDTM, DOSEA, NFRLT, NRRLT, AFRLT, ARRLT,
    AVAL, BASETYPE, ABLFL, BASE, CHG, SRCSEQ]

intermediates:
  # A dosing period without an end is one dose. NOMINAL is the planned time of a daily dose, in hours from the first.
  - use: single_doses(DOSES, where = EX.EXDOSE > 0, end = COALESCE(EX.EXENDTC, EX.EXSTDTC))
  - {id: DOSES, derivations: {NOMINAL: 24 * (VISITDY + DOSEN - 2)}}
  - use: last_dose(PREVIOUS, ADTM, DOSES, closed = neither)
  - {id: NEXT, dataset: DOSES, key: [USUBJID], between: {value: ADTM, upper: DOSEDTM}, order_by: [DOSES.DOSEDTM], keep: first}
  - {id: FIRST, dataset: DOSES, key: [USUBJID], order_by: [DOSES.DOSEDTM], keep: first}
  - {id: REFERENCE, dataset: DOSES, key: {USUBJID: USUBJID, DOSEDTM: PCRFTDTM}}
  - {id: LASTPC, dataset: PC, key: [USUBJID], order_by: [PC.PCDTC], keep: last}

rows:
  - id: concentration
    dataset: PC
    filter: PCRFTDTM IS NOT NULL
    derivations:
      USUBJID: PC.USUBJID
      PARAMCD: PC.PCTESTCD
      PARCAT1: PC.PCSPEC
      ADTM: impute(PC.PCDTC, type = datetime, time = first)
      ATPT: PC.PCTPT
      ATPTN: PC.PCTPTNUM
      NFRLT: case(ATPT LIKE '5 Min%', 5 / 60, ATPT LIKE '24-48h%', 36, GREATEST(ATPTN, 0))
      PCRFTDTM: COALESCE(PREVIOUS.DOSEDTM, NEXT.DOSEDTM)
      AVAL: PC.PCSTRESN
      HALFLLOQ: case(PC.PCSTRESC = '<BLQ' AND AVAL IS NULL, PC.PCLLOQ / 2)
      SRCSEQ: PC.PCSEQ
  - id: dose
    dataset: DOSES
    filter: to_date(ADTM) <= to_date(LASTPC.PCDTC)
    derivations:
      USUBJID: DOSES.USUBJID
      PARAMCD: "'DOSE'"
      PARCAT1: null
      ADTM: DOSES.DOSEDTM
      ATPT: "'Dose'"
      ATPTN: 0
      NFRLT: DOSES.NOMINAL
      PCRFTDTM: ADTM
      AVAL: DOSES.EXDOSE
      SRCSEQ: DOSES.EXSEQ
  - {id: below_limit, dataset: SELF, filter: HALFLLOQ > 0, derivations: {AVAL: HALFLLOQ, DTYPE: "'HALFLLOQ'"}}
  # A sample that is due with the next dose is also the pre-dose sample of that dose.
  - id: pre_dose
    dataset: SELF
    filter: DOSEFL IS NULL AND NFRLT > 0 AND NFRLT = NEXT.NOMINAL
    derivations:
      DTYPE: case(DTYPE IS NULL, 'COPY', 'COPY/HALFLLOQ')
      ATPT: "'Pre-dose'"
      ATPTN: -0.5
      PCRFTDTM: NEXT.DOSEDTM

columns:
  - {name: ADTM, type: datetime, label: Analysis Datetime}
  - {name: SRCSEQ, type: int, label: Source Sequence Number}
  - {name: HALFLLOQ, type: float, derivation: null}
  - {name: PCRFTDTM, type: datetime, label: Reference Datetime of Dose for Analyte}
  - {name: DOSEA, type: float, label: Actual Treatment Dose, derivation: REFERENCE.EXDOSE}
  - name: ATPTREF
    type: str
    label: Analysis Timepoint Reference
    derivation: str_template('Day ', str_decimal(REFERENCE.NOMINAL / 24 + 1, 0))

  # Relative times, in hours
  - {name: NFRLT, type: float, label: Nom. Rel. Time from Analyte First Dose}
  - {name: NRRLT, type: float, label: Nominal Rel. Time from Ref. Dose, derivation: NFRLT - REFERENCE.NOMINAL}
  - {name: AFRLT, type: float, label: Act. Rel. Time from Analyte First Dose, derivation: "diff(FIRST.DOSEDTM, ADTM, hour, type = datetime)"}
  - {name: ARRLT, type: float, label: Actual Rel. Time from Ref. Dose, derivation: "diff(PCRFTDTM, ADTM, hour, type = datetime)"}

  - {name: BASETYPE, derivation: "str_template(ATPTREF, ' Baseline')"}
  - use: baseline(PCRFTDTM, where = ATPT = 'Pre-dose', by = [USUBJID, PARAMCD, PARCAT1, BASETYPE], date = ADTM)
  - use: change
  - {name: DOSEFL, type: str, derivation: flag(PARAMCD = 'DOSE')}
  - use: analysis_sequence([ADTM, BASETYPE, DOSEFL, NFRLT, PARCAT1, DTYPE NULLS LAST])
