"""What a site asks of robots: robots.txt by RFC 9309, robots meta tags and `X-Robots-Tag`."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

MAX_BYTES = 512 * 1024

_BOM = re.compile(rb"\xef(?:\xbb\xbf?)?")
_LINE = re.compile(rb"\s*(user[- _]?agent|[a-z-]+)(?:\s*:|\s)(.*)", re.I | re.S)
_FIELDS = {
    "useragent": "agent",
    "allow": "allow",
    "disallow": "disallow",
    "dissallow": "disallow",
    "disalow": "disallow",
    "crawldelay": "delay",
    "sitemap": "sitemap",
}
_TOKEN_END = re.compile(r"[/\s]")
_PATH = re.compile(r"[^:/?#]+://[^/?#]*/?([^#]*)")
_RESPELT = re.compile(r"%[0-9a-fA-F]{2}|[^\w.~:/?\[\]@!&()+,;=-]", re.ASCII)
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_DIRECTIVES_WITH_VALUES = ("max-", "unavailable_after")


def agent_token(agent: str) -> str:
    """The name that sites know a User-Agent by: up to the first `/` or space, in lower case."""
    return _TOKEN_END.split(agent.strip(), maxsplit=1)[0].lower()


class PathRule(NamedTuple):
    """An `Allow` or `Disallow`, of robots.txt or of our own options."""

    length: int
    allows: bool
    parts: tuple[str, ...]
    """The pattern, split at each `*`."""
    anchored: bool
    source: str
    """How it was written, for messages."""

    @classmethod
    def parse(cls, pattern: str, allows: bool, source: str) -> "PathRule":
        anchored = pattern.endswith("$")
        parts = tuple(map(spell_path, pattern.removesuffix("$").split("*")))
        return cls(len("*".join(parts)) + anchored, allows, parts, anchored, source)

    def matches(self, path: str) -> bool:
        """Whether the pattern fits a path, as `spell_path` spells it."""
        if not path.startswith(self.parts[0]):
            return False
        position = len(self.parts[0])
        if len(self.parts) == 1:
            return not self.anchored or position == len(path)
        # The earliest place for each part leaves the most room, so there is nothing to retry.
        for part in self.parts[1:]:
            position = path.find(part, position)
            if position < 0:
                return False
            position += len(part)
        return not self.anchored or path.endswith(self.parts[-1])


@dataclass(slots=True)
class _AgentGroup:
    agents: set[str] = field(default_factory=set)
    rules: list[PathRule] = field(default_factory=list)


class _AgentRules:
    """One agent's rules, found by how they start, so that a long file is not read for each URL."""

    def __init__(self, rules: Iterable[PathRule]) -> None:
        self._by_start: dict[str, list[PathRule]] = {}
        for rule in sorted(rules, key=precedence, reverse=True):
            self._by_start.setdefault(rule.parts[0], []).append(rule)
        self._lengths = sorted({len(start) for start in self._by_start})

    def __bool__(self) -> bool:
        return bool(self._lengths)

    def deciding(self, path: str) -> PathRule | None:
        best = None
        for length in self._lengths:
            if length > len(path):
                break
            for rule in self._by_start.get(path[:length], ()):
                if rule.matches(path):
                    best = rule if best is None else max(best, rule, key=precedence)
                    break
        return best


