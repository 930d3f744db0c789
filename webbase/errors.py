"""The errors that reach users. Each message is one line that names the cause."""

import contextlib
from collections.abc import Iterator


class WebbaseError(Exception):
    """The job could not be done.

    `command` is the end of a message that advises a command, from its first option on. It stands
    apart so that the dashboard can put the options that reach its base before it.
    """

    def __init__(self, message: str = "", command: str | None = None) -> None:
        super().__init__(message)
        self.command = command

    def __str__(self) -> str:
        return self.worded_for("crawler")

    def worded_for(self, program: str) -> str:
        message = super().__str__()
        return f"{message} {program} {self.command}" if self.command else message


class FrozenRun(WebbaseError):
    """The work is in the hands of a process that has stopped, and cannot be taken over."""


class UsageError(WebbaseError):
    """The request was wrong, and nothing was changed."""


def one_line(error: object) -> str:
    """What a library or a server said, fit to be quoted in a message."""
    return " ".join(str(error).split())[:300] or type(error).__name__


def install_advice(extra: str | None) -> str:
    """It names the clone, since a package called webbase in a registry would be a stranger's."""
    target = f"'.[{extra}]'" if extra else "."
    return f"in your clone of webbase, run: pip install -c requirements.lock {target}"


@contextlib.contextmanager
def named_errors() -> Iterator[None]:
    """A full disk, a refused permission or a lack of memory is one line, wherever it strikes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise WebbaseError(f"{where}{error.strerror or error}") from error
    except MemoryError as error:
        raise WebbaseError("out of memory; the next run goes on from here") from error
