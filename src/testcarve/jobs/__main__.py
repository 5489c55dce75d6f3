"""The job's side: does what it is sent. Whatever it or its children print goes to standard error."""

import os
import pickle
import signal
import sys
import threading

from testcarve.jobs.messages import ENOUGH, LENGTH, Message, packed
from testcarve.jobs.streams import claim_standard_streams
from testcarve.model.errors import TestcarveError
from testcarve.workflows.progress import Listener


def main() -> None:
    orders, replies = claim_standard_streams()
    has_enough, lock = threading.Event(), threading.Lock()

    def send(message: Message) -> None:
        with lock:
            replies.write(packed(message))
            replies.flush()

    def follow_orders() -> None:
        while os.read(orders.fileno(), 1) == ENOUGH:
            has_enough.set()
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the sandbox is cleared away
    (length,) = LENGTH.unpack(orders.read(LENGTH.size))
    work, root, request, is_open_ended = pickle.loads(orders.read(length))
    threading.Thread(target=follow_orders, daemon=True).start()
    send(Message("progress", ("starting", 0, 0)))  # only now may orders come, or the buffer would have swallowed them
    listener = Listener(
        lambda *state: send(Message("progress", state)), lambda text: send(Message("told", text)), has_enough.is_set
    )
    try:
        outcome = Message("result", work(root, request, listener if is_open_ended else listener.progress))
    except TestcarveError as error:
        outcome = Message("error", error)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send(outcome)


main()
