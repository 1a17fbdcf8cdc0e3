"""Generated specifications, and their comparison with the reference engine."""
