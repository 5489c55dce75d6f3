"""A Dask worker's side. It keeps what clients have sent, and opens a project when it is first asked about it."""

import atexit
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from testcarve.project.temporary import temporary_folder
from testcarve.workflows.cluster.packing import unpack

PROJECT = "project"  # the name of the parcel that holds a `Consignment`

_IDLE_SECONDS = 600  # a client that was killed never says that it has finished


class Consignment(NamedTuple):
    folder: str  # the project's own name, which its code may see
    archive: bytes
    host: Callable[[Path], AbstractContextManager[Any]]  # given the root, what answers the calls


class Parcels(NamedTuple):
    """An argument that is sent once, and then only named."""

    names: list[str]


class Lacking(NamedTuple):
    """The answer of a worker that is new, or has been restarted."""

    worker: str
    names: list[str]


class _Guest:
    def __init__(self, client: str) -> None:
        self.parcels: dict[str, bytes] = {}
        self._client, self._opened = client, dict[str, Any]()
        self._host: Any = None
        self._cleanups, self._opening, self._counting = ExitStack(), threading.Lock(), threading.Lock()
        self._calls = 0
        self._expiry = self._expire_later()

    def opened(self, name: str) -> Any:
        if name not in self._opened:
            self._opened.setdefault(name, pickle.loads(self.parcels[name]))
        return self._opened[name]

    @contextmanager
    def host(self) -> Iterator[Any]:
        with self._counting:
            self._calls += 1
        try:
            with self._opening:
                if self._host is None:
                    consignment: Consignment = pickle.loads(self.parcels[PROJECT])
                    root = self._cleanups.enter_context(temporary_folder()) / consignment.folder
                    unpack(consignment.archive, root)
                    self._host = self._cleanups.enter_context(consignment.host(root))
            yield self._host
        finally:
            self._is_used = True
            with self._counting:
                self._calls -= 1

    def close(self) -> None:
        self._expiry.cancel()
        with self._opening:
            self._cleanups.close()

    def _expire_later(self) -> threading.Timer:
        def look() -> None:
            if self._is_used or self._calls:
                self._expiry = self._expire_later()
            else:
                forget(self._client)

        self._is_used, timer = False, threading.Timer(_IDLE_SECONDS, look)
        timer.daemon = True
        timer.start()
        return timer


_guests: dict[str, _Guest] = {}


def lacking(client: str, names: list[str]) -> list[str]:
    guest = _guests.get(client)
    return [name for name in names if guest is None or name not in guest.parcels]


def receive(client: str, parcels: Mapping[str, bytes]) -> None:
    if client not in _guests:
        _guests[client] = _Guest(client)
    _guests[client].parcels.update(parcels)


def answer(client: str, method: str, call: bytes) -> Any:
    from distributed import get_worker

    arguments = pickle.loads(call)
    named = [name for each in arguments if isinstance(each, Parcels) for name in each.names]
    if names := lacking(client, [PROJECT, *named]):
        return Lacking(get_worker().address, names)
    guest = _guests[client]
    given = ([guest.opened(name) for name in each.names] if isinstance(each, Parcels) else each for each in arguments)
    with guest.host() as host:
        return getattr(host, method)(*given)


def forget(client: str) -> None:
    """It does not wait, as the worker's own thread calls it."""
    if guest := _guests.pop(client, None):
        threading.Thread(target=guest.close).start()


@atexit.register
def _close_all() -> None:
    while _guests:
        _guests.popitem()[1].close()
