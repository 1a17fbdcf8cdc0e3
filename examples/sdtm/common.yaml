# What every SDTM dataset shares. A child names its own export RAW.
yamaa: "1.0"
type: spec
model: SDTM
base: RAW

columns:
  - name: STUDYID
    label: Study Identifier
    type: str
    derivation: "'DEMO01'"
  - name: DOMAIN
    label: Domain Abbreviation
    type: str
  - name: USUBJID
    label: Unique Subject Identifier
    type: str
    derivation:
      str_template: "DEMO01-{RAW.SITE}-{RAW.SUBJECT}"
