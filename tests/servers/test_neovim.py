"""The set-up in the docs, in a real Neovim."""

import json
import re

import pytest

from conda_forge import program
from projects import REPOSITORY

_SESSION = """
    local seen = {}
    local function wait(what, condition) assert(vim.wait(120000, condition, 100), what) end
    local function drawn()
      vim.cmd.redraw()
      return vim.inspect(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true }))
    end
    vim.cmd.edit("shop/prices.py")
    wait("lenses", function() return vim.cmd.doautocmd("CursorHold") and drawn():find("seen 2 times") end)
    vim.api.nvim_win_set_cursor(0, { 9, 5 })
    local here = vim.lsp.util.make_position_params(0, "utf-16")
    local hover = vim.lsp.buf_request_sync(0, "textDocument/hover", here, 60000)
    seen.hover = select(2, next(hover)).result.contents.value

    vim.ui.select = function(items, _, choose) choose(items[1], 1) end
    vim.fn.inputlist = function() return 1 end
    vim.lsp.buf.code_action({ filter = function(action) return action.title:find("Generate") end, apply = true })
    wait("the tests", function() return vim.uv.fs_stat("tests/test_prices.py") end)
    seen.page = vim.api.nvim_buf_get_lines(0, 0, 1, false)[1]
    vim.cmd.edit("shop/prices.py")
    wait("the verdict", function() return vim.cmd.doautocmd("CursorHold") and drawn():find("Protected by") end)
    vim.fn.writefile({ vim.json.encode(seen) }, "../outside/seen.json")
"""


@pytest.mark.slow
def test_it_shows_lenses_and_generates_tests(recorded):
    (setup,) = re.findall(r"```lua\n(.*?)```", (REPOSITORY / "docs" / "language-server.md").read_text(), re.DOTALL)
    recorded.write({"../outside/init.lua": setup, "../outside/session.lua": _SESSION})
    nvim = program("nvim", "0.12") / "bin" / "nvim"

    recorded.run(nvim, "-u", "../outside/init.lua", "-l", "../outside/session.lua", HOME=str(recorded.outside))

    seen = json.loads(recorded.read("../outside/seen.json"))
    assert "2 calls in 1 recording" in seen["hover"]
    assert seen["page"] == "# Generated tests"
    assert recorded.misses("shop/prices.py", (".title()", "")) == []
