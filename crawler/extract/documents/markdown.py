"""Markdown, read as the HTML that it stands for."""

import re

from markdown_it import MarkdownIt

from crawler.extract.detect.encoding import decode
from crawler.extract.documents.text_builder import File, Properties, TextBuilder
from crawler.extract.read_by_type import extract

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w+:.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^(\w+):(.*)", re.MULTILINE)


def read(file: File, builder: TextBuilder) -> None:
    source = re.sub(r"\r\n?", "\n", decode(file.body, file.charset).text)
    if front := _FRONT_MATTER.match(source):
        fields = {name: value.strip(" \t\"'|>") for name, value in _FIELD.findall(front[1])}
        builder.properties = Properties(
            title=fields.get("title", ""),
            language=fields.get("lang", ""),
            description=fields.get("description", ""),
            created=fields.get("date", ""),
        )
        source = source[front.end() :]
    markup = MarkdownIt().enable(["table", "strikethrough"]).render(source)
    page = extract(file.url, markup.encode(errors="replace"), "text/html", "utf-8", content="all")
    builder.add_html(page)
