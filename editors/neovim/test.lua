-- Run in the study that `yamaa init` writes: nvim --headless --clean -l test.lua
local TIMEOUT_MILLISECONDS = 60000

vim.lsp.config("yamaa", dofile(vim.fs.joinpath(vim.fs.dirname(arg[0]), "yamaa.lua")))
vim.lsp.enable("yamaa")
vim.cmd("filetype on")
vim.cmd.edit("adam/adsl.yaml")

local function wait_until(description, condition)
  assert(vim.wait(TIMEOUT_MILLISECONDS, condition, 20), "timed out waiting for " .. description)
end

local function request_at_cursor(client, method)
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  local response = assert(client:request_sync(method, params, TIMEOUT_MILLISECONDS, 0))
  return assert(response.result, vim.inspect(response.err))
end

local function get_client()
  return vim.lsp.get_clients({ name = "yamaa", bufnr = 0 })[1]
end

wait_until("the server", function()
  return get_client() ~= nil and get_client().initialized
end)
local client = get_client()

-- The characters before the name have several bytes, and the emoji has two UTF-16 units.
vim.cmd([[%substitute/derivation: DM.ARM$/derivation: case(SEX = 'é😀', 'none', DM.ARMM)/]])
wait_until("a diagnostic", function()
  return #vim.diagnostic.get(0) > 0
end)
local diagnostic = vim.diagnostic.get(0)[1]
local text = vim.api.nvim_buf_get_text(0, diagnostic.lnum, diagnostic.col, diagnostic.end_lnum, diagnostic.end_col, {})
assert(diagnostic.code == "unknown_field" and text[1] == "DM.ARMM", vim.inspect(diagnostic))

vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col + #"DM." })
local labels = vim.tbl_map(function(item)
  return item.label
end, request_at_cursor(client, "textDocument/completion"))
assert(vim.list_contains(labels, "RFSTDTC"), vim.inspect(labels))

vim.fn.search([[derivation: DM\.\zsRFSTDTC]])
vim.lsp.buf.definition()
wait_until("a definition", function()
  return vim.fs.basename(vim.api.nvim_buf_get_name(0)) == "dm.yaml"
end)
assert(vim.fn.expand("<cword>") == "RFSTDTC", vim.api.nvim_get_current_line())

client:stop()
io.write("Neovim got a diagnostic, a completion and a definition.\n")
