"""CSV, with commas or whatever else separates its cells: a line for each row."""

import csv
import io
import re

from crawler.extract.detect.encoding import decode
from crawler.extract.documents.text_builder import File, TextBuilder

_DELIMITERS = "\t;|,"
"""The comma comes last, to lose a tie: it also stands in numbers and in prose."""
_SAMPLE_CHARACTERS = 8192
_QUOTED = re.compile(r'"[^"]*"')
_EXCELS_HINT = re.compile(r'"?sep=(.)"?[\r\n]+')


def read(file: File, builder: TextBuilder) -> None:
    text = decode(file.body, file.charset).text
    if hint := _EXCELS_HINT.match(text):
        text = text[hint.end() :]
    lines = _QUOTED.sub("", text[:_SAMPLE_CHARACTERS]).splitlines()
    # csv.Sniffer gives up on a title above the header, and on rows of unequal length.
    delimiter = max(_DELIMITERS, key=lambda each: sum(each in line for line in lines))
    # A cell may hold a whole report, or all that follows a quote that is never closed.
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for row in csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
    ):
        builder.add_row(row)
