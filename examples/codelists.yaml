yamaa: "1.0"
type: codelists

codelists:
  - id: SEX
    name: Sex
    items:
      - {value: F, decode: Female}
      - {value: M, decode: Male}
  - id: ARM
    name: Treatment Arm
    items: [{value: Placebo}, {value: Drug 50 mg}]
  - id: NRIND
    name: Reference Range Indicator
    items: [{value: LOW}, {value: NORMAL}, {value: HIGH}]
