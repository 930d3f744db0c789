"""The `crawler` command: which job the options name, and which options each job takes."""

import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from crawler.cli import arguments
from crawler.cli.console import Console, leave
from crawler.settings import options
from webbase import UsageError, __version__

_DATABASE = ("base", "host", "port", "socket", "user", "password", "db", "dir", "net_buffer")
_ANYWHERE = (*_DATABASE, "config", "json", "quiet", "babil_crawl", *options.CHANNELS)
_TUNING = ("hook_cache_size", "hook_page_size", "hook_compress")
_ASKING = ("norobot_exclusion", "sleepy", "no_hook", "max_connections", *_TUNING)
_PASS = (*_ASKING, "where_start", "noheuristics", "budget", "max_time", "cluster")
_STORING = (*options.STORED, "unset", "urls")


@dataclass(frozen=True)
class Job:
    module: str
    takes: Sequence[str] = ()
    takes_urls: bool = False


JOBS = {
    "create": Job("indexing", ("cache", "index", "hook", "unhook")),
    "rehook": Job("indexing", ("dry_run", *_TUNING)),
    "rebuild": Job("indexing", ("index", "update", *{*_PASS} - {"no_hook"}, *options.ONE_RUN)),
    "rebuild_resume": Job("indexing", _TUNING),
    "set": Job("changing", (*_STORING, "where_start", "dry_run", "no_hook"), takes_urls=True),
    "approve": Job("changing", ("where_start", "dry_run", "no_hook")),
    "remove": Job("changing", ("urls", "dry_run", "no_hook"), takes_urls=True),
    "move": Job("changing", takes_urls=True),
    "takedown": Job("changing", ("urls",), takes_urls=True),
    "restore": Job("changing", ("urls",), takes_urls=True),
    "prune": Job("changing"),
    "refresh": Job("crawling", ("urls", *_ASKING, *options.ONE_RUN), takes_urls=True),
    "search": Job("looking", ("limit", "offset")),
    "status": Job("looking", ("max_age", "where_start")),
    "explain": Job("looking"),
    "cat": Job("looking", ("at",)),
    "text": Job("looking", ("at",)),
    "diff": Job("looking", ("at",)),
    "changes": Job("looking", ("where_start",)),
    "sql": Job("looking"),
    "inventory": Job("inventory", ("where_start",)),
    "export": Job("exporting", ("where_start",)),
    "warc": Job("exporting", ("where_start",)),
    "serve": Job("serving", ("search_only",)),
}
_CRAWL = Job("crawling", ("update", *_PASS, *_STORING), takes_urls=True)


def _choose(found: arguments.Arguments) -> tuple[str, Job]:
    named = [name for name in found.given if name in JOBS]
    name, job = (named[0], JOBS[named[0]]) if named else ("crawl", _CRAWL)
    for other in found.given:
        if other != name and other not in job.takes and other not in _ANYWHERE:
            if named:
                raise UsageError(f"-{name} cannot be combined with -{other}")
            owners = " or ".join(f"-{key}" for key, each in JOBS.items() if other in each.takes)
            raise UsageError(f"-{other} goes with {owners}")
    if found.words and not job.takes_urls:
        raise UsageError(f"-{name} takes no URL or further word; quote a value that has spaces")
    return name, job


def _run(console: Console, words: Sequence[str]) -> int:
    found = arguments.parse(words)
    given = found.given
    console.json = "json" in given
    if "help" in given:
        lines = list(arguments.help_lines())
        console.result({"help": "\n".join(lines)}, lines)
        return 0
    if "version" in given:
        console.result({"version": __version__}, [f"webbase {__version__}"])
        return 0
    name, job = _choose(found)
    from crawler.api import Crawler, named_errors
    from crawler.cli.call import Call

    command = getattr(import_module(f"crawler.cli.{job.module}"), f"do_{name}")
    # What was imported lives for good, so the collector need never look at it.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    with Crawler(config=given.get("config"), **found.pick((*_DATABASE, *_TUNING))) as crawler:
        call = Call(crawler, found, console)
        settings = {**call.workspace.config.settings, **given}
        console.quiet = settings.get("quiet", False)
        console.log(
            channel
            for option, (channel, _) in options.CHANNELS.items()
            if settings.get(option) or settings.get("babil_crawl")
        )
        call.workspace.say = console.say
        with named_errors(), console.reserving_stdout():
            return int(command(call))


def main() -> None:
    gc.disable()
    console = Console("crawler")
    leave(console.guard(lambda: _run(console, sys.argv[1:])))
