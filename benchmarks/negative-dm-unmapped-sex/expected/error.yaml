phase: mapping
condition: unmapped_value
spec_paths: [columns.SEX.derivation.mapping]
requirement: COLUMN-10
