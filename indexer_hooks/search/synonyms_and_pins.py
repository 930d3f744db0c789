"""The `[find]` table of the config file: what the operator knows and the index does not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from indexer_hooks.text import analysis
from webbase import UsageError, urls

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class FindConfig:
    """The synonyms and pinned pages that the operator has configured."""

    synonyms: tuple[tuple[str, ...], ...] = ()
    """Groups of words or phrases that mean the same, as they were written."""
    pins: Mapping[Phrase, str] = field(default_factory=dict)
    """A query's words, and the URL that comes first for them."""

    @classmethod
    def parse(cls, table: object) -> Self:
        if not isinstance(table, dict):
            raise UsageError("find must be a table: [find], with synonyms and pins")
        if unknown := table.keys() - {"synonyms", "pins"}:
            raise UsageError(f"[find] has no {min(unknown)}; it takes synonyms and pins")
        return cls(_synonyms(table.get("synonyms", [])), _pins(table.get("pins", {})))


def _synonyms(groups: object) -> tuple[tuple[str, ...], ...]:
    if not isinstance(groups, list) or not all(map(_is_group, groups)):
        raise UsageError(
            '[find] synonyms takes lists of two or more words, such as [["bin", "rubbish"]]'
        )
    return tuple(map(tuple, groups))


def _is_group(group: object) -> bool:
    if not isinstance(group, list) or len(group) < 2:
        return False
    return all(isinstance(each, str) and analysis.words(each) for each in group)


def _pins(table: object) -> dict[Phrase, str]:
    if not isinstance(table, dict):
        raise UsageError('[find] pins takes a table, such as { "a query" = "URL" }')
    pins: dict[Phrase, str] = {}
    for text, address in table.items():
        url = urls.normalize_page(address) if isinstance(address, str) else None
        if url is None:
            raise UsageError(f"[find] pins: {text!r} needs a whole URL, not {address!r}")
        if not (words := tuple(analysis.words(text))):
            raise UsageError(f"[find] pins: the query {text!r} has no word")
        if pins.setdefault(words, url) != url:
            raise UsageError(f"[find] pins: the words of {text!r} are pinned to two pages")
    return pins
