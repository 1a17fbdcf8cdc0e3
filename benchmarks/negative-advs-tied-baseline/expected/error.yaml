phase: derivation
condition: ambiguous_baseline
spec_paths: [columns.ABLFL.derivation.baseline_flag]
requirement: WINDOW-9
