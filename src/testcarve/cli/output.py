"""Results go to standard output; progress, notices and errors to standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from testcarve.model import SCHEMA
from testcarve.model.counting import count
from testcarve.model.errors import TestcarveError
from testcarve.workflows.progress import Progress

_SECONDS_BETWEEN_LINES = 10


def plain(text: str) -> str:
    """Recorded text must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    print(plain(text).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def tell(text: str) -> None:
    print(plain(text), file=sys.stderr)


def tell_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        tell(f"note: {notice}")


def print_json(result: Any, **extra: Any) -> None:
    fields = {"schema": SCHEMA} | msgspec.to_builtins(result) | msgspec.to_builtins(extra)
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(fields)) + b"\n")


def report_error(error: TestcarveError, as_json: bool) -> None:
    tell(f"testcarve: {error}")
    if as_json:
        print_json({"error": {"kind": error.slug, "message": plain(str(error))}})


def show_diff(text: str) -> None:
    if not sys.stdout.isatty():
        say(text.replace("\r\n", "\n"))
        return
    from rich.console import Console
    from rich.syntax import Syntax

    Console().print(Syntax(plain(text.replace("\r\n", "\n")), "diff", theme="ansi_dark", word_wrap=True))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Without a terminal, one line for each stage that takes a while."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def line(stage: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                tell(f"working: {stage}, {done} of {total}" if total else f"working: {stage}")

        yield line
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TaskProgressColumn()
    with progress.Progress(progress.SpinnerColumn(), *columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total or 1)


@contextmanager
def call_counter() -> Iterator[Progress]:
    """The program owns the screen, so the live count sits in its top right corner, and the cursor is put back."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    import shutil

    width = 0

    def draw(text: str) -> None:
        column = max(1, shutil.get_terminal_size().columns - len(text))
        print(f"\x1b7\x1b[1;{column}H{text}\x1b8", end="", file=sys.stderr, flush=True)

    def show(stage: str, done: int, total: int) -> None:
        nonlocal width
        text = f" recording: {count(done, 'call')} "
        width = len(text)
        draw(text)

    try:
        yield show
    finally:
        if width:
            draw(" " * width)
