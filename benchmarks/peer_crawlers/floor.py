"""The least that reading pages can cost: `python floor.py FOLDER`

It parses each HTML file with lxml, and takes its text and links. It fetches and stores nothing.
"""

import sys
from pathlib import Path

from lxml import etree

for file in Path(sys.argv[1]).rglob("*.html"):
    root = etree.HTML(file.read_bytes())
    etree.tostring(root, method="text", encoding=str)
    root.xpath("//a/@href", smart_strings=False)
