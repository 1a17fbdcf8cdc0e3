yamaa: "1.0"
type: spec
parent: common.yaml
domain: DM
keys: [STUDYID, USUBJID]

input:
  RAW:
    path: ../raw/subjects.csv
    origin:
      type: Collected
      source: Investigator
      documents: [{document: CRF, pages: {type: PhysicalRef, refs: "1"}}]
  DOSING: {path: ../raw/dosing.csv, types: {START: date, END: date}}

output:
  path: ../output/sdtm/dm.csv
  columns: [STUDYID, DOMAIN, USUBJID, RFSTDTC, RFENDTC, SITEID, BRTHDTC, AGE, SEX, ARM]

columns:
  - name: DOMAIN
    derivation: "'DM'"
  - name: RFSTDTC
    label: Subject Reference Start Date/Time
    type: date
    derivation:
      aggregate: {expr: MIN(DOSING.START), key: {SITE: RAW.SITE, SUBJECT: RAW.SUBJECT}}
  - name: RFENDTC
    label: Subject Reference End Date/Time
    type: date
    derivation:
      aggregate: {expr: MAX(DOSING.END), key: {SITE: RAW.SITE, SUBJECT: RAW.SUBJECT}}
  - name: SITEID
    label: Study Site Identifier
    type: str
    derivation: RAW.SITE
  - name: BRTHDTC
    label: Date/Time of Birth
    type: date
    derivation:
      date_text: {source: RAW.BIRTH_DATE, forms: [ddmonyyyy]}
  # Not in output.columns, so it only helps to derive AGE.
  - name: CONSENT
    type: date
    derivation:
      date_text: {source: RAW.CONSENT_DATE, forms: [ddmonyyyy]}
  - name: AGE
    label: Age
    type: int
    derivation:
      diff: {type: date, start: BRTHDTC, end: CONSENT, unit: year}
    verifications:
      - range: {min: 18, max: 100}
  - name: SEX
    label: Sex
    type: str
    derivation:
      mapping: {source: RAW.GENDER, dict: {Female: F, Male: M}}
    submission: {codelist: SEX}
  - name: ARM
    label: Description of Planned Arm
    type: str
    derivation: RAW.TREATMENT
    submission: {codelist: ARM}

submission:
  label: Demographics
