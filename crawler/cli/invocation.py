"""What each job of the command line is given."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from crawler.cli.arguments import Arguments
from crawler.cli.console import Console
from crawler.policy.options.values import home_url, page_url
from crawler.settings import options
from crawler.workspace import Workspace
from webbase import UsageError


class Call:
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
        """Those on the command line and in the file of `-urls`."""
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
        """The same for a job on pages, which may be hash routes."""
        return self.urls(needed_by, page_url)

    def stored(self) -> tuple[dict[str, Any], list[str]]:
        """The options to store, and the names of those to reset."""
        names = (name.lstrip("-") for name in self.given.get("unset", ()))
        unset = [options.find(name, options.STORED, "-unset: ").name for name in names]
        return options.spell_out(self.arguments.pick(options.STORED)), unset

    def selection(self) -> frozenset[int] | None:
        condition = self.given.get("where_start")
        return None if condition is None else self.workspace.select(condition)

    def showing_progress(self) -> AbstractContextManager[None]:
        return self.console.showing(self.workspace)
