phase: verification
condition: assert_failed
spec_paths: ["verifications[0].assert"]
requirement: CHECK-12
