"""A sleep that also works under libfaketime."""

import threading


def sleep(seconds: float) -> None:
    """`time.sleep` raises EINVAL under libfaketime, with which people try out a schedule."""
    threading.Event().wait(seconds)
