"""Freezing a process that a test has started."""

import os
import signal


def freeze(process):
    """Stop the process, and return when all its threads stand still.

    The signal alone is not enough. On a busy machine the other threads of a server go on
    answering until the thread that takes the signal has its turn.
    """
    process.send_signal(signal.SIGSTOP)
    _, status = os.waitpid(process.pid, os.WUNTRACED)
    assert os.WIFSTOPPED(status), "the process ended before it could be frozen"
