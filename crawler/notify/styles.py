"""How the parts of a message are written for each kind of reader. Crawled text stays text."""

import re
from html import escape

from crawler.reports.differences import DiffLine
from crawler.reports.safe_output import printable

_NOTHING = "\u200b"
_MARKUP = re.compile(r"(?P<url>\bhttps?://[^\s\\*`|]+)|[\\*_~`|#]|^[->]")
_GONE = "background:#ffd7d5;color:#000"
_COME = "background:#c8f0d0;color:#000;text-decoration:none"  # Underlined, it looks like a link.


class Plain:
    """For programs, and for mail without HTML."""

    format = "text"

    def text(self, text: str) -> str:
        return printable(" ".join(text.splitlines()))

    def url(self, url: str) -> str:
        return printable(url)

    def heading(self, text: str) -> str:
        return text.upper()

    def page(self, url: str, title: str) -> str:
        return f"{self.text(title)}\n{self.url(url)}" if title else self.url(url)

    def line(self, line: DiffLine) -> str:
        return f"  {_sign(line)} {self.text(line.text)}"

    def paragraph(self, lines: list[str]) -> str:
        return "\n".join(lines) + "\n"


class Chat(Plain):
    """Chat services find mentions and disguised links even in what is sent as plain text."""

    def text(self, text: str) -> str:
        return re.sub(r"(?<!\w)@|<(?=\S)|\](?=[(\[:])", rf"\g<0>{_NOTHING}", super().text(text))

    def url(self, url: str) -> str:
        return re.sub(r"[@<>\[\]`*]", lambda found: f"%{ord(found[0]):02X}", super().url(url))


class MarkdownChat(Chat):
    """For the services that render Markdown although Apprise sends them plain text."""

    def text(self, text: str) -> str:
        return _MARKUP.sub(lambda found: found["url"] or f"\\{found[0]}", super().text(text))

    def line(self, line: DiffLine) -> str:
        # A line that began with a plus would become a list's bullet.
        return _NOTHING + super().line(line)


class CommonMark(MarkdownChat):
    """For the services that take only Markdown."""

    format = "markdown"

    def __init__(self, is_translated: bool) -> None:
        """`is_translated` says that Apprise turns it into a markup of the service's own."""
        self._is_translated = is_translated

    def url(self, url: str) -> str:
        # The translation would take an underscore at a word's edge for emphasis.
        needs_brackets = self._is_translated and re.search(r"\b_|_\b", url)
        return f"<{super().url(url)}>" if needs_brackets else super().url(url)


class Html(Plain):
    """For mail, where changed words can be marked."""

    format = "html"

    def text(self, text: str) -> str:
        return escape(printable(text))

    def url(self, url: str) -> str:
        return self.text(url)

    def heading(self, text: str) -> str:
        return f'<b style="font-size:120%">{text}</b>'

    def page(self, url: str, title: str) -> str:
        link = f'<a href="{self.url(url)}">{self.url(url)}</a>'
        # The title is no link, so that it cannot pass for the address of another site.
        return f"<b>{self.text(title)}</b><br>\n{link}" if title else link

    def line(self, line: DiffLine) -> str:
        tag, look = ("del", _GONE) if line.kind == "old" else ("ins", _COME)
        is_whole = not any(piece.is_marked for piece in line.pieces)
        written = [
            f'<{tag} style="{look}">{self.text(piece.text)}</{tag}>'
            if piece.is_marked or is_whole
            else self.text(piece.text)
            for piece in line.pieces
            if piece.text
        ]
        return f"{_sign(line)} {''.join(written)}"

    def paragraph(self, lines: list[str]) -> str:
        return "<p>" + "<br>\n".join(lines) + "</p>"


def _sign(line: DiffLine) -> str:
    return "−" if line.kind == "old" else "+"
