"""The `crawler` command: which job the options name, and whether the others go with it."""

import contextlib
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from crawler.cli import help_text, parse_arguments
from crawler.cli.console import DONE, Console, leave, resume_collecting
from crawler.policy.options.option_type import CRAWL, Option
from crawler.settings import options
from webbase import UsageError, __version__
from webbase.errors import named_errors

_CRAWL = Option(CRAWL, "", "", command="crawl", takes_urls=True)


def _choose(found: parse_arguments.Arguments) -> Option:
    given = [options.OPTIONS[name] for name in found.given]
    job = next((option for option in given if option.command), _CRAWL)
    jobs = {job.name}
    if "forever" in found.given:
        job = options.OPTIONS["forever"]
        jobs = {job.name, CRAWL} | found.given.keys() & {"apply", "serve"}
    for other in given:
        if any(map(other.goes_with, jobs)):
            continue
        if CRAWL not in jobs or other.command:
            raise UsageError(f"-{job.name} cannot be combined with -{other.name}")
        owners = " or ".join(f"-{name}" for name in (other.jobs or "").split())
        raise UsageError(f"-{other.name} goes with {owners}")
    if found.words and not job.takes_urls:
        raise UsageError(f"-{job.name} takes no URL or further word; quote a value that has spaces")
    return job


def _run(console: Console, words: Sequence[str]) -> int:
    found = parse_arguments.parse(words)
    given = found.given
    console.json = "json" in given
    if "h" in given or "help" in given:
        lines = list(help_text.lines(given.get("help")))
        console.result({"help": "\n".join(lines)}, lines)
        return DONE
    if "version" in given:
        console.result({"version": __version__}, [f"webbase {__version__}"])
        return DONE
    job = _choose(found)
    from crawler.cli.invocation import Invocation
    from crawler.workspace import open_workspace

    command = getattr(import_module(f"crawler.cli.commands.{job.command}"), f"do_{job.name}")
    resume_collecting()
    workspace = open_workspace(
        found.pick((*options.DATABASE, *options.TUNING)), given.get("config")
    )
    with contextlib.closing(workspace):
        call = Invocation(workspace, found, console, CRAWL if "forever" in given else job.name)
        console.quiet = "quiet" in call.given
        console.log(
            channel
            for option, (channel, _) in options.CHANNELS.items()
            if option in call.given or "babil_crawl" in call.given
        )
        workspace.say, workspace.warn = console.say, console.warn
        for name in sorted(found.overridden):
            console.say(f"-{name} takes one value, so only the last counts")
        with named_errors(), console.reserving_stdout():
            # A job that cannot end in another exit code returns none.
            return command(call) or DONE


def main() -> None:
    gc.disable()
    console = Console("crawler")
    leave(console.guard(lambda: _run(console, sys.argv[1:])))
