"""What `-h`, `-help` and `-help NAME` print."""

import shutil
import textwrap
from collections.abc import Iterator

from crawler.policy.options.option_type import CRAWL, Option
from crawler.settings import options

_USAGE = """\
crawler [options] [--] URL...     register these home pages and crawl them
crawler -update [options]         refresh what is due, under every home page
crawler [options]                 resume interrupted passes"""

_ONE_SCREEN = """\
crawler keeps a copy of chosen sites, and a search index of it, up to date.

Crawl a whole site, 2 s between requests, and look for edits every day:
  crawler -depth -1 -robot_delay 2 -every 1d https://example.org/
Without those options it takes that one page, waits 60 s between requests,
and may miss an edit for 30 days.

  crawler -find "opening hours"   search, as a visitor would
  crawler -status                 see how each site is doing
  crawler -explain URL            learn why a page is or is not in the index
  crawler -changes                list what changed in the last week
  crawler -update                 refresh what is due, as from cron
  crawler -set -every 6h URL      change a site's options
  crawler -serve 8080             serve the search page and the dashboard

All in one process that stays, with the sites listed in a file:
  crawler -update -forever -apply sites.toml -serve 8080

The base is SQLite. For MySQL, add -base NAME, and run -create once.
crawler -help lists all options, and crawler -help depth explains one."""


def lines(name: str | None) -> Iterator[str]:
    """One screen for None, all options for an empty name, and otherwise that option."""
    width = min(100, max(60, shutil.get_terminal_size().columns))
    if name is None:
        yield _ONE_SCREEN
    elif name:
        option = options.find(name.lstrip("-"))
        yield f"-{option.name} {option.metavar}".strip()
        for sentence in _in_full(option):
            yield textwrap.fill(sentence, width, initial_indent="  ", subsequent_indent="  ")
    else:
        yield _USAGE
        for topic, listed in options.TOPICS.items():
            yield f"\n{topic}"
            for option in listed:
                head = f"  -{option.name} {option.metavar}".ljust(27)
                yield textwrap.fill(
                    described(option), width, initial_indent=head, subsequent_indent=" " * 27
                )


def described(option: Option) -> str:
    default, text = option.default, option.help + " Repeatable." * option.adds_up
    if not option.metavar or option.metavar.startswith("[") or option.name == "accept":
        return text
    if default is None or default in ("", ()):
        return text
    if option.metavar in ("SIZE", "BYTES"):
        default = f"{default >> 20}M"
    return f"{text} Default: {default}."


def _in_full(option: Option) -> Iterator[str]:
    yield described(option)
    if "DAYS" in option.metavar:
        yield "DAYS is a number of days, or has a unit: 30m, 6h, 2d, 1w."
    if option.metavar in ("SIZE", "BYTES"):
        yield "A size is a number of bytes, or has a unit: k, M, G."
    if option.name in options.STORED:
        yield (
            "It is stored with the home page whose URL it comes with. -set changes it later, and"
            f" -unset resets it. In a sites file its key is {option.name}."
        )
    if option.name in options.ONE_RUN:
        yield "Given with no URL, it holds for that run alone."
    if jobs := ["a crawl" if job == CRAWL else f"-{job}" for job in (option.jobs or "").split()]:
        yield f"It goes with: {', '.join(jobs)}."
    if option.in_file:
        yield "The config file may hold it."
    takers = [
        f"-{o.name}" for o in options.OPTIONS.values() if option.name in (o.jobs or "").split()
    ]
    if takers:
        yield f"It takes: {', '.join(takers)}."