class Robots:
    """One origin's robots.txt. An `agent` is a whole User-Agent."""

    def __init__(self, body: bytes) -> None:
        self._groups: list[_AgentGroup] = []
        self._delays: dict[str, float] = {}
        self._rules: dict[str, _AgentRules] = {}
        sitemaps = []
        group, named, has_rules = _AgentGroup(), set[str](), True
        previous = None
        for number, name, value in _lines(body):
            if name == "agent" and value:
                if has_rules:
                    group, has_rules = _AgentGroup(), False
                    self._groups.append(group)
                # Crawl-delay ends no group, but belongs only to the names right above it.
                if previous != "agent":
                    named = set()
                named.add(agent_token(value))
                group.agents.add(agent_token(value))
            elif name in ("allow", "disallow"):
                has_rules = True
                if value:
                    line = f"line {number}: {name.capitalize()}: {_printable(value[:200])}"
                    group.rules.append(PathRule.parse(value, name == "allow", line))
            elif name == "delay" and (delay := _delay(value)) is not None:
                self._delays |= dict.fromkeys(named - self._delays.keys(), delay)
                named = set()
            elif name == "sitemap":
                sitemaps.append(_printable(value))
                continue
            previous = name
        self.sitemaps: tuple[str, ...] = tuple(dict.fromkeys(filter(None, sitemaps)))

    def ban(self, url: str, agent: str) -> str | None:
        """None if the URL is allowed, or the line that bans it: `line 3: Disallow: /private`."""
        rules = self._rules.get(agent)
        if rules is None:
            name = self._name(agent)
            ours = (rule for group in self._groups if name in group.agents for rule in group.rules)
            rules = self._rules[agent] = _AgentRules(ours)
        if not rules:
            return None
        match = _PATH.match(url)
        path = spell_path(f"/{match[1]}") if match else "/"
        rule = rules.deciding(path)
        return None if rule is None or rule.allows or path == "/robots.txt" else rule.source

    def crawl_delay(self, agent: str) -> float | None:
        """The seconds asked for between requests, if any."""
        return self._delays.get(self._name(agent))

    def _name(self, agent: str) -> str:
        token = agent_token(agent)
        return token if any(token in group.agents for group in self._groups) else "*"


def directives(content: str) -> set[str]:
    """Which of noindex, nofollow and noarchive a robots meta tag's content says."""
    # The `none` of `max-image-preview: none` is a value.
    words = re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower()))
    if "none" in words:
        words += ["noindex", "nofollow"]
    return {"noindex", "nofollow", "noarchive"}.intersection(words)


def header_directives(values: Iterable[str], agent: str) -> set[str]:
    """Which of noindex, nofollow and noarchive `X-Robots-Tag` headers say to this agent."""
    ours = []
    for value in values:
        applies = True
        for part in value.lower().split(","):
            name, colon, rest = part.partition(":")
            name = name.strip()
            if colon and " " not in name and not name.startswith(_DIRECTIVES_WITH_VALUES):
                applies, part = name in (agent_token(agent), "*", "robots"), rest
            if applies:
                ours.append(part)
    return directives(",".join(ours))


def _lines(body: bytes) -> Iterator[tuple[int, str, str]]:
    """The number, field and value of each line that we know."""
    if len(body) > MAX_BYTES:
        # Half a rule would cover more than its author meant.
        body = body[: max(body.rfind(end, 0, MAX_BYTES + 1) for end in (b"\n", b"\r")) + 1]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    elif bom := _BOM.match(body):
        body = body[bom.end() :]
    for number, line in enumerate(body.splitlines(), 1):
        if match := _LINE.match(line.partition(b"#")[0]):
            name = _FIELDS.get(match[1].translate(None, b"- _").lower().decode())
            if name:
                yield number, name, match[2].strip().decode(errors="surrogateescape")


def precedence(rule: PathRule) -> tuple[int, bool]:
    return rule.length, rule.allows


def spell_path(path: str) -> str:
    """The one spelling in which patterns and paths are compared."""
    return _RESPELT.sub(_respell, path)


def _respell(match: re.Match[str]) -> str:
    if len(match[0]) == 1:
        return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


def _printable(value: str) -> str:
    if value.isprintable():
        return value
    return "".join(each if each.isprintable() else spell_path(each) for each in value)


def _delay(value: str) -> float | None:
    try:
        delay = float(value)
    except ValueError:
        return None
    return abs(delay) if math.isfinite(delay) and delay >= 0 else None


@lru_cache(maxsize=512)
def parse_robots(body: bytes) -> Robots:
    """The gateway and the gate that admits URLs ask about the same files, and share the result."""
    return Robots(body)
