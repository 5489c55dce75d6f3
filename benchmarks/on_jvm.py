"""What the agent costs a Spring Boot application. A bare and a recorded server take turns under the same load."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil
from subjects import HERE, TESTCARVE

COLUMNS = ("Stage", "Bare", "Recorded", "Throughput kept", "Requests for each second of CPU kept")
_STAGES = {"first 30 s": 30, "warming up": 40, "warm": 30}  # turns of a second, for each server
_CLIENTS = 4
_ITEMS = [{"product": "tea", "quantity": 2, "price": 3.5}, {"product": "pot", "quantity": 1, "price": 30}]
_ORDER = json.dumps({"customer": "Ada", "items": _ITEMS})


@contextmanager
def _server(root: Path, *before: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [*before, "java", "-jar", "target/orders.jar", "--server.port=0"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout is not None
            port = next(found[1] for line in process.stdout if (found := re.search(r"started on port (\d+)", line)))
            yield int(port), psutil.Process(process.pid)
        finally:
            process.terminate()
            process.communicate()


def _ask(port: int, request: str, body: str = "") -> bytes:
    """Over a bare socket, so that the client takes little of the machine."""
    head = f"{request} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:
        connection.sendall((head + body).encode())
        reply = replies.read()
    if not reply.startswith(b"HTTP/1.1 20"):
        raise SystemExit(f"{request} failed: {reply[:200]!r}")
    return reply.partition(b"\r\n\r\n")[2]


def _client(port: int) -> int:
    requests, ends = 0, time.monotonic() + 1
    while time.monotonic() < ends:
        order = f"/orders/{json.loads(_ask(port, 'POST /orders', _ORDER))['id']}"
        for request in (f"GET {order}", f"GET {order}", f"POST {order}/cancellation", f"DELETE {order}"):
            _ask(port, request)
        requests += 5
    return requests


def _turn(port: int, process: psutil.Process) -> tuple[float, float]:
    """Requests for each second, and for each second of CPU. A server stands still outside its turn."""
    family = [process, *process.children(recursive=True)]

    def spent() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in family)

    family[-1].resume()
    started, before = time.monotonic(), spent()
    with ThreadPoolExecutor(_CLIENTS) as clients:
        requests = sum(clients.map(_client, [port] * _CLIENTS))
    family[-1].suspend()
    return requests / (time.monotonic() - started), requests / (spent() - before)


def rows() -> Iterator[Sequence[str]]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(shutil.copytree(HERE.parent / "examples" / "orders", Path(name, "orders")))
        subprocess.run(["mvn", "-q", "-B", "package"], cwd=root, check=True, stdout=subprocess.DEVNULL)
        with _server(root) as bare, _server(root, str(TESTCARVE), "record", "--") as recorded:
            try:
                for stage, count in _STAGES.items():
                    orders = (1 if number % 2 else -1 for number in range(count))  # each goes first half of the time
                    turns = [[_turn(*each) for each in (bare, recorded)[::order]][::order] for order in orders]
                    rates = (f"{median(turn[side][0] for turn in turns):,.0f}/s" for side in (0, 1))
                    kept = (f"{median(ours[at] / theirs[at] for theirs, ours in turns):.0%}" for at in (0, 1))
                    yield stage, *rates, *kept
            finally:
                for each in (bare[1], *recorded[1].children()):
                    each.resume()
        if not any(b'"r":"call"' in file.read_bytes() for file in (root / ".testcarve").rglob("*.jsonl")):
            raise SystemExit("the agent recorded no call")
