"""The `gromit` command: sites as a folder tree."""

import gc
import logging
import os
import sys
import textwrap
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.cli.console import DONE, FAILED, LOOK, Console, leave, resume_collecting
from crawler.cli.gromit_arguments import Script
from crawler.mirror.settings import NAMES, MirrorSettings
from crawler.settings import options
from webbase import WebbaseError, __version__

if TYPE_CHECKING:
    from crawler.mirror.download import Result
    from crawler.mirror.headers_and_log import Memory

_USAGE = """\
usage: gromit [option]... URL [[option]... URL]...

Saves each URL, and what it links to at or below its directory, as DIR/host/path.
Options are read in order, add up, and apply to the URLs after them.
"""
_SHORT = {
    "-raw": "Only HTML and plain text, byte for byte. This is the default.",
    "-mirror": "Everything, with links rewritten to the local copies.",
    "-to DIR": "Where files go (the current directory).",
    "-include URL": "Also follow links that start so.",
    "-clearinc": "Forget those prefixes.",
    "-exclude URL": "Follow no link that starts so.",
    "-load FILE": "Read an rc file.",
    "-save FILE": "Write the settings so far as one.",
    "-q": "Print nothing unless something is wrong.",
    "-debug, +debug": "Turn debugging on, and off.",
    "-nolog, +nolog": "Turn the log off, and on.",
}
_RC = """
.gromitrc is looked for in the current directory, $HOME and /usr/local/bin. Its directives are
set NAME VALUE, include URL, exclude URL, clearinc, echo TEXT, debug, debug off and chain."""


def _help() -> Iterator[str]:
    yield _USAGE
    long = {f"--{name} {option.metavar}": option.help for name, option in NAMES.items()}
    long["--head_delay SEC"] = "Accepted for old rc files; gromit sends no HEAD."
    for option, text in (_SHORT | long).items():
        yield textwrap.fill(text, 100, initial_indent=f"  {option:26}", subsequent_indent=" " * 28)
    yield _RC


class _Gromit:
    def __init__(self, console: Console) -> None:
        self._console, self._settings = console, MirrorSettings()
        self._errors: set[str] = set()
        self._needs_a_look = self._is_logging = False
        self._files_left: int | None = None
        self._memory: Memory | None = None

    def run(self, words: Sequence[str]) -> int:
        if asked := {"-help", "--help", "-h", "-version", "--version"}.intersection(words):
            is_version = all("version" in word for word in asked)
            self._console.result(
                None, [f"gromit, webbase {__version__}"] if is_version else _help()
            )
            return DONE
        script = Script()
        script.read_rc_files()
        script.read_words(words)
        self._console.result(None, script.echoes)
        sys.stdout.flush()
        for notice in dict.fromkeys(script.notices):
            self._console.warn(notice)
        for file, text in script.saves.items():
            Path(file).write_text(text, encoding="utf-8")
        for settings, addresses in script.sites:
            self._adopt(settings)
            try:
                self._take(addresses)
            except (WebbaseError, OSError):
                self._trace()
                raise
            except Exception as error:
                self._unexpected(f"unexpected {type(error).__name__}: {error}")
        return FAILED if self._errors else LOOK if self._needs_a_look else DONE

    def _adopt(self, settings: MirrorSettings) -> None:
        if settings.max_files != self._settings.max_files:
            self._files_left = settings.max_files
        self._settings, self._console.quiet = settings, settings.quiet
        channels = [channel for channel, _ in options.CHANNELS.values()]
        if settings.debug and not self._is_logging:
            self._is_logging = True
            self._console.log(channels)
        for channel in channels:
            level = logging.DEBUG if settings.debug else logging.NOTSET
            logging.getLogger(f"webbase.{channel}").setLevel(level)

    def _take(self, addresses: list[str]) -> None:
        from crawler.mirror.download import Download
        from crawler.mirror.headers_and_log import Memory

        settings, console = self._settings, self._console
        resume_collecting()
        if self._files_left is not None and self._files_left <= 0 and not settings.skip_download:
            console.say(f"{' '.join(addresses)}: not requested, since --max_files is reached")
            return
        if settings.delay and not (settings.skip_download or settings.no_recurse):
            console.say(f"seconds between requests to a server: {settings.delay} (--delay)")
        self._memory = self._memory or Memory()
        download = Download(settings, self._memory, console.say, self._unwritable)
        with console.showing(download.workspace):
            result = download.run(addresses, self._files_left)
        if self._files_left is not None:
            self._files_left -= result.taken
        self._report(result)

    def _report(self, result: "Result") -> None:
        for problem in result.problems:
            self._console.warn(problem)
            self._needs_a_look = True
        written = result.written
        line = (
            f"{self._settings.root}: {result.requests:,} requests, {result.failed:,} failed;"
            f" {written.pages:,} files, {len(written.files):,} written"
        )
        self._console.summary(None, "; ".join([line, *result.notes]))

    def _unwritable(self, error: OSError) -> None:
        self._unexpected(f"cannot write {error.filename}: {error.strerror}")

    def _unexpected(self, message: str) -> None:
        """Called while an exception is handled. The rest of the work goes on, if it may."""
        if message not in self._errors:
            self._trace()
            if self._settings.stack_crash:
                raise WebbaseError(message)
            self._console.warn(message)
        self._errors.add(message)

    def _trace(self) -> None:
        if self._settings.stack_trace:
            traceback.print_exc()


def main() -> None:
    gc.disable()
    # These name the base of `crawler`. gromit's own is always in its state folder.
    for name in [name for name in os.environ if name.startswith("WEBBASE_")]:
        del os.environ[name]
    console = Console("gromit")
    leave(console.guard(lambda: _Gromit(console).run(sys.argv[1:])))
