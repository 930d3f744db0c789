"""Lines out of the paragraphs and tables of a stream of XML."""

from crawler.extract.documents.text_builder import TextBuilder

_MAX_ROW = 2000
"""A longer row belongs to a table that lays out a page, so its paragraphs stay lines."""


class Lines:
    """Makes a line of each paragraph, or of each row within a table."""

    def __init__(self, builder: TextBuilder) -> None:
        self._level = 0
        """The present paragraph's level if it is a heading, and otherwise 0."""
        self._builder = builder
        self._pieces: list[str] = []
        self._open_rows = 0

    def write(self, text: str) -> None:
        self._pieces.append(text.replace("\n", " "))

    def break_line(self) -> None:
        self._pieces.append("\n")

    def break_paragraph(self) -> None:
        if self._open_rows and not self._level:
            self.break_line()
        else:
            self._flush()

    def start_heading(self, level: int) -> None:
        self._flush()
        self._level = level

    def start_row(self) -> None:
        self._flush()
        self._open_rows += 1

    def end_row(self) -> None:
        self._flush()
        self._open_rows -= 1

    def close(self) -> None:
        """Keep the last words, even if a fault cut them off."""
        self._flush()

    def _flush(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        if self._level:
            self._builder.add_heading(text, self._level)
        elif self._open_rows and len(text) <= _MAX_ROW:
            self._builder.add_row([text])
        elif text:
            self._builder.add(text)
        self._level = 0
