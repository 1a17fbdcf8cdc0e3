# One small specification a feature. Each is a layer over one that copies, from a table of subjects' records, the
# columns that it names. A string or an operation is the derivation of V.
arithmetic: {type: float, V: "100 * (X - Y) / NULLIF(Y, 0)"}
integers: {type: int, V: "MOD(K * 7 + SEQ, 13) - ABS(K)"}
maths: {type: int, V: "FLOOR(SQRT(X) + LN(X + 1) + EXP(Y / 1000) + POWER(X, 1.5))"}
log10_mod: {type: int, V: "FLOOR(LOG10(X + 1) + MOD(X, 2.5))"}
normal: {type: int, V: "FLOOR(10 * NORM_INV(NORM_CDF(X / 1000) * 0.9))"}
predicates: {V: {flag: "X BETWEEN 5 AND 50 AND (TEST IN ('ALT', 'AST', 'K', 'CA') OR NOT K > 3)"}}
like: {V: {flag: "NOTE LIKE '%pain 1_ %' OR str_contains(NOTE, '[0-9]{2}7$')"}}
case: {V: {case: [{when: X < 10, then: "'LOW'"}, {when: X > Y, then: TEST}, {otherwise: K}]}}
first_available: {type: float, V: {first_available: {sources: [X, Y, K]}}}
greatest: {type: date, V: {greatest: {sources: [DT, REFDT]}}}
least: {type: float, V: {least: {sources: [X, Y, K]}}}
mapping: {type: int, V: {mapping: {source: TEST, dict: {alt: 1, ast: 2, k: 3}, case_sensitive: false, unmapped: 0}}}
text_to_number: {type: float, V: {value: RESULT, unconvertible: null}}
number_to_text: {V: X}
cut: {V: {cut: {source: X, breaks: [5, 10, 20, 40], labels: [A, B, C, D, E]}}}
round: {type: float, V: {round_half_away_from_zero: {source: X, digits: 2}}}
str_decimal: {V: {str_decimal: {source: X, decimals: 2, width: 8}}}
str_case: {V: {str_case: {source: NOTE, to: proper}}}
str_case_unicode: {V: {str_case: {source: NOTE, to: proper, letters: unicode}}}
str_length: {type: int, V: {str_length: {source: NOTE}}}
str_pad: {V: {str_pad: {source: X, width: 10}}}
str_substr: {V: {str_substr: {source: NOTE, start: 3, length: 9}}}
str_substr_piece: {V: {str_substr: {source: NOTE, piece: 2, length: 12}}}
str_template: {V: {str_template: "{USUBJID}/{TEST}"}}
str_extract: {V: {str_extract: {source: NOTE, pattern: '(\d+) day', group: 1, no_match: null}}}
str_replace: {V: {str_replace: {source: NOTE, pattern: '\s+', replacement: _}}}
str_replace_empty: {V: {str_replace: {source: NOTE, pattern: '\d*$', replacement: ""}}}
to_date: {type: date, V: {to_date: {source: DTC}}}
date_text: {V: {date_text: {source: TYPED, forms: [iso, ddmonyyyy]}}}
date_picture: {V: {date_text: {source: TYPED, forms: [mm/dd/yyyy, dd_mon_yyyy]}}}
dtc_placeholders: {V: {dtc: {year: YEAR, month: MONTH, day: DAY, placeholders: true}}}
dtc: {V: {dtc: {year: YEAR, month: MONTH, day: DAY}}}
impute: {type: datetime, V: {impute: {type: datetime, source: DTC, month: 6, day: last, time: first, not_before: DTM}}}
precision: {V: {precision: {type: datetime, source: DTC}}}
imputation_flag:
  columns: [{name: W, type: date, derivation: {impute: {type: date, source: DTC, month: 1, day: 1}}}]
  V: {imputation_flag: {source: W, part: date}}
