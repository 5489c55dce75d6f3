"""Measures how soon a warm language server answers, for a file of 1,000 lines."""

import asyncio
import gc
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from statistics import median

from lsprotocol import types
from measuring import measure
from pygls.lsp.client import LanguageClient
from subjects import TESTCARVE, variables_for

COLUMNS = ("Request", "Median", "Slowest of 30", "Against a bare round trip")

_FUNCTIONS, _MODULES, _ROUNDS = 125, 20, 30
_SECONDS_TO_SETTLE = 5
_FUNCTION = '''def step_{n}(amount, rate={n}):
    """Step {n}."""
    if amount > rate:
        return amount - rate
    total = amount * rate
    return total + 1


'''
_TEST = "def test_{n}():\n    assert module.step_{n}(1000) == {result}\n\n\n"


def rows() -> Iterator[Sequence[str]]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        variables, source = variables_for(Path(sys.executable), root), _write_project(root)
        measure([TESTCARVE, "record", "--", sys.executable, "app.py"], root, variables)
        measure([TESTCARVE, "prove", "module_0.py"], root, variables)
        times = asyncio.run(_times(root, variables, source))
    bare = median(times["A bare round trip"])
    for name, found in times.items():
        yield name, f"{median(found) * 1000:.1f} ms", f"{max(found) * 1000:.1f} ms", f"{median(found) / bare:.0f}×"


def _write_project(root: Path) -> str:
    source = "".join(_FUNCTION.format(n=n) for n in range(_FUNCTIONS))
    tests = "".join(_TEST.format(n=n, result=1000 - n) for n in range(_FUNCTIONS))
    for number in range(_MODULES):
        (root / f"module_{number}.py").write_text(source)
        (root / f"test_{number}.py").write_text(f"import module_{number} as module\n\n\n{tests}")
    (root / "app.py").write_text("import module_0\n" + "".join(f"module_0.step_{n}(9)\n" for n in range(_FUNCTIONS)))
    (root / "testcarve.toml").touch()
    return source


async def _times(root: Path, variables: dict[str, str], source: str) -> dict[str, list[float]]:
    client, uri, versions = LanguageClient("bench", "1"), (root / "module_0.py").as_uri(), count(1)
    for method in (types.WINDOW_LOG_MESSAGE, types.WINDOW_SHOW_MESSAGE):
        client.feature(method)(lambda _: None)
    await client.start_io(str(TESTCARVE), "lsp", cwd=root, env=variables)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=root.as_uri()))
    client.initialized(types.InitializedParams())
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 0, source)))
    document = types.TextDocumentIdentifier(uri)

    def type_in(text: str) -> None:
        edited = types.VersionedTextDocumentIdentifier(next(versions), uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        client.text_document_did_change(types.DidChangeTextDocumentParams(edited, [change]))

    async def lenses(text: str | None = None) -> None:
        if text is not None:
            type_in(text)
        found = await client.text_document_code_lens_async(types.CodeLensParams(document)) or []
        if sum("Protected" in lens.command.title for lens in found if lens.command) != _FUNCTIONS:
            raise SystemExit("the lenses are wrong")

    async def hover(number: int) -> None:
        if not await client.text_document_hover_async(types.HoverParams(document, types.Position(8 * number, 5))):
            raise SystemExit("there is no hover")

    def command(name: str) -> Awaitable[object]:
        return client.workspace_execute_command_async(types.ExecuteCommandParams(f"testcarve.{name}"))

    await lenses()
    await hover(_FUNCTIONS - 1)
    await asyncio.sleep(_SECONDS_TO_SETTLE)
    gc.freeze()  # the client's own pauses are not the server's
    times = {
        "A bare round trip": await _timed(lambda _: command("cancelRun")),
        "Lenses": await _timed(lambda _: lenses()),
        "Lenses after an edit": await _timed(lambda n: lenses("\n" * (n + 1) + source)),
        "Lenses after an edit that does not parse": await _timed(lambda n: lenses(f"x{n} = (\n{source}")),
    }
    type_in(source)
    times["Hover"] = await _timed(hover)
    run = asyncio.ensure_future(command("runTests"))
    await asyncio.sleep(1)
    times["Hover while the suite runs"] = await _timed(lambda n: hover(_ROUNDS + n))
    if run.done():
        raise SystemExit("the suite ended before the hovers")
    await run
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return times


async def _timed(request: Callable[[int], Awaitable[object]]) -> list[float]:
    times = []
    for number in range(_ROUNDS):
        start = time.perf_counter()
        await request(number)
        times.append(time.perf_counter() - start)
    return times
