"""`python -m crawler.gopher`: the arguments of `crawl`, in their order."""

import sys
from collections.abc import Sequence
from typing import Any

from crawler.cli.console import DONE, Console, Stopped, leave
from crawler.gopher import crawl
from webbase import UsageError

_USAGE = (
    "usage: python -m crawler.gopher"
    " HOST [PORT [MAX_FILE_SIZE [DOWNLOAD_TIMEOUT [SERVER_TIMEOUT [True|False]]]]]"
)


def _run(console: Console, words: Sequence[str]) -> int:
    if {"-h", "-help", "--help"} & set(words):
        print(_USAGE)
        return DONE
    if not 1 <= len(words) <= 6 or words[0].startswith("-"):
        raise UsageError(_USAGE)
    arguments: list[Any] = list(words)
    if len(words) == 6:
        arguments[5] = {"true": True, "false": False}.get(words[5].lower(), words[5])
    try:
        crawl(*arguments)
    except Stopped as stopped:
        # The usual message promises a next run that goes on from here.
        console.warn("stopped")
        return 128 + stopped.number
    return DONE


if __name__ == "__main__":
    console = Console("crawler.gopher")
    leave(console.guard(lambda: _run(console, sys.argv[1:])))
