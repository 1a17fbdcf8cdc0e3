"""The command line. Each module with a `command` is one subcommand, and a thin wrapper of a public function."""
