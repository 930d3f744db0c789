"""The words of a message."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crawler.notify.digest import MOST_NAMED, Item, News
from crawler.notify.styles import Plain
from crawler.policy.reasons import in_words
from crawler.reports import differences
from crawler.reports.differences import Group
from crawler.reports.plain_text import counted

_KINDS = ("changed", "added", "moved", "removed")
_LONGEST_TITLE = 150
_TITLE_SEPARATOR = re.compile(r" [-–—|·»] ")


class Room(NamedTuple):
    """How much a message shows."""

    entries: int
    """Under each heading."""
    lines: int
    """Of each edit."""
    also: int = 0
    """Further pages that are named for an edit that many have."""


_ROOMS = (
    Room(MOST_NAMED, 8, also=4),
    Room(20, 6, also=1),
    Room(10, 4),
    Room(5, 4),
    Room(2, 2),
    Room(1, 2),
)


def subject(news: News) -> str:
    """Holds no crawled text but a host's name."""
    parts = []
    if news.alarms:
        parts.append("attention needed" if news.needs_attention else "back to normal")
    parts += [f"{news.counts[kind]:,} {kind}" for kind in _KINDS if news.counts[kind]]
    if news.first_crawls:
        parts.append(f"first crawl, {counted(news.first_crawls.total(), 'page')}")
    where = ""
    if news.hosts:
        ((host, _),) = news.hosts.most_common(1)
        others = len(news.hosts) - 1
        where = f" on {host} and {counted(others, 'other site')}" if others else f" on {host}"
    return f"webbase: {', '.join(parts)}{where}"


def body(news: News, style: Plain, fits: Callable[[str], bool]) -> str:
    """The fullest form that fits. Whatever it leaves out, it counts."""
    groups = differences.group(news.edits, lambda item: item.url)
    # An edit of a sentence says more than a list that shows what the message has told already.
    lists = _lists(news)
    groups.sort(key=lambda group: (lists.issuperset(group.pages), len(group.difference.lines)))
    for room in _ROOMS:
        text = "\n".join(map(style.paragraph, _paragraphs(news, groups, style, room)))
        if fits(text):
            return text
    return style.paragraph(["See crawler -changes and crawler -status."])


def _lists(news: News) -> set[Item]:
    """The changed pages that gained or lost the name of a page that came, moved or went."""
    titles = (item.title for items in news.items.values() for item in items)
    names = {name for title in titles for name in (title, _TITLE_SEPARATOR.split(title)[0])}
    return {
        item
        for item, difference in news.edits.items()
        if any(line.text in names for line in difference.lines)
    }


def _paragraphs(
    news: News, groups: list[Group[Item]], style: Plain, room: Room
) -> Iterator[list[str]]:
    # A cause that began and ended while the address was down is told as one that is over.
    latest = {alarm.key: alarm for alarm in news.alarms}.values()
    for is_over, heading in ((False, "Needs attention"), (True, "No longer the case")):
        messages = [alarm.message for alarm in latest if alarm.is_over == is_over]
        if messages:
            yield [style.heading(heading)]
            yield from ([style.text(message)] for message in messages[: room.entries])
            yield from _more(len(messages) - room.entries, "-status")
        if not is_over and any(alarm.kind == "held" and not alarm.is_over for alarm in latest):
            yield ["crawler -approve -dry_run lists what is held, and -approve applies it."]
    for url, count in list(news.first_crawls.items())[: room.entries]:
        yield [f"First crawl of {style.url(url)} added {counted(count, 'page')}."]
    yield from _more(len(news.first_crawls) - room.entries, "-status")
    for kind in ("added", "moved", "removed"):
        if news.counts[kind]:
            items = news.items[kind][: room.entries]
            yield [style.heading(kind.title())]
            yield from (_item(kind, item, style) for item in items)
            yield from _more(news.counts[kind] - len(items), "-changes")
    if news.counts["changed"]:
        shown = groups[: room.entries]
        yield [style.heading("Changed")]
        yield from (_edit(group, style, room) for group in shown)
        pages_shown = {page for group in shown for page in group.pages}
        left_out = {page for group in groups[room.entries :] for page in group.pages}
        yield from _more(news.counts["changed"] - len(pages_shown - left_out), "-changes")
    if news.shifted:
        pages = counted(news.shifted, "page")
        yield [f"Left out: {pages} where a list's entries only passed to another of its pages."]


def _more(count: int, option: str) -> Iterator[list[str]]:
    if count > 0:
        yield [f"… and {count:,} more, which crawler {option} lists."]


def _page(item: Item, style: Plain) -> str:
    is_long = len(item.title) > _LONGEST_TITLE
    return style.page(item.url, f"{item.title[:_LONGEST_TITLE]} …" if is_long else item.title)


def _item(kind: str, item: Item, style: Plain) -> list[str]:
    if item.detail is None:
        return [_page(item, style)]
    if kind == "added":
        return [_page(item, style), style.text(item.detail)]
    if kind == "moved":
        return [_page(item, style), f"was {style.url(item.detail)}"]
    return [_page(item, style), f"({style.text(in_words(item.detail))})"]


def _edit(group: Group[Item], style: Plain, room: Room) -> list[str]:
    first, *others = group.pages
    lines = [_page(first, style)]
    difference = group.difference.brief(room.lines, margin=60)
    lines += map(style.line, difference.lines)
    if difference.is_cut:
        lines.append("… crawler -diff shows the whole change.")
    if others:
        named = others[: room.also]
        lines.append(f"The same edit is on {len(group.pages):,} pages.")
        lines += (f"also {style.page(other.url, '')}" for other in named)
    return lines
