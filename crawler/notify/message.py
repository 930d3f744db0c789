"""The words of a message."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from crawler.notify.digest import KINDS, MOST_NAMED, Digest, NamedPage
from crawler.notify.quoted_on_list_pages import names_in
from crawler.notify.styles import Plain
from crawler.policy.reasons import in_words
from crawler.reports import differences
from crawler.reports.differences import EditGroup
from crawler.reports.safe_output import counted

_LONGEST_TITLE = 150


class Limits(NamedTuple):
    """How much a message shows."""

    entries: int
    """How many entries stand under each heading."""
    lines: int
    """How many lines of each edit are shown."""
    also: int = 0
    """Further pages that are named for an edit that many have."""


_LIMITS = (
    Limits(MOST_NAMED, 8, also=4),
    Limits(20, 6, also=1),
    Limits(10, 4),
    Limits(5, 4),
    Limits(2, 2),
    Limits(1, 2),
)


def subject(digest: Digest) -> str:
    """The subject line, which holds no crawled text but a host's name."""
    parts = []
    if digest.alarms:
        parts.append("attention needed" if digest.needs_attention else "back to normal")
    parts += [f"{digest.counts[kind]:,} {kind}" for kind in KINDS if digest.counts[kind]]
    if digest.first_crawls:
        parts.append(f"first crawl, {counted(digest.first_crawls.total(), 'page')}")
    where = ""
    if digest.hosts:
        ((host, _),) = digest.hosts.most_common(1)
        others = len(digest.hosts) - 1
        where = f" on {host} and {counted(others, 'other site')}" if others else f" on {host}"
    return f"webbase: {', '.join(parts)}{where}"


def body(digest: Digest, style: Plain, fits: Callable[[str], bool]) -> str:
    """The fullest form that fits. Whatever it leaves out, it counts."""
    # The page that was edited says more than a list that shows what the message tells anyway.
    lists = _lists(digest) | digest.quoting
    edits = dict(sorted(digest.edits.items(), key=lambda edit: edit[0] in lists))
    groups = differences.group(edits, lambda item: item.url)
    groups.sort(key=lambda group: (lists.issuperset(group.pages), len(group.difference.lines)))
    for limits in _LIMITS:
        text = "\n".join(map(style.paragraph, _paragraphs(digest, groups, style, limits)))
        if fits(text):
            return text
    return style.paragraph(["See crawler -changes and crawler -status."])


def _lists(digest: Digest) -> set[NamedPage]:
    """The changed pages that gained or lost the name of a page that came, moved or went."""
    titles = (item.title for items in digest.items.values() for item in items)
    names = {name for title in titles for name in names_in(title)}
    return {
        item
        for item, difference in digest.edits.items()
        if any(line.text in names for line in difference.lines)
    }


def _paragraphs(
    digest: Digest, groups: list[EditGroup[NamedPage]], style: Plain, limits: Limits
) -> Iterator[list[str]]:
    # A cause that began and ended while the address was down is told as one that is over.
    latest = {alarm.key: alarm for alarm in digest.alarms}.values()
    for is_over, heading in ((False, "Needs attention"), (True, "No longer the case")):
        messages = [alarm.message for alarm in latest if alarm.is_over == is_over]
        if messages:
            yield [style.heading(heading)]
            yield from ([style.text(message)] for message in messages[: limits.entries])
            yield from _more(len(messages) - limits.entries, "-status")
        if not is_over and any(alarm.kind == "held" and not alarm.is_over for alarm in latest):
            yield ["crawler -approve -dry_run lists what is held, and -approve applies it."]
    for url, count in list(digest.first_crawls.items())[: limits.entries]:
        yield [f"First crawl of {style.url(url)} added {counted(count, 'page')}."]
    yield from _more(len(digest.first_crawls) - limits.entries, "-status")
    for kind in ("added", "moved", "removed", "unconfirmed"):
        if digest.counts[kind]:
            items = digest.items[kind][: limits.entries]
            yield [style.heading(kind.title())]
            yield from (_item(kind, item, style) for item in items)
            yield from _more(digest.counts[kind] - len(items), "-changes")
    if digest.counts["changed"]:
        shown = groups[: limits.entries]
        yield [style.heading("Changed")]
        yield from (_edit(group, style, limits) for group in shown)
        pages_shown = {page for group in shown for page in group.pages}
        left_out = {page for group in groups[limits.entries :] for page in group.pages}
        yield from _more(digest.counts["changed"] - len(pages_shown - left_out), "-changes")
    if digest.shifted:
        pages = counted(digest.shifted, "page")
        yield [f"Left out: {pages} where a list's entries only passed to another of its pages."]


def _more(count: int, option: str) -> Iterator[list[str]]:
    if count > 0:
        yield [f"… and {count:,} more, which crawler {option} lists."]


def _page(item: NamedPage, style: Plain) -> str:
    is_long = len(item.title) > _LONGEST_TITLE
    return style.page(item.url, f"{item.title[:_LONGEST_TITLE]} …" if is_long else item.title)


def _item(kind: str, item: NamedPage, style: Plain) -> list[str]:
    if item.detail is None:
        return [_page(item, style)]
    if kind == "added":
        return [_page(item, style), style.text(item.detail)]
    if kind == "unconfirmed":
        return [_page(item, style), style.text(f"keeps its text, but now gives {item.detail}")]
    if kind == "moved":
        return [_page(item, style), f"was {style.url(item.detail)}"]
    return [_page(item, style), f"({style.text(in_words(item.detail))})"]


def _edit(group: EditGroup[NamedPage], style: Plain, limits: Limits) -> list[str]:
    first, *others = group.pages
    lines = [_page(first, style)]
    difference = group.difference.brief(limits.lines, margin=60)
    lines += map(style.line, difference.lines)
    if difference.is_cut:
        lines.append("… crawler -diff shows the whole change.")
    if others:
        lines.append(f"The same edit is on {len(group.pages):,} pages.")
        lines += (f"also {style.page(other.url, '')}" for other in others[: limits.also])
    return lines
