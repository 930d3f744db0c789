"""What a Gopher crawl found."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from crawler.reports.safe_output import printable


@dataclass
class Report:
    """What a server holds. The four lists have selectors, failed ones too; the root is `""`."""

    menus: list[str] = field(default_factory=list)
    text_files: list[str] = field(default_factory=list)
    binary_files: list[str] = field(default_factory=list)
    image_files: list[str] = field(default_factory=list)
    smallest_text: str | None = None
    """The contents of the smallest text file. None if no text came whole."""
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For `text`, `binary` and `image`: the smallest and largest that came whole, in bytes."""
    errors: dict[str, str] = field(default_factory=dict)
    """The cause of each failure, by selector."""
    malformed: list[str] = field(default_factory=list)
    external_servers: dict[str, bool] = field(default_factory=dict)
    """Whether each other `host:port` accepts a connection."""

    def selectors_of(self, kind: str) -> list[str]:
        return {
            "menu": self.menus,
            "text": self.text_files,
            "binary": self.binary_files,
            "image": self.image_files,
        }[kind]

    def __str__(self) -> str:
        return printable("\n".join(self._lines()))

    def _lines(self) -> Iterator[str]:
        yield from _section("menus", [_shown(selector) for selector in self.menus])
        for kind in ("text", "binary", "image"):
            yield from _section(f"{kind} files", [*map(_shown, self.selectors_of(kind))])
        for kind, (smallest, largest) in self.sizes.items():
            yield f"{kind} sizes: {smallest:,} to {largest:,} bytes"
        if self.smallest_text is not None:
            yield "smallest text:"
            yield from (f"  {line}" for line in self.smallest_text.splitlines())
        errors = [f"{_shown(selector)}: {cause}" for selector, cause in self.errors.items()]
        yield from _section("errors", errors)
        yield from _section("malformed lines", self.malformed)
        servers = self.external_servers.items()
        states = [f"{name}: {'up' if is_up else 'not reached'}" for name, is_up in servers]
        yield from _section("external servers", states)


def _shown(selector: str) -> str:
    return selector or "(root)"


def _section(title: str, lines: Collection[str]) -> Iterator[str]:
    yield f"{title}: {len(lines):,}"
    yield from (f"  {line}" for line in lines)
