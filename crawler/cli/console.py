"""What a command shows: results, messages, logs, live progress, and its way of ending."""

import atexit
import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, TextIO, TypeVar

from crawler.reports.safe_output import printable, to_json
from webbase import UsageError, WebbaseError
from webbase.errors import FrozenRun

if TYPE_CHECKING:
    from crawler.workspace import Workspace

T = TypeVar("T")

DONE, FAILED, WRONG_USAGE, LOOK = 0, 1, 2, 3


class Stopped(KeyboardInterrupt):
    """SIGINT or SIGTERM has come, and `number` says which."""

    def __init__(self, number: int) -> None:
        self.number = number


class Console:
    """Prints results to stdout and messages to stderr, as `-quiet` and `-json` ask."""

    def __init__(self, program: str, quiet: bool = False, json: bool = False) -> None:
        self._program, self.quiet, self.json = program, quiet, json
        self._results: TextIO | None = None

    @contextlib.contextmanager
    def reserving_stdout(self) -> Iterator[None]:
        """With `-json`, whatever else is printed, as by a user's hook, counts as a message."""
        self._results = sys.stdout
        with contextlib.redirect_stdout(sys.stderr if self.json else sys.stdout):
            yield

    def result(self, value: object, lines: Iterable[str]) -> None:
        """Print what was asked for: `value` as JSON, or else `lines`."""
        for line in [to_json(value)] if self.json else lines:
            print(printable(line), file=self._results, flush=self.json)

    def listing(self, rows: Iterable[T], line: Callable[[T], str]) -> None:
        """Like `result`, for a list of any length: no more than one row is held at a time."""
        if not self.json:
            self.result(None, map(line, rows))
            return
        write = partial(print, end="", file=self._results)
        write("[")
        for number, row in enumerate(rows):
            write(f"{', ' if number else ''}{to_json(row)}")
        write("]\n", flush=True)

    def summary(self, value: object, line: str) -> None:
        """Print what was done, in a line that `-quiet` leaves out."""
        self.result(value, [] if self.quiet else [line])

    def say(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr)

    def warn(self, message: str) -> None:
        print(printable(f"{self._program}: {' '.join(message.splitlines())}"), file=sys.stderr)

    def log(self, channels: Iterable[str]) -> None:
        handler = _LogHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s", "%H:%M:%S"))
        for channel in channels:
            logger = logging.getLogger(f"webbase.{channel}")
            logger.setLevel(logging.DEBUG)
            logger.addHandler(handler)

    def showing(self, workspace: "Workspace") -> contextlib.AbstractContextManager[None]:
        """The live display, where somebody is there to see it."""
        if self.quiet or not sys.stderr.isatty():
            return contextlib.nullcontext()
        from crawler.cli.progress_display import Display

        return Display(workspace).shown()

    def guard(self, command: Callable[[], int]) -> int:
        """Run a command, and turn whatever ends it into one line and an exit code."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _stop)
        sys.unraisablehook = _stop_again
        for name in ("stdout", "stderr"):
            if getattr(sys, name) is None:
                # It was closed, as by `>&-` in a crontab.
                setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
            if reconfigure := getattr(getattr(sys, name), "reconfigure", None):
                reconfigure(errors="backslashreplace")
        try:
            code = command()
            sys.stdout.flush()
        except FrozenRun as error:
            self.warn(str(error))
            return LOOK
        except WebbaseError as error:
            self.warn(str(error))
            return WRONG_USAGE if isinstance(error, UsageError) else FAILED
        except Stopped as stopped:
            self.warn("stopped; the next run goes on from here")
            return 128 + stopped.number
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                return 128 + signal.SIGPIPE
            self.warn(f"{error.filename or 'the output'}: {error.strerror or error}")
            return FAILED
        return code


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        record.exc_info = None
        # Looked up each time, since the live display stands in for it.
        sys.stderr.write(printable(self.format(record)) + "\n")


def _stop(number: int, _: FrameType | None) -> None:
    # A second signal must not break into the saving.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    raise Stopped(number)


def _stop_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised in a finalizer, so a signal that lands in one is sent again."""
    if not isinstance(lost.exc_value, Stopped):
        sys.__unraisablehook__(lost)
        return
    signal.signal(lost.exc_value.number, _stop)
    threading.Timer(0.1, os.kill, (os.getpid(), lost.exc_value.number)).start()


def resume_collecting() -> None:
    """Turn the garbage collector on after the imports, whose objects it need never look at."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()


def leave(code: int) -> None:
    """Exit without the interpreter's tidying up, which takes longer than some commands."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(code)
