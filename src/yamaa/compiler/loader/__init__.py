"""From YAML files to the model: expand shorthands, merge layers, and decode."""
