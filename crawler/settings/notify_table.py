"""The `[[notify]]` tables of the config file. A message may name a key, but never an address."""

import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crawler.policy.options import values
from webbase import UsageError, urls

KINDS = ("added", "changed", "moved", "removed", "attention")
_KEYS = ("url", "url_env", "tags", "on")
_PASSWORD = re.compile(r"^([^:]*://[^:/]*):.*(?=@[^@]*$)")
_PASSWORD_PARAMETER = re.compile(r"(?<![^&])pass(?:word)?=[^&]*")


@dataclass(frozen=True)
class Interest:
    """What one table asks to hear of."""

    tags: frozenset[str] | None
    """The tags of the home pages to hear of. None means every home page."""
    kinds: frozenset[str]


@dataclass(frozen=True)
class NotifyAddress:
    """Where messages go, and what they are to tell of."""

    name: str
    """For messages, such as `[[notify]] 2`."""
    url: str = field(repr=False)
    """Empty if its variable is not set."""
    variable: str | None
    interests: tuple[Interest, ...]

    def wants(self, kind: str, tags: Collection[str | None] | None) -> bool:
        """`tags` are those of the home pages concerned, or None if it concerns the whole base."""
        return any(
            kind in each.kinds
            and (each.tags is None or tags is None or not each.tags.isdisjoint(tags))
            for each in self.interests
        )

    @property
    def hash(self) -> bytes:
        """What the base knows it by. A password is left out, since its hash could be guessed."""
        place, _, query = self.url.partition("?")
        return urls.digest(_PASSWORD.sub(r"\1", place) + "?" + _PASSWORD_PARAMETER.sub("", query))


def parse(tables: object) -> tuple[NotifyAddress, ...]:
    """Tables with the same address become one, so that it gets one message. Raises UsageError."""
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError("begin each address with [[notify]], with double brackets")
    found: dict[bytes | str, NotifyAddress] = {}
    for number, table in enumerate(tables, start=1):
        address = _address(f"[[notify]] {number}", table)
        key = address.hash if address.url else address.name
        if first := found.get(key):
            address = replace(first, interests=first.interests + address.interests)
        found[key] = address
    return tuple(found.values())


def _address(name: str, table: Mapping[str, Any]) -> NotifyAddress:
    for key in table.keys() - set(_KEYS):
        raise UsageError(
            f"{name}: unknown key {values.quote(key)}; it takes {', '.join(_KEYS)},"
            " and other settings go above the file's first table"
        )
    if ("url" in table) == ("url_env" in table):
        raise UsageError(f"{name} needs either url or url_env")
    variable = table.get("url_env")
    if variable is None:
        url = table["url"]
        if not isinstance(url, str) or "://" not in url:
            raise UsageError(f'{name}: url must be one Apprise address, such as "mailtos://…"')
    elif isinstance(variable, str) and re.fullmatch(r"\w+", variable):
        url = os.environ.get(variable, "")
    else:
        raise UsageError(f'{name}: url_env must be only the name of a variable, such as "CHAT_URL"')
    kinds = _words(name, table, "on") or frozenset(KINDS)
    for kind in kinds - set(KINDS):
        raise UsageError(f"{name}: on takes {', '.join(KINDS)}, not {values.quote(kind)}")
    return NotifyAddress(
        name, url.strip(), variable, (Interest(_words(name, table, "tags"), kinds),)
    )


def _words(name: str, table: Mapping[str, Any], key: str) -> frozenset[str] | None:
    if key not in table:
        return None
    words = table[key] if isinstance(table[key], list) else [table[key]]
    if not words or not all(isinstance(word, str) for word in words):
        raise UsageError(f"{name}: {key} must be a list of one or more words in quotes")
    return frozenset(unicodedata.normalize("NFC", word.strip()) for word in words)
