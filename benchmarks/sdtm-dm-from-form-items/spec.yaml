yamaa: "1.0"
type: spec
model: SDTM
domain: DM
keys: [STUDYID, USUBJID]
input:
  ITEMS: input/items.csv
output:
  path: dm.csv
  columns: [STUDYID, DOMAIN, USUBJID, SUBJID, SITEID, RFICDTC, BRTHDTC, AGE, AGEU, SEX]

columns:
  - name: STUDYID
    type: str
    label: Study Identifier
    derivation: ITEMS.STUDYID
  - name: DOMAIN
    type: str
    label: Domain Abbreviation
    derivation: "'DM'"
  - name: USUBJID
    type: str
    label: Unique Subject Identifier
    derivation:
      str_template: "{ITEMS.STUDYID}-{ITEMS.SITEID}-{ITEMS.SUBJID}"
  - name: SUBJID
    type: str
    label: Subject Identifier for the Study
    derivation: ITEMS.SUBJID
  - name: SITEID
    type: str
    label: Study Site Identifier
    derivation: ITEMS.SITEID
  - name: RFICDTC
    type: date
    label: Date/Time of Informed Consent
    derivation:
      source: {variable: ITEMS.VALUE, filter: "ITEMS.ITEM = 'CONSENT'"}
  - name: BRTHDTC
    type: date
    label: Date/Time of Birth
    derivation:
      source: {variable: ITEMS.VALUE, filter: "ITEMS.ITEM = 'BIRTH'"}
  - name: AGE
    type: int
    label: Age
    derivation:
      diff: {type: date, start: BRTHDTC, end: RFICDTC, unit: year}
  - name: AGEU
    type: str
    label: Age Units
    derivation:
      case: [{when: AGE IS NOT NULL, then: "'YEARS'"}]
  - name: SEX
    type: str
    label: Sex
    derivation:
      mapping:
        source: {variable: ITEMS.VALUE, filter: "ITEMS.ITEM = 'SEX'"}
        dict: {Male: M, Female: F}
        case_sensitive: false
        missing: U
