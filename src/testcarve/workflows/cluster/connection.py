"""The client's side: each call is a task, which Dask gives to another worker if its own dies."""

import logging
import pickle
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from testcarve.model.errors import TestcarveError, UsageError
from testcarve.workflows.cluster import depot
from testcarve.workflows.cluster.depot import PROJECT, Consignment, Lacking, Parcels

try:
    import distributed
    from distributed.comm.registry import get_backend
except ImportError:
    raise UsageError("--cluster needs Dask; install testcarve with its `cluster` extra") from None

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 30
_SECONDS_BETWEEN_LOOKS = 3
_TASKS_FOR_A_THREAD = 2  # so that none waits for the network


class Cluster:
    """Any thread may call it."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._name = secrets.token_hex(8)
        self._parcels: dict[str, bytes] = {}
        self._names: dict[object, str] = {}
        self._delivering: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._wait_for_a_worker()
        self._check_releases()
        self.lanes: int = _TASKS_FOR_A_THREAD * sum(client.nthreads().values())

    def consign(self, consignment: Consignment) -> None:
        self._parcels[PROJECT] = pickle.dumps(consignment)

    def parcels(self, things: Iterable[object]) -> Parcels:
        """For large arguments that many calls share."""
        names = []
        for thing in things:
            if thing not in self._names:
                self._parcels[name := secrets.token_hex(8)] = pickle.dumps(thing)
                self._names.setdefault(thing, name)
            names.append(self._names[thing])
        return Parcels(names)

    def ask(self, method: str, *arguments: object) -> Any:
        # As bytes, or Dask would look through the arguments for keys and tasks of its own.
        call, place = pickle.dumps(arguments), None
        try:
            while isinstance(answer := self._result(call, method, place), Lacking):
                self._deliver(answer)
                place = answer.worker
        except distributed.KilledWorker as error:
            raise TestcarveError(f"several workers died of the same task ({method}); their logs say why") from error
        except (CancelledError, distributed.client.ClosedClientError) as error:
            raise TestcarveError(f"the cluster at {self._address} has gone; start it, and try again") from error
        return answer

    def leave(self) -> None:
        with suppress(Exception):  # a worker that is not told clears up after a while
            self._client.run(depot.forget, self._name, on_error="ignore", callback_timeout=_SECONDS_TO_CONNECT)

    def _result(self, call: bytes, method: str, place: str | None) -> Any:
        where = {"workers": [place], "allow_other_workers": True} if place else {}
        key = f"{method}-{secrets.token_hex(16)}"
        future = self._client.submit(depot.answer, self._name, method, call, key=key, **where)
        while True:
            try:
                return future.result(timeout=_SECONDS_BETWEEN_LOOKS)
            except TimeoutError:
                if future.done():
                    return future.result()
                self._wait_for_a_worker()
                # Dask gives a task that was meant for a dead worker to none that joins later.
                if place and place not in self._client.nthreads():
                    future.cancel()
                    return self._result(call, method, None)

    def _deliver(self, lacking: Lacking) -> None:
        """If the worker dies meanwhile, the next one will say what it lacks."""
        run = partial(self._client.run, workers=[lacking.worker])
        with self._delivering[lacking.worker], suppress(OSError, KeyError):
            if names := run(depot.lacking, self._name, lacking.names)[lacking.worker]:
                run(depot.receive, self._name, {name: self._parcels[name] for name in names})

    def _wait_for_a_worker(self) -> None:
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise TestcarveError(
                    f"the cluster at {self._address} has no worker; start one with `dask worker {self._address}`"
                )
            time.sleep(0.2)

    def _check_releases(self) -> None:
        def release() -> str:
            """A local function is sent as code, so it runs where testcarve is missing."""
            from importlib.metadata import distributions

            return next((each.version for each in distributions(name="testcarve")), "no")

        for worker, theirs in self._client.run(release, on_error="ignore").items():
            if theirs != release():
                raise UsageError(f"the worker at {worker} has {theirs} testcarve; install {release()} on every worker")


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters is raised
    scheme, has_scheme, _ = address.partition("://")
    try:
        if has_scheme:
            get_backend(scheme)  # with an unknown one, Dask's client waits, and crashes as it is cleared away
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UsageError(
            f"--cluster {address}: no Dask scheduler answers there ({error}); give the address that it printed"
        ) from error
    with client:
        cluster = Cluster(client, address)
        try:
            yield cluster
        finally:
            cluster.leave()
