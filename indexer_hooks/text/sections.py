"""Cutting a stored page into its sections."""

import hashlib
import re
from collections.abc import Sequence
from itertools import pairwise

from indexer_hooks.hook import Section
from webbase.page_content import Content, Heading

_MARKUP = re.compile(r"[\\`*\[\]<|]|~(?=~)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")


def sections(page: Content, markdown: Sequence[str] | None) -> tuple[Section, ...]:
    """`markdown` is what precedes the outline's first entry, and then a part for each entry.

    Without it, the parts are made from the text.
    """
    opening, *parts = markdown or _from_text(page)
    found = [_section(None, (), opening)] if opening else []
    above: list[Heading] = []
    for heading, part in zip(page.outline, parts, strict=True):
        above = [each for each in above if each.level < heading.level]
        if heading.level:
            above.append(heading)
        headings = tuple(_line_at(page.text, each.offset) for each in above)
        found.append(_section(heading.anchor, headings, part))
    return tuple(found)


def joined(found: Sequence[Section]) -> str:
    """The Markdown of the whole page."""
    return "\n\n".join(each.markdown for each in found if each.markdown)


def _section(anchor: str | None, headings: tuple[str, ...], markdown: str) -> Section:
    return Section(anchor, headings, markdown, hashlib.sha256(markdown.encode()).hexdigest()[:32])


def _line_at(text: str, offset: int) -> str:
    end = text.find("\n", offset)
    return text[offset:] if end < 0 else text[offset:end]


def _from_text(page: Content) -> list[str]:
    starts = [0, *(heading.offset for heading in page.outline)]
    levels = [0, *(heading.level for heading in page.outline)]
    parts = []
    for level, (start, end) in zip(levels, pairwise([*starts, len(page.text)]), strict=True):
        part = "\n\n".join(_escaped(line) for line in page.text[start:end].split("\n") if line)
        parts.append(f"{'#' * level} {part}" if level and part else part)
    return parts


def _escaped(line: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line))
