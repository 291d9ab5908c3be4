"""A deadline for a call on a socket whose library has none, such as a query to a stopped server."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def socket_deadline(descriptor: int, seconds: float) -> Iterator[threading.Event]:
    """Shut the socket if the block takes longer, so that its call fails. The event says if so."""
    expired = threading.Event()
    # A copy stays valid even if the library closes its own descriptor meanwhile.
    with socket.socket(fileno=os.dup(descriptor)) as copy:

        def cut() -> None:
            expired.set()
            with suppress(OSError):
                copy.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut)
        timer.daemon = True
        timer.start()
        try:
            yield expired
        finally:
            timer.cancel()
