"""The job's side: does what it is sent. Whatever it or its children print goes to standard error."""

import os
import pickle
import signal
import sys
import threading
from _thread import interrupt_main
from queue import SimpleQueue
from typing import Any

from testcarve.jobs.messages import ANSWER, LENGTH, Message, packed
from testcarve.jobs.streams import claim_standard_streams
from testcarve.model.errors import TestcarveError, blaming_the_machine
from testcarve.workflows.progress import Listener


def main() -> None:
    orders, replies = claim_standard_streams()
    has_enough, lock, answers = threading.Event(), threading.Lock(), SimpleQueue[Any]()

    def send(message: Message) -> None:
        with lock:
            replies.write(packed(message))
            replies.flush()

    def follow_orders() -> None:
        while order := read(1):
            answers.put(read_packed()) if order == ANSWER else has_enough.set()
        # On Windows `os.kill` runs no handler. Elsewhere only it breaks into a blocking call.
        os.kill(os.getpid(), signal.SIGTERM) if hasattr(os, "killpg") else interrupt_main(signal.SIGTERM)

    def read(size: int) -> bytes:
        """With no buffer, whose lock the waiting thread would hold as the process ends."""
        data = b""
        while len(data) < size and (more := os.read(orders.fileno(), size - len(data))):
            data += more
        return data

    def read_packed() -> Any:
        return pickle.loads(read(*LENGTH.unpack(read(LENGTH.size))))

    def ask(question: object) -> Any:
        send(Message("question", question))
        return answers.get()

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the sandbox is cleared away
    work, root, request, is_open_ended, can_ask = read_packed()
    threading.Thread(target=follow_orders, daemon=True).start()
    send(Message("progress", ("starting", 0, 0)))
    listener = Listener(
        lambda *state: send(Message("progress", state)),
        lambda text: send(Message("told", text)),
        has_enough.is_set,
        ask if can_ask else None,
    )
    try:
        with blaming_the_machine():
            outcome = Message("result", work(root, request, listener if is_open_ended else listener.progress))
    except TestcarveError as error:
        outcome = Message("error", error)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send(outcome)


main()
