phase: join
condition: multiple_matches
spec_paths: [columns.LBSTNRHI.derivation.source]
requirement: LOOKUP-10
