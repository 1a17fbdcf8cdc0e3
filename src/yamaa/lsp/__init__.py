"""The language server. It requires the `lsp` extra."""