study_day: {type: int, V: {study_day: {source: DT, reference: REFDT}}}
diff: {type: int, V: {diff: {type: date, start: REFDT, end: DT, unit: month}}}
shift: {type: datetime, V: {shift: {type: datetime, source: DTM, amount: X, unit: hour}}}
shift_months: {type: date, V: {shift: {type: date, source: DT, amount: SEQ, unit: month}}}
calendar_duration: {V: {calendar_duration: {start: REFDT, end: DT}}}
impute_date: {type: datetime, V: {impute: {type: datetime, source: DT, time: first, not_before: DTM}}}
to_time: {type: time, V: {to_time: {source: DTM}}}
interval: {V: flag(to_date(DTC) <= REFDT + 30 DAYS)}
ctcae:
  library: 1
  columns:
    - use: ctcae_4([ALT, AST, K, CA], test = TEST, unit = 'mmol/L', value = X, low = 3, high = Y, base = NULL)
  V: ATOXGR
to_epoch_day: {type: int, V: {to_epoch_day: {source: DT}}}
time_of_day: {type: int, V: {time_of_day: {source: DTM}}}
duration_value: {type: float, V: {duration_value: {source: SPAN, unit: hour}}}
duration_text: {V: {duration_text: {source: X, unit: minute}}}
row_number: {type: int, V: {row_number: {window: {group_by: [USUBJID, TEST], order_by: [DTM]}}}}
rank: {type: int, V: {rank: {window: {group_by: [TEST], order_by: [{variable: X, direction: desc}]}}}}
row_value: {type: float, V: {row_value: {source: X, offset: -1, window: {group_by: [USUBJID], order_by: [DT, SEQ]}}}}
locf: {type: float, V: {locf: {source: X, window: {group_by: [USUBJID, TEST], order_by: [SEQ]}}}}
baseline_flag: {V: {baseline_flag: {source: X, date: DT, reference: REFDT, window: {group_by: [USUBJID], order_by: [DT, SEQ]}}}}
group_mean: {type: float, V: {aggregate: {expr: MEAN(X), group_by: [USUBJID, TEST]}}}
group_stddev: {type: float, V: {aggregate: {expr: STDDEV(X), group_by: [USUBJID, DT]}}}
group_median: {type: float, V: {aggregate: {expr: MEDIAN(X), group_by: [USUBJID]}}}
group_distinct: {type: int, V: {aggregate: {expr: COUNT(DT), distinct: true, group_by: [USUBJID]}}}
aggregate_join: {V: {aggregate: {expr: STR_JOIN(EX.DRUG), order_by: [EX.EXSTDT], separator: +, distinct: true}}}
aggregate_range: {type: float, V: {aggregate: {expr: SUM(EX.DOSE), between: {value: DT, lower: EXSTDT}}}}
aggregate_derivations:
  type: float
  V: {aggregate: {expr: SUM(G), derivations: {G: {type: float, derivation: EX.DOSE / 1000}}}}
join: {V: DM.ARM}
join_keep: {type: float, V: {source: {variable: EX.DOSE, filter: EX.DOSE > 0, order_by: [EX.EXSTDT], keep: last}}}
lookup_range:
  intermediates: [{id: L, dataset: EX, key: [USUBJID], between: {value: DT, lower: EXSTDT, upper: EXENDT}}]
  V: L.DRUG
lookup_open_range:
  intermediates:
    - {id: L, dataset: EX, key: [USUBJID], match_missing: true, order_by: [EX.EXSTDT], keep: last, ties: error,
       between: {value: DT, lower: EXSTDT, upper: EXENDT, missing_bound: open}}
  V: L.DRUG
lookup_nearest:
  intermediates: [{id: L, dataset: EX, key: [USUBJID], nearest: {source: EXSTDT, to: DT, unit: day}}]
  V: L.DRUG
lookup_correlated:
  intermediates: [{id: L, dataset: EX, key: [USUBJID], filter: EX.EXENDT < D.DT, order_by: [EX.DOSE], keep: last}]
  V: L.DRUG
