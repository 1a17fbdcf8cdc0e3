yamaa: "1.0"
type: spec
rules:
  bmi:
    description: Body mass index in kg/m2, from $weight in kg and $height in cm.
    source: admiral 1.6, compute_bmi.
    params: [weight, height]
    value: $weight / POWER(NULLIF($height, 0) / 100, 2)

  bsa_mosteller:
    description: Body surface area in m2 by Mosteller's formula, from $weight in kg and $height in cm.
    source: admiral 1.6, compute_bsa.
    params: [weight, height]
    value: SQRT($height * $weight / 3600)

  bsa_dubois:
    description: Body surface area in m2 by the formula of DuBois and DuBois, from $weight in kg and $height in cm.
    source: admiral 1.6, compute_bsa.
    params: [weight, height]
    value: 0.007184 * POWER($height, 0.725) * POWER($weight, 0.425)

  mean_arterial_pressure:
    description: Mean arterial pressure, from the systolic pressure $systolic and the diastolic pressure $diastolic.
    source: admiral 1.6, compute_map.
    params: [systolic, diastolic]
    value: (2 * $diastolic + $systolic) / 3

  qtc_bazett:
    description: The QT interval $qt corrected by Bazett's formula for the RR interval $rr, all in ms.
    source: admiral 1.6, compute_qtc.
    params: [qt, rr]
    value: $qt / SQRT(NULLIF($rr, 0) / 1000)

  qtc_fridericia:
    description: The QT interval $qt corrected by Fridericia's formula for the RR interval $rr, all in ms.
    source: admiral 1.6, compute_qtc.
    params: [qt, rr]
    value: $qt / POWER(NULLIF($rr, 0) / 1000, 1 / 3)

  qtc_sagie:
    description: The QT interval $qt corrected by Sagie's linear formula for the RR interval $rr, all in ms.
    source: admiral 1.6, compute_qtc.
    params: [qt, rr]
    value: $qt + 0.154 * (1000 - $rr)

  creatinine_mg_dl:
    description: >-
      The creatinine $creatinine in mg/dL, where 1 mg/dL is 88.42 umol/L. A value of 0 is missing, and any other unit stops
      the run.
    source: admiral 1.6, compute_egfr.
    params: [creatinine, unit]
    value: "case($creatinine <> 0, $creatinine / mapping($unit, {'mg/dL': 1, 'umol/L': 88.42}))"

  egfr_ckd_epi:
    description: >-
      The estimated glomerular filtration rate in mL/min/1.73 m2 by the CKD-EPI equation without race, from the serum
      creatinine $creatinine in mg/dL or umol/L, and $age in years. It is missing unless $sex is F or M.
    source: admiral 1.6, compute_egfr.
    params: [creatinine, unit, age: AGE, sex: SEX]
    value:
      case:
        - for: [code, kappa, alpha, factor]
          in: [[F, 0.7, -0.241, 1.012], [M, 0.9, -0.302, 1]]
          yield:
            - when: $sex = '${code}' AND creatinine_mg_dl($creatinine, $unit) <= $kappa
              then: 142 * POWER(creatinine_mg_dl($creatinine, $unit) / $kappa, $alpha) * POWER(0.9938, $age) * $factor
            - when: $sex = '${code}'
              then: 142 * POWER(creatinine_mg_dl($creatinine, $unit) / $kappa, -1.2) * POWER(0.9938, $age) * $factor

  egfr_mdrd:
    description: >-
      The estimated glomerular filtration rate in mL/min/1.73 m2 by the MDRD equation, from the serum creatinine $creatinine
      in mg/dL or umol/L, and $age in years. It is missing unless $sex is F or M. A missing $race counts as not Black.
    source: admiral 1.6, compute_egfr.
    params: [creatinine, unit, age: AGE, sex: SEX, race: RACE]
    value: >-
      175 * POWER(creatinine_mg_dl($creatinine, $unit), -1.154) * POWER(NULLIF($age, 0), -0.203)
      * case($sex = 'F', 0.742, $sex = 'M', 1.0) * case($race = 'BLACK OR AFRICAN AMERICAN', 1.212, 1.0)
