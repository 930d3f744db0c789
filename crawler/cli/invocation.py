"""What each job of the command line is given."""

import sys
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Any

from crawler.cli.console import DONE, LOOK, Console
from crawler.cli.parse_arguments import Arguments
from crawler.policy.options.values import blaming, home_url, page_url
from crawler.settings import options
from crawler.workspace import Workspace
from webbase import UsageError
from webbase.pages import pages


class Invocation:
    """One call of the `crawler` command: its base, its options and its console."""

    def __init__(
        self, workspace: Workspace, arguments: Arguments, console: Console, job: str
    ) -> None:
        self.workspace, self.arguments, self.console = workspace, arguments, console
        saved = {
            name: value
            for name, value in workspace.config.settings.items()
            if options.OPTIONS[name].goes_with(job) and value is not False
        }
        self.given = saved | arguments.given
        """The command line's options, and those of the config file that this job takes."""

    def urls(
        self, needed_by: str | None = None, parse: Callable[[str], str] = home_url
    ) -> list[str]:
        """The URLs on the command line and in the file of `-urls`."""
        found = options.checked_urls(self.arguments.words, parse)
        for path in self.given.get("urls", ()):
            from crawler.settings.textfiles import read_urls

            if not (listed := read_urls(path, parse)):
                raise UsageError(f"-urls: {path} holds no URL")
            found = list(dict.fromkeys(found + listed))
        if needed_by and not found:
            raise UsageError(f"{needed_by} needs at least one URL")
        return found

    def pages(self, needed_by: str) -> list[str]:
        """The URLs of a job on pages, which unlike home pages may be hash routes."""
        return self.urls(needed_by, page_url)

    def stored(self) -> tuple[dict[str, Any], list[str]]:
        """The options to store, and the names of those to reset."""
        names = (name.lstrip("-") for name in self.given.get("unset", ()))
        with blaming("-unset"):
            unset = [options.find(name, options.STORED).name for name in names]
        return options.spell_out(self.arguments.pick(options.STORED)), unset

    def selection(self) -> frozenset[int] | None:
        condition = self.given.get("where_start")
        return None if condition is None else self.workspace.select(condition)

    def sync(self) -> None:
        """Bring the index and the hooks up to date, unless `-no_hook` is given."""
        if "no_hook" not in self.given:
            self.workspace.sync()

    def report_held(self, causes: Collection[str]) -> int:
        """Say why this job's removals are held, if any are, and return the exit code."""
        for cause in causes:
            self.console.warn(cause)
        if causes:
            self.console.warn(held_notice(self.workspace.base.db.read(pages.count_held)))
        return LOOK if causes else DONE

    def showing_progress(self) -> AbstractContextManager[None]:
        if self.console.quiet or sys.stderr.isatty():
            return self.console.showing(self.workspace)
        from crawler.cli.estimates_in_logs import announcing

        session = self.workspace.session(self.arguments.pick({"robot_delay"}))
        return announcing(session, self.workspace.progress, self.console.say)


def held_notice(count: int) -> str:
    return f"{count:,} removals are held: -approve -dry_run lists them, and -approve applies them"
