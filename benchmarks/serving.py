"""Keeps a service busy, bare and recorded by turns, and compares what each gets done."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from subjects import HERE, TESTCARVE, environment, variables_for

SERVERS = {
    "flask": ("gunicorn", "on_flask:app", "--bind=127.0.0.1:PORT"),
    "django": ("gunicorn", "on_django:app", "--bind=127.0.0.1:PORT"),
    "fastapi": ("uvicorn", "on_fastapi:app", "--port=PORT", "--no-access-log"),
}
COLUMNS = (
    "Service",
    "Bare",
    "Throughput",
    "Throughput, steady",
    "Memory at 10,000",
    "At 100,000",
    "Bare's growth",
    "Trace",
)

_REQUESTS, _WARM, _PER_TURN, _AT_ONCE = 100_000, 10_000, 250, 4


class _Server:
    """One process answers, on one core. The load comes from another."""

    def __init__(self, python: Path, service: str, root: Path, prefix: Sequence[str | Path]) -> None:
        self.seconds: list[float] = []  # of each turn
        self.megabytes: list[float] = []
        self.root = shutil.copytree(HERE / "services", root)
        (root / "testcarve.toml").touch()
        variables = variables_for(python, root)
        subprocess.run([python, "pricing.py"], cwd=root, env=variables, check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        command = [*prefix, python, "-m", *(word.replace("PORT", str(self._port)) for word in SERVERS[service])]
        self._process = subprocess.Popen(command, cwd=root, env=variables, stderr=subprocess.DEVNULL, process_group=0)

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()

    def wait_until_up(self) -> None:
        while self._process.poll() is None:
            try:
                self._finish(self._send(0))
                return
            except ConnectionError:
                time.sleep(0.1)
        raise SystemExit(f"the service in {self.root.name} did not start")

    def take_turn(self) -> None:
        first, started, open_now = len(self.seconds) * _PER_TURN, time.perf_counter(), deque[socket.socket]()
        for number in range(first, first + _PER_TURN):
            open_now.append(self._send(number))
            if len(open_now) == _AT_ONCE:
                self._finish(open_now.popleft())
        for connection in open_now:
            self._finish(connection)
        self.seconds.append(time.perf_counter() - started)
        self.megabytes.append(_resident_megabytes(self._process.pid))

    def _send(self, number: int) -> socket.socket:
        """One in four is a POST, and one in twenty finds nothing. Each comes with a session cookie of its own."""
        body = f'{{"quantity": {number % 13}}}' if number % 4 == 0 else ""
        head = f"{'POST' if body else 'GET'} /products/{number % 1050} HTTP/1.1\r\nHost: shop\r\nConnection: close\r\n"
        head += f"Cookie: session={number * 2654435761:032x}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n" if body else ""
        connection = socket.create_connection(("127.0.0.1", self._port))
        connection.sendall(f"{head}\r\n{body}".encode())
        return connection

    def _finish(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream:
            if (reply := stream.read())[9:12] not in (b"200", b"404"):
                raise SystemExit(f"the service in {self.root.name} answered {reply[:300]!r}")


def rows(python: str, services: Sequence[str] | None) -> Iterator[Sequence[str]]:
    own, cores = environment(python, "service")[0], sorted(os.sched_getaffinity(0))
    for service in (each for each in SERVERS if not services or each in services):
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            stack.callback(os.sched_setaffinity, 0, cores)
            os.sched_setaffinity(0, cores[:1])
            bare, recorded = (
                stack.enter_context(closing(_Server(own, service, Path(folder, name), prefix)))
                for name, prefix in (("bare", ()), ("recorded", (TESTCARVE, "record", "--")))
            )
            os.sched_setaffinity(0, cores[-1:])
            bare.wait_until_up()
            recorded.wait_until_up()
            for _ in range(_REQUESTS // _PER_TURN):
                bare.take_turn()
                recorded.take_turn()
            yield _row(service, bare, recorded)


def _row(service: str, bare: _Server, recorded: _Server) -> Sequence[str]:
    warm = _WARM // _PER_TURN
    traces = list((recorded.root / ".testcarve" / "traces").rglob("*.jsonl"))
    if not any(b'"r":"request"' in file.read_bytes() for file in traces):
        raise SystemExit(f"no request to {service} was recorded")
    return (
        f"{service}, {SERVERS[service][0]}",
        f"{_REQUESTS / sum(bare.seconds):,.0f}/s",
        f"{sum(bare.seconds) / sum(recorded.seconds):.1%}",
        f"{sum(bare.seconds[warm:]) / sum(recorded.seconds[warm:]):.1%}",
        f"{recorded.megabytes[warm - 1]:.1f} MB",
        f"{recorded.megabytes[-1]:.1f} MB",
        f"{bare.megabytes[-1] - bare.megabytes[warm - 1]:.1f} MB",
        f"{sum(file.stat().st_size for file in traces) / 2**20:.1f} MB",
    )


def _resident_megabytes(pid: int) -> float:
    """Of a process and all that it has started."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(_resident_megabytes(int(child)) for child in children)