lookup_derived:
  intermediates:
    - {id: L, dataset: EX, key: [USUBJID], derivations: {GAP: ABS(EX.DOSE - D.Y)}, order_by: [EX.GAP], keep: first}
  V: L.DRUG
lookup_self:
  intermediates: [{id: L, dataset: SELF, key: [USUBJID, TEST], order_by: [X], keep: first}]
  rows: [{id: all, dataset: D, derivations: {X: D.X}}]
  V: L.X
pairs:
  most_rows: 10000  # the time of the reference grows with the square of the rows
  intermediates:
    - {id: P, dataset: D, inner_join: UNITS, key: [TEST], derivations: {ID: D.USUBJID, N: D.SEQ, UNIT: UNITS.UNIT}}
  V: {aggregate: {expr: ONLY(P.UNIT), key: {ID: USUBJID, N: SEQ}}}
lookup_current_row:
  intermediates:
    - {id: L, dataset: EX, key: [USUBJID], between: {value: DT, lower: EXSTDT, closed: neither},
       filter: EX.DOSE > OUT.Y, order_by: [EX.EXSTDT], keep: last}
  V: L.DRUG
lookup_keyless:
  intermediates: [{id: L, dataset: EX, key: none, nearest: {source: EXSTDT, to: DT, unit: day}, filter: EX.USUBJID = 'STUDY01-0'}]
  V: L.DRUG
aggregate_derived_bound:
  type: float
  V: {aggregate: {expr: SUM(EX.DOSE), derivations: {G: {type: float, derivation: EX.DOSE / 2}}, between: {value: Y, lower: G}}}
pivot:
  intermediates:
    - {id: L, dataset: EX, key: [USUBJID], order_by: [EX.EXSTDT], keep: last,
       pivot: {name: DRUG, value: DOSE, fields: [Red, Blue, Green]}}
  type: float
  V: L.Red + L.Blue + L.Green
repeat:
  intermediates: [{id: R, dataset: D, repeat: {count: D.K, index: I}, derivations: {USUBJID: D.USUBJID, SEQ: D.SEQ, N: I}}]
  type: int
  V: {aggregate: {expr: SUM(R.N), key: [USUBJID, SEQ]}}
extreme_rows:
  keys: [USUBJID, TEST, SEQ]
  rows:
    - {id: collected, dataset: D}
    - {id: lowest, dataset: SELF, filter: V > 1 AND X IS NOT NULL, group_by: [USUBJID, TEST], order_by: [X, SEQ], keep: first,
       derivations: {SEQ: 999}}
  type: int
  V: {row_number: {window: {group_by: [USUBJID, TEST], order_by: [DT, SEQ]}}}
summary_rows:
  keys: [USUBJID, TEST, SEQ]
  rows:
    - {id: collected, dataset: D}
    - {id: average, dataset: SELF, group_by: [USUBJID, TEST], derivations: {SEQ: 999, X: {aggregate: MEAN(X)}}}
    - {id: ratio, dataset: SELF, filter: SEQ = 999, group_by: [USUBJID, SEQ], pivot: {name: TEST, value: X, fields: [AST, ALT]},
       derivations: {TEST: "'RATIO'", X: AST / ALT}}
  type: float
  V: X
locf_rows:
  keys: [USUBJID, TEST, SEQ]
  rows:
    - {id: collected, dataset: D}
    - {id: carried, dataset: SELF, group_by: [USUBJID, TEST], locf: {field: SEQ, values: [25, 50, 75, 100]}}
  type: float
  V: X
running_aggregate: {type: int, V: {aggregate: {expr: SUM(K), group_by: [USUBJID], filter: DT <= OUT.DT}}}
correlated_aggregate:
  type: int
  V: {aggregate: {expr: COUNT(K), group_by: [USUBJID, TEST], filter: K = 0 AND DT >= OUT.DT + 28 DAYS}}
