yamaa: "1.0"
type: spec
# A criterion has a test code, the term for a low or a high value, a predicate on its unit, and one for each of the
# grades 4 to 2. `any` is the predicate of its lowest grade, which is `least`.
rules:
  ctcae_4:
    description: >-
      CTCAE 4.03 grades of $value for the tests ${tests}, as $test identifies them. Where a grade also depends on symptoms or
      treatment, the highest grade that the value permits is given. A missing value, unit or needed limit gives no grade, and a
      unit without criteria stops the run.
    source: NCI CTCAE version 4, as quoted in the grading criteria of admiral 1.6.
    params: [tests, test: LBTESTCD, unit: LBSTRESU, by: [USUBJID, PARAMCD], value: AVAL, low: ANRLO, high: ANRHI, base: BASE]
    columns:
      - {name: TOX_EXCESS, type: float, derivation: "ROUND(TOX_VALUE - case(TOX_BASE > TOX_ULN, TOX_BASE, TOX_ULN), 9)"}
      - use:
          ctcae_grades:
            tests: $tests
            test: $test
            unit: $unit
            by: $by
            value: $value
            lower_limit: $low
            upper_limit: $high
            base: $base
            version_criteria:
              - {code: ALP, high: Alkaline phosphatase increased,
                 g4: TOX_ULN_RATIO > 20, g3: TOX_ULN_RATIO > 5, g2: TOX_ULN_RATIO > 2.5, any: TOX_VALUE > TOX_ULN}
              - {code: ALT, high: Alanine aminotransferase increased,
                 g4: TOX_ULN_RATIO > 20, g3: TOX_ULN_RATIO > 5, g2: TOX_ULN_RATIO > 3, any: TOX_VALUE > TOX_ULN}
              - {code: AST, high: Aspartate aminotransferase increased,
                 g4: TOX_ULN_RATIO > 20, g3: TOX_ULN_RATIO > 5, g2: TOX_ULN_RATIO > 3, any: TOX_VALUE > TOX_ULN}
              - {code: BILI, high: Blood bilirubin increased,
                 g4: TOX_ULN_RATIO > 10, g3: TOX_ULN_RATIO > 3, g2: TOX_ULN_RATIO > 1.5, any: TOX_VALUE > TOX_ULN}
              - {code: GGT, high: GGT increased, g4: TOX_ULN_RATIO > 20, g3: TOX_ULN_RATIO > 5,
                 g2: TOX_ULN_RATIO > 2.5, any: TOX_VALUE > TOX_ULN}
              - {code: CREAT, high: Creatinine increased,
                 g4: TOX_ULN_RATIO > 6,
                 g3: TOX_ULN_RATIO > 3 OR TOX_BASE_RATIO > 3,
                 g2: TOX_ULN_RATIO > 1.5 OR TOX_BASE_RATIO > 1.5,
                 any: TOX_VALUE > TOX_ULN OR TOX_BASE_RATIO > 1}
              - {code: FIBRINO, low: Fibrinogen decreased, units: TOX_UNIT = 'g/l',
                 g4: TOX_VALUE < 0.5 OR TOX_LLN_RATIO < 0.25 OR TOX_BASE_RATIO <= 0.25,
                 g3: TOX_LLN_RATIO < 0.5 OR TOX_BASE_RATIO <= 0.5,
                 g2: TOX_LLN_RATIO < 0.75 OR TOX_BASE_RATIO <= 0.75,
                 any: TOX_VALUE < TOX_LLN OR TOX_BASE_RATIO < 1}
              - {code: FIBRINO, low: Fibrinogen decreased, units: TOX_UNIT = 'mg/dl',
                 g4: TOX_VALUE < 50 OR TOX_LLN_RATIO < 0.25 OR TOX_BASE_RATIO <= 0.25,
                 g3: TOX_LLN_RATIO < 0.5 OR TOX_BASE_RATIO <= 0.5,
                 g2: TOX_LLN_RATIO < 0.75 OR TOX_BASE_RATIO <= 0.75,
                 any: TOX_VALUE < TOX_LLN OR TOX_BASE_RATIO < 1}
              - {code: GLUC, high: Hyperglycemia, units: TOX_UNIT = 'mmol/l', g4: TOX_VALUE > 27.8,
                 any: TOX_VALUE > 13.9, least: 3}
              - {code: GLUC, high: Hyperglycemia, units: TOX_UNIT = 'mg/dl', g4: TOX_VALUE > 500,
                 any: TOX_VALUE > 250, least: 3}
              - {code: GLUCFAST, low: Hypoglycemia, units: TOX_UNIT = 'mmol/l',
                 g4: TOX_VALUE < 1.7, g3: TOX_VALUE < 2.2, g2: TOX_VALUE < 3, any: TOX_VALUE < TOX_LLN}
              - {code: GLUCFAST, low: Hypoglycemia, units: TOX_UNIT = 'mg/dl',
                 g4: TOX_VALUE < 30, g3: TOX_VALUE < 40, g2: TOX_VALUE < 55, any: TOX_VALUE < TOX_LLN}
              - {code: GLUCFAST, high: Hyperglycemia, units: TOX_UNIT = 'mmol/l',
                 g4: TOX_VALUE > 27.8, g3: TOX_VALUE > 13.9, g2: TOX_VALUE > 8.9, any: TOX_VALUE > TOX_ULN}
              - {code: GLUCFAST, high: Hyperglycemia, units: TOX_UNIT = 'mg/dl',
                 g4: TOX_VALUE > 500, g3: TOX_VALUE > 250, g2: TOX_VALUE > 160, any: TOX_VALUE > TOX_ULN}
              - {code: INR, high: INR increased,
                 g3: TOX_ULN_RATIO > 2.5 OR TOX_BASE_RATIO > 2.5, g2: TOX_ULN_RATIO > 1.5 OR TOX_BASE_RATIO > 1.5,
                 any: TOX_VALUE > TOX_ULN OR TOX_BASE_RATIO > 1}
              - {code: PHOS, low: Hypophosphatemia, units: TOX_UNIT = 'mmol/l',
                 g4: TOX_VALUE < 0.3, g3: TOX_VALUE < 0.6, g2: TOX_VALUE < 0.8, any: TOX_VALUE < TOX_LLN}
              - {code: PHOS, low: Hypophosphatemia, units: TOX_UNIT = 'mg/dl',
                 g4: TOX_VALUE < 1, g3: TOX_VALUE < 2, g2: TOX_VALUE < 2.5, any: TOX_VALUE < TOX_LLN}
              - {code: URATE, high: Hyperuricemia, units: TOX_UNIT = 'umol/l', g4: TOX_VALUE > 590,
                 any: TOX_VALUE > TOX_ULN, least: 3}
              - {code: URATE, high: Hyperuricemia, units: TOX_UNIT = 'mmol/l', g4: TOX_VALUE > 0.59,
                 any: TOX_VALUE > TOX_ULN, least: 3}
              - {code: URATE, high: Hyperuricemia, units: TOX_UNIT = 'mg/dl', g4: TOX_VALUE > 10,
                 any: TOX_VALUE > TOX_ULN, least: 3}

  ctcae_5:
    description: >-
      CTCAE 5.0 grades of $value for the tests ${tests}, as $test identifies them. Where a grade also depends on symptoms or
      treatment, the highest grade that the value permits is given. A missing value, unit or needed limit gives no grade, and a
      unit without criteria stops the run. After a baseline above the upper limit, liver tests are graded against that baseline.
    source: NCI CTCAE version 5.0, as quoted in the grading criteria of admiral 1.6.
    params:
      - tests
      - {test: LBTESTCD, unit: LBSTRESU, by: [USUBJID, PARAMCD], value: AVAL, low: ANRLO, high: ANRHI, base: BASE}
      - after_baseline: ABLFL IS NULL AND ADT >= at_baseline(ADT, [$by])
    columns:
      - {name: TOX_EXCESS, type: float, derivation: "ROUND(TOX_VALUE - TOX_ULN, 9)"}
      - {name: TOX_HIGH_BASE, type: float, derivation: "case(TOX_BASE > at_baseline(TOX_ULN, [$by]) AND $after_baseline, TOX_BASE)"}
      - {name: TOX_RATIO, type: float, derivation: "SIGNIF($value / NULLIF(COALESCE(TOX_HIGH_BASE, TOX_ULN), 0), 12)"}
      - use:
          ctcae_grades:
            tests: $tests
            test: $test
            unit: $unit
            by: $by
            value: $value
            lower_limit: $low
            upper_limit: $high
            base: $base
            version_criteria:
              - {code: ALP, high: Alkaline phosphatase increased,
                 g4: TOX_RATIO > 20,
                 g3: TOX_RATIO > 5,
                 g2: TOX_RATIO > 2.5,
                 any: TOX_HIGH_BASE IS NULL AND TOX_VALUE > TOX_ULN OR TOX_HIGH_BASE IS NOT NULL AND TOX_RATIO >= 2}
              - {code: ALT, high: Alanine aminotransferase increased,
                 g4: TOX_RATIO > 20,
                 g3: TOX_RATIO > 5,
                 g2: TOX_RATIO > 3,
                 any: TOX_HIGH_BASE IS NULL AND TOX_VALUE > TOX_ULN OR TOX_HIGH_BASE IS NOT NULL AND TOX_RATIO >= 1.5}
              - {code: AST, high: Aspartate aminotransferase increased,
                 g4: TOX_RATIO > 20,
                 g3: TOX_RATIO > 5,
                 g2: TOX_RATIO > 3,
                 any: TOX_HIGH_BASE IS NULL AND TOX_VALUE > TOX_ULN OR TOX_HIGH_BASE IS NOT NULL AND TOX_RATIO >= 1.5}
              - {code: BILI, high: Blood bilirubin increased,
                 g4: TOX_RATIO > 10,
                 g3: TOX_RATIO > 3,
                 g2: TOX_RATIO > 1.5,
                 any: TOX_HIGH_BASE IS NULL AND TOX_VALUE > TOX_ULN OR TOX_HIGH_BASE IS NOT NULL AND TOX_RATIO > 1}
              - {code: GGT, high: GGT increased,
                 g4: TOX_RATIO > 20,
                 g3: TOX_RATIO > 5,
                 g2: TOX_RATIO > 2.5,
                 any: TOX_HIGH_BASE IS NULL AND TOX_VALUE > TOX_ULN OR TOX_HIGH_BASE IS NOT NULL AND TOX_RATIO >= 2}
              - {code: CREAT, high: Creatinine increased,
                 g4: TOX_ULN_RATIO > 6, g3: TOX_ULN_RATIO > 3 OR TOX_BASE_RATIO > 3,
                 g2: TOX_ULN_RATIO > 1.5 OR TOX_BASE_RATIO > 1.5, any: TOX_VALUE > TOX_ULN}
              - {code: EOS, high: Eosinophilia, any: TOX_VALUE > TOX_ULN AND TOX_VALUE > TOX_BASE}
              - {code: FIBRINO, low: Fibrinogen decreased, units: TOX_UNIT = 'g/l',
                 g4: TOX_VALUE < 0.5 OR TOX_LLN_RATIO < 0.25 OR TOX_LLN_RATIO < 1 AND TOX_BASE_RATIO <= 0.25,
                 g3: TOX_LLN_RATIO < 0.5 OR TOX_LLN_RATIO < 1 AND TOX_BASE_RATIO <= 0.5,
                 g2: TOX_LLN_RATIO < 0.75 OR TOX_LLN_RATIO < 1 AND TOX_BASE_RATIO <= 0.75,
                 any: TOX_VALUE < TOX_LLN}
              - {code: FIBRINO, low: Fibrinogen decreased, units: TOX_UNIT = 'mg/dl',
                 g4: TOX_VALUE < 50 OR TOX_LLN_RATIO < 0.25 OR TOX_LLN_RATIO < 1 AND TOX_BASE_RATIO <= 0.25,
                 g3: TOX_LLN_RATIO < 0.5 OR TOX_LLN_RATIO < 1 AND TOX_BASE_RATIO <= 0.5,
                 g2: TOX_LLN_RATIO < 0.75 OR TOX_LLN_RATIO < 1 AND TOX_BASE_RATIO <= 0.75,
                 any: TOX_VALUE < TOX_LLN}
              - {code: INR, high: INR increased,
                 g3: TOX_VALUE > 2.5 OR TOX_BASE_RATIO > 2.5, g2: TOX_VALUE > 1.5 OR TOX_BASE_RATIO > 1.5,
                 any: TOX_VALUE > 1.2 OR TOX_BASE_RATIO > 1}
              - {code: LDH, high: Blood lactate dehydrogenase increased, any: TOX_VALUE > TOX_ULN}
              - {code: URATE, high: Hyperuricemia, any: TOX_VALUE > TOX_ULN, least: 3}

  ctcae_grades:
    description: The part that ctcae_4 and ctcae_5 share. Values, limits and ratios are compared to 12 significant digits.
    source: NCI CTCAE versions 4 and 5.0, as quoted in the grading criteria of admiral 1.6.
    params:
      - tests
      - test
      - unit
      - by
      - value
      - lower_limit
      - upper_limit
      - base
      - version_criteria
      - is_count: TOX_UNIT IN ('10^9/l', '10e9/l', 'gi/l', '10^3/ul', '10^3/mm3')
      - is_ion: TOX_UNIT IN ('mmol/l', 'meq/l')
      - criteria:
          - $version_criteria
          - {code: ALB, low: Hypoalbuminemia, units: TOX_UNIT = 'g/l', g3: TOX_VALUE < 20, g2: TOX_VALUE < 30,
             any: TOX_VALUE < TOX_LLN}
          - {code: ALB, low: Hypoalbuminemia, units: TOX_UNIT = 'g/dl', g3: TOX_VALUE < 2, g2: TOX_VALUE < 3,
             any: TOX_VALUE < TOX_LLN}
          - {code: APTT, high: Activated partial thromboplastin time prolonged,
             g3: TOX_ULN_RATIO > 2.5, g2: TOX_ULN_RATIO > 1.5, any: TOX_VALUE > TOX_ULN}
          - {code: CA, low: Hypocalcemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE < 1.5, g3: TOX_VALUE < 1.75, g2: TOX_VALUE < 2, any: TOX_VALUE < TOX_LLN}
          - {code: CA, low: Hypocalcemia, units: TOX_UNIT = 'mg/dl',
             g4: TOX_VALUE < 6, g3: TOX_VALUE < 7, g2: TOX_VALUE < 8, any: TOX_VALUE < TOX_LLN}
          - {code: CA, high: Hypercalcemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE > 3.4, g3: TOX_VALUE > 3.1, g2: TOX_VALUE > 2.9, any: TOX_VALUE > TOX_ULN}
          - {code: CA, high: Hypercalcemia, units: TOX_UNIT = 'mg/dl',
             g4: TOX_VALUE > 13.5, g3: TOX_VALUE > 12.5, g2: TOX_VALUE > 11.5, any: TOX_VALUE > TOX_ULN}
          - {code: CAION, low: Hypocalcemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE < 0.8, g3: TOX_VALUE < 0.9, g2: TOX_VALUE < 1, any: TOX_VALUE < TOX_LLN}
          - {code: CAION, high: Hypercalcemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE > 1.8, g3: TOX_VALUE > 1.6, g2: TOX_VALUE > 1.5, any: TOX_VALUE > TOX_ULN}
          - {code: CD4, low: CD4 lymphocytes decreased, units: $is_count,
             g4: TOX_VALUE < 0.05, g3: TOX_VALUE < 0.2, g2: TOX_VALUE < 0.5, any: TOX_VALUE < TOX_LLN}
          - {code: CHOL, high: Cholesterol high, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE > 12.92, g3: TOX_VALUE > 10.34, g2: TOX_VALUE > 7.75, any: TOX_VALUE > TOX_ULN}
          - {code: CHOL, high: Cholesterol high, units: TOX_UNIT = 'mg/dl',
             g4: TOX_VALUE > 500, g3: TOX_VALUE > 400, g2: TOX_VALUE > 300, any: TOX_VALUE > TOX_ULN}
          - {code: CK, high: CPK increased, g4: TOX_ULN_RATIO > 10, g3: TOX_ULN_RATIO > 5, g2: TOX_ULN_RATIO > 2.5,
             any: TOX_VALUE > TOX_ULN}
          - {code: GLUC, low: Hypoglycemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE < 1.7, g3: TOX_VALUE < 2.2, g2: TOX_VALUE < 3, any: TOX_VALUE < TOX_LLN}
          - {code: GLUC, low: Hypoglycemia, units: TOX_UNIT = 'mg/dl',
             g4: TOX_VALUE < 30, g3: TOX_VALUE < 40, g2: TOX_VALUE < 55, any: TOX_VALUE < TOX_LLN}
          - {code: HAPTOG, low: Haptoglobin decreased, any: TOX_VALUE < TOX_LLN}
          - {code: HGB, low: Anemia, units: TOX_UNIT = 'g/l', g3: TOX_VALUE < 80, g2: TOX_VALUE < 100,
             any: TOX_VALUE < TOX_LLN}
          - {code: HGB, low: Anemia, units: TOX_UNIT = 'g/dl', g3: TOX_VALUE < 8, g2: TOX_VALUE < 10,
             any: TOX_VALUE < TOX_LLN}
          - {code: HGB, low: Anemia, units: TOX_UNIT = 'mmol/l', g3: TOX_VALUE < 4.9, g2: TOX_VALUE < 6.2,
             any: TOX_VALUE < TOX_LLN}
          - {code: HGB, high: Hemoglobin increased, units: TOX_UNIT = 'g/l', g3: TOX_EXCESS > 40,
             g2: TOX_EXCESS > 20, any: TOX_EXCESS > 0}
          - {code: HGB, high: Hemoglobin increased, units: TOX_UNIT = 'g/dl', g3: TOX_EXCESS > 4,
             g2: TOX_EXCESS > 2, any: TOX_EXCESS > 0}
          - {code: HGB, high: Hemoglobin increased, units: TOX_UNIT = 'mmol/l',
             g3: TOX_EXCESS > 2.48, g2: TOX_EXCESS > 1.24, any: TOX_EXCESS > 0}
          - {code: K, low: Hypokalemia, units: $is_ion, g4: TOX_VALUE < 2.5, g3: TOX_VALUE < 3,
             any: TOX_VALUE < TOX_LLN, least: 2}
          - {code: K, high: Hyperkalemia, units: $is_ion,
             g4: TOX_VALUE > 7, g3: TOX_VALUE > 6, g2: TOX_VALUE > 5.5, any: TOX_VALUE > TOX_ULN}
          - {code: LYM, low: Lymphocyte count decreased, units: $is_count,
             g4: TOX_VALUE < 0.2, g3: TOX_VALUE < 0.5, g2: TOX_VALUE < 0.8, any: TOX_VALUE < TOX_LLN}
          - {code: LYM, high: Lymphocyte count increased, units: $is_count, g3: TOX_VALUE > 20,
             any: TOX_VALUE > 4, least: 2}
          - {code: MG, low: Hypomagnesemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE < 0.3, g3: TOX_VALUE < 0.4, g2: TOX_VALUE < 0.5, any: TOX_VALUE < TOX_LLN}
          - {code: MG, low: Hypomagnesemia, units: TOX_UNIT = 'mg/dl',
             g4: TOX_VALUE < 0.7, g3: TOX_VALUE < 0.9, g2: TOX_VALUE < 1.2, any: TOX_VALUE < TOX_LLN}
          - {code: MG, high: Hypermagnesemia, units: TOX_UNIT = 'mmol/l', g4: TOX_VALUE > 3.3,
             g3: TOX_VALUE > 1.23, any: TOX_VALUE > TOX_ULN}
          - {code: MG, high: Hypermagnesemia, units: TOX_UNIT = 'mg/dl', g4: TOX_VALUE > 8, g3: TOX_VALUE > 3,
             any: TOX_VALUE > TOX_ULN}
          - {code: NEUT, low: Neutrophil count decreased, units: $is_count,
             g4: TOX_VALUE < 0.5, g3: TOX_VALUE < 1, g2: TOX_VALUE < 1.5, any: TOX_VALUE < TOX_LLN}
          - {code: PLAT, low: Platelet count decreased, units: $is_count,
             g4: TOX_VALUE < 25, g3: TOX_VALUE < 50, g2: TOX_VALUE < 75, any: TOX_VALUE < TOX_LLN}
          - {code: SODIUM, low: Hyponatremia, units: $is_ion, g4: TOX_VALUE < 120, g3: TOX_VALUE < 130,
             any: TOX_VALUE < TOX_LLN}
          - {code: SODIUM, high: Hypernatremia, units: $is_ion,
             g4: TOX_VALUE > 160, g3: TOX_VALUE > 155, g2: TOX_VALUE > 150, any: TOX_VALUE > TOX_ULN}
          - {code: TRIG, high: Hypertriglyceridemia, units: TOX_UNIT = 'mmol/l',
             g4: TOX_VALUE > 11.4, g3: TOX_VALUE > 5.7, g2: TOX_VALUE > 3.42, any: TOX_VALUE >= 1.71}
          - {code: TRIG, high: Hypertriglyceridemia, units: TOX_UNIT = 'mg/dl',
             g4: TOX_VALUE > 1000, g3: TOX_VALUE > 500, g2: TOX_VALUE > 300, any: TOX_VALUE >= 150}
          - {code: WBC, low: White blood cell decreased, units: $is_count,
             g4: TOX_VALUE < 1, g3: TOX_VALUE < 2, g2: TOX_VALUE < 3, any: TOX_VALUE < TOX_LLN}
          - {code: WBC, high: Leukocytosis, units: $is_count, any: TOX_VALUE > 100, least: 3}
          - {code: AMYLASE, high: Serum amylase increased,
             g4: TOX_ULN_RATIO > 5, g3: TOX_ULN_RATIO > 2, g2: TOX_ULN_RATIO > 1.5, any: TOX_VALUE > TOX_ULN}
          - {code: LIPASET, high: Lipase increased,
             g4: TOX_ULN_RATIO > 5, g3: TOX_ULN_RATIO > 2, g2: TOX_ULN_RATIO > 1.5, any: TOX_VALUE > TOX_ULN}
    columns:
      - {name: TOX_TEST, type: str, derivation: $test}
      - {name: TOX_UNIT, type: str, derivation: "str_case($unit, lower, missing = NULL)"}
      - for: [name, number]
        in:
          - [TOX_VALUE, $value]
          - [TOX_LLN, $lower_limit]
          - [TOX_ULN, $upper_limit]
          - [TOX_BASE, $base]
          - [TOX_LLN_RATIO, "$value / NULLIF($lower_limit, 0)"]
          - [TOX_ULN_RATIO, "$value / NULLIF($upper_limit, 0)"]
          - [TOX_BASE_RATIO, "$value / NULLIF($base, 0)"]
        yield: {name: $name, type: float, derivation: "SIGNIF($number, 12)"}
      - name: ATOXDSCL
        type: str
        label: Analysis Toxicity Description Low
        derivation:
          case:
            - {when: TOX_TEST IS NULL, then: null}
            - for: &criterion [code, low: null, high: null, units: null, g4: null, g3: null, g2: null, any, least: 1]
              in: $criteria
              only: $tests
              yield: {if: $low, when: "TOX_TEST = '${code}'", then: "'${low}'"}
      - name: ATOXGRL
        type: str
        label: Analysis Toxicity Grade Low
        derivation:
          case:
            - {when: TOX_VALUE IS NULL, then: null}
            - for: *criterion
              in: $criteria
              only: $tests
              yield:
                if: $low
                when: &applies TOX_TEST = '${code}' AND $units
                then: &grade
                  case:
                    - {if: $g4, when: $g4, then: "'4'"}
                    - {if: $g3, when: $g3, then: "'3'"}
                    - {if: $g2, when: $g2, then: "'2'"}
                    - {when: $any, then: "'${least}'"}
                    - {when: NOT $any, then: "'0'"}
      - name: ATOXDSCH
        type: str
        label: Analysis Toxicity Description High
        derivation:
          case:
            - {when: TOX_TEST IS NULL, then: null}
            - for: *criterion
              in: $criteria
              only: $tests
              yield: {if: $high, when: "TOX_TEST = '${code}'", then: "'${high}'"}
      - name: ATOXGRH
        type: str
        label: Analysis Toxicity Grade High
        derivation:
          case:
            - {when: TOX_VALUE IS NULL, then: null}
            - for: *criterion
              in: $criteria
              only: $tests
              yield:
                if: $high
                when: *applies
                then: *grade
      - name: ATOXGR
        type: str
        label: Analysis Toxicity Grade
        derivation:
          case:
            - {when: ATOXGRL <> '0', then: {str_template: "-{ATOXGRL}"}}
            - {when: ATOXGRH <> '0', then: ATOXGRH}
            - when: (ATOXGRL = '0' OR ATOXDSCL IS NULL) AND (ATOXGRH = '0' OR ATOXDSCH IS NULL)
              then: COALESCE(ATOXGRL, ATOXGRH)
      - {name: BTOXGRL, type: str, label: Baseline Toxicity Grade Low, derivation: "at_baseline(ATOXGRL, [$by])"}
      - {name: BTOXGRH, type: str, label: Baseline Toxicity Grade High, derivation: "at_baseline(ATOXGRH, [$by])"}
      - {name: BTOXGR, type: str, label: Baseline Toxicity Grade, derivation: "at_baseline(ATOXGR, [$by])"}
      - name: TOX_UNIT_KNOWN
        type: str
        derivation: {case: [{for: *criterion, in: $criteria, only: $tests, yield: {when: *applies, then: "'Y'"}}]}
    verifications:
      - assert:
          id: ctcae_has_criteria_for_the_unit
          when: COALESCE(ATOXDSCL, ATOXDSCH) IS NOT NULL AND TOX_VALUE IS NOT NULL
          require: TOX_TEST IS NULL OR TOX_UNIT IS NULL OR TOX_UNIT_KNOWN = 'Y'
