"""The probe that goes into CPython 3.11's bytecode changes nothing else."""

import argparse
import asyncio.base_events
import dis
import sys
import typing
from pathlib import Path

import pytest

from testcarve_runtime.codes import slots
from testcarve_runtime.suite.prologue import with_prologue

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="other versions have no such probe")


def listing(code, shift_after=None, shift=0):
    def place(offset):
        return offset + shift if shift_after is not None and offset > shift_after else offset

    instructions = [(place(each.offset), each.opname, each.arg, each.positions) for each in dis.get_instructions(code)]
    handlers = [(place(h.start), place(h.end), place(h.target), *h[3:]) for h in dis.Bytecode(code).exception_entries]
    return instructions, handlers


@pytest.mark.parametrize("module", [argparse, asyncio.base_events, typing])
def test_positions_and_handlers_stay_with_their_instructions(module):
    compiled = compile(Path(module.__file__).read_bytes(), "module", "exec")
    for _, _, code in slots(compiled):
        probed = with_prologue(code, [*code.co_consts, *range(300)], object(), "armed")
        resume = next(each.offset for each in dis.get_instructions(code) if each.opname == "RESUME")
        size = len(probed.co_code) - len(code.co_code)

        instructions, handlers = listing(probed)
        prologue = [each for each in instructions if resume < each[0] <= resume + size]
        assert ([each for each in instructions if each not in prologue], handlers) == listing(code, resume, size)
        first = next(each[3] for each in instructions if each[0] > resume + size)
        assert first.lineno is None or {each[3].lineno for each in prologue} == {first.lineno}
