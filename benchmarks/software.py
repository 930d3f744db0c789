"""What a crawl with no options asks of real site software, and what it reports after an edit.

python -m benchmarks.software [SITE...]
"""

import os
import sys
import tempfile

from crawler import Crawler
from tests.support.software import RealSite

SITES = ("wordpress", "mediawiki", "mkdocs", "listing")


def measure(name, **options):
    with (
        RealSite(name) as site,
        tempfile.TemporaryDirectory() as data,
        Crawler(dir=data, config=os.devnull) as base,
    ):
        base.add(site.url(), depth=-1, robot_delay=0, sitemap_delay=0, **options)
        first = base.update()
        site.edit()
        second = base.update(noheuristics=True)
    return (
        f"{first.requests} requests, {first.added} indexed; after the edit {second.changed}"
        f" changed, {second.added} added, {second.removed} removed"
    )


def main():
    for name in sys.argv[1:] or SITES:
        print(f"{name}: {measure(name)}", flush=True)
        whole = measure(name, content="all", all_links=True)
        print(f"{name}, -content all -all_links: {whole}", flush=True)


if __name__ == "__main__":
    main()
