phase: derivation
condition: multiple_values_per_key
spec_paths: [columns.EXDOSE.derivation.source]
requirement: COLUMN-2
