-- Neovim 0.11 or later. Save this file as lsp/yamaa.lua in your configuration directory,
-- and add vim.lsp.enable("yamaa") to init.lua.
return {
  cmd = { "yamaa", "lsp" },
  filetypes = { "yaml" },
  root_markers = { "project.yaml", ".git" },
}