expand_doses:
  intermediates: [{id: R, dataset: EX, expand: {field: ADT, start: EX.EXSTDT, end: EX.EXENDT, frequency: "'QD'"}}]
  type: float
  V: {aggregate: {expr: SUM(R.DOSE), key: {USUBJID: USUBJID, ADT: DT}}}
expand_grid:
  intermediates: [{id: R, dataset: DM, expand: {dataset: UNITS, fields: [TEST, UNIT]}}]
  V: {aggregate: {expr: ONLY(R.UNIT), key: [USUBJID, TEST]}}
history:
  allow: [float_noise]
  columns: [{name: W, type: float, derivation: {row_value: {source: V, offset: -1, window: {group_by: [USUBJID], order_by: [SEQ]}}}}]
  type: float
  V: {case: [{when: ABS(X - W) <= W / 10, then: W}, {otherwise: X}]}
output_filter: {output: {path: out_spec.csv, columns: [USUBJID, SEQ, V], filter: X > 20}, V: TEST}
output_missing: {output: {path: out_spec.csv, columns: [USUBJID, SEQ, V], missing: "."}, type: float, V: X}
merged_keys: {keys: [USUBJID, TEST], type: float, V: {source: {variable: D.X, order_by: [D.DT], keep: last}}}
order_by: {order_by: [TEST, {variable: X, direction: desc}], V: TEST}
column_checks:
  columns:
    - {name: W, type: str, derivation: NOTE, verifications: [not_missing, max_length: {max: 60}, matches: {pattern: '^\w'}]}
    - {name: Z, type: int, derivation: K, verifications: [range: {min: 0, max: 9}, allowed_values: {values: [0, 1, 2, 3, 4, 5]}]}
  V: K
dataset_checks:
  verifications:
    - unique: [USUBJID, TEST, SEQ]
    - all_or_none: {columns: [DT, DTM]}
    - assert: {require: K >= 0, when: X > 5}
    - row_count: {group_by: [USUBJID], min: 1}
  V: K
odm: {keys: [SubjectKey, ItemGroupRepeatKey], input: {D: D.parquet}, V: {odm: D.IT.A3}}
decode:
  V: {decode: {source: TEST, codelist: TEST, unmapped: null}}
  files:
    project.yaml:
      yamaa: "1.0"
      type: project
      codelists: [{codelists: [{id: TEST, name: Test, items: [{value: ALT, decode: Alanine}, {value: K, decode: Potassium}]}]}]
      adam: {specs: [spec.yaml]}
function:
  type: float
  V: {function: {name: ratio, args: {a: X, b: Y}}}
  files:
    project.yaml: {yamaa: "1.0", type: project, functions: [ratio.yaml], adam: {specs: [spec.yaml]}}
    own_code.py: "def ratio(a, b):\n    return a / (1 + b * b)\n"
    ratio.yaml:
      yamaa: "1.0"
      type: function
      name: ratio
      description: A damped ratio.
      params: [{name: a, type: float}, {name: b, type: float}]
      returns: float
      implementations: {python: own_code.ratio}
      tests:
        - {id: plain, covers: [normal, numeric-comparison], args: {a: 4.0, b: 1.0}, result: 2.0}
        - {id: zero, covers: [boundary], args: {a: 0.0, b: 0.0}, result: 0.0}
        - {id: none, covers: ["short-circuit-missing:a", "short-circuit-missing:b"], args: {a: null, b: null}, result: null}
value_level_widths:
  model: ADaM
  columns:
    - name: W
      type: float
      derivation: X
      submission:
        {length: 7, significant_digits: 3, display_format: "8.2", origins: [{type: Assigned}],
         value_level: [{id: LATE, where: {V: {comparator: GE, values: ["3"]}}, length: 8}]}
  output: {path: out_spec.csv, columns: [USUBJID, SEQ, V, W]}
  type: int
  V: K
