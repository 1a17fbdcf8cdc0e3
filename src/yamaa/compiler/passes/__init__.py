"""The passes that turn a bound plan into an executable one. Each updates the plan in place."""
