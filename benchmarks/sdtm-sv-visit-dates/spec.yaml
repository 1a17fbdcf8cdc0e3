yamaa: "1.0"
type: spec
model: SDTM
domain: SV
keys: [STUDYID, USUBJID, VISITNUM]
input:
  FORMS: {path: input/forms.csv, types: {VISITNUM: float, FORMDT: date}}
  DM: {path: input/dm.csv, key: [USUBJID], types: {RFSTDTC: date}}
output:
  path: sv.csv
  columns: [STUDYID, DOMAIN, USUBJID, VISITNUM, VISIT, SVSTDTC, SVENDTC, SVSTDY, SVENDY]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: FORMS.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'SV'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation: FORMS.USUBJID
  - name: VISITNUM
    type: float
    label: Visit Number
    derivation: FORMS.VISITNUM
  - name: VISIT
    type: str
    label: Visit Name
    derivation: FORMS.VISIT
  - name: SVSTDTC
    type: date
    label: Start Date/Time of Visit
  - name: SVENDTC
    type: date
    label: End Date/Time of Visit
  - name: SVSTDY
    type: int
    label: Study Day of Start of Visit
    derivation:
      study_day: {source: SVSTDTC, reference: DM.RFSTDTC}
  - name: SVENDY
    type: int
    label: Study Day of End of Visit
    derivation:
      study_day: {source: SVENDTC, reference: DM.RFSTDTC}

rows:
  - id: visit
    dataset: FORMS
    group_by: [FORMS.STUDYID, FORMS.USUBJID, FORMS.VISITNUM, FORMS.VISIT]
    filter: SVSTDTC IS NOT NULL
    derivations:
      SVSTDTC: {aggregate: MIN(FORMS.FORMDT)}
      SVENDTC: {aggregate: MAX(FORMS.FORMDT)}
