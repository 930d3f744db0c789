"""Score webbase against public test suites: python -m benchmarks.conformance DATA_DIR

docs/reading.md names the suites and the files expected in DATA_DIR. The exit status is 1 if a
case is missed for which no reason is known.
"""

import argparse
import json
import sys
from base64 import b64decode
from datetime import UTC, datetime
from pathlib import Path

from crawler.extract.detect.encoding import declared_in_html, decode
from crawler.extract.site.robots import Robots
from crawler.extract.site.sitemap import parse_sitemap
from webbase import urls

ESCAPES = "RFC 9309 compares paths after normalising percent-encoding"
KNOWN_MISSES = {
    "correctness/non-ascii-paths-3": ESCAPES,
    "correctness/non-ascii-paths-5": ESCAPES,
    "correctness/non-ascii-paths-6": ESCAPES,
    "correctness/index-page-1": "only Google takes Allow: /dir/index.html to allow /dir/",
    "correctness/user-agent-name-2": "our name ends at the first space of the User-Agent",
}


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def url_cases(data):
    for case in json.loads((data / "urls.json").read_text("utf-8")):
        found = urls.resolve(case["input"], case["base"])
        yield f"{case['input']!a} against {case['base']}", found, case.get("href")


def encoding_cases(data):
    for case in lines(data / "encodings.jsonl"):
        found = decode(b64decode(case["data_base64"]), None, declared_in_html).encoding
        yield case["id"], found, case["encoding"]


def robots_cases(data, kind):
    for case in lines(data / "robots.jsonl"):
        if case["type"] == kind:
            ban = Robots(b64decode(case["robots_base64"])).ban(case["url"], case["user_agent"])
            yield case["id"], ban is None, case["allowed"]


def moment(text):
    if text is None:
        return None
    parsed = datetime.fromisoformat(text)
    return parsed.astimezone(UTC).replace(tzinfo=None) if parsed.tzinfo else parsed


def sitemap_cases(data):
    folder = data / "sitemaps"
    for name, case in json.loads((folder / "expected.json").read_text("utf-8")).items():
        sitemap = parse_sitemap(f"http://example.org/{name}", (folder / name).read_bytes())
        found = [[(e.url, e.lastmod) for e in part] for part in (sitemap.pages, sitemap.sitemaps)]
        entries = [(urls.normalize(u["loc"]), moment(u["lastmod"])) for u in case["urls"]]
        yield name, found, [[], entries] if case["kind"] == "sitemapindex" else [entries, []]


def main():
    parser = argparse.ArgumentParser(description="Score webbase against public test suites.")
    parser.add_argument("data", metavar="DATA_DIR", type=Path)
    data = parser.parse_args().data
    suites = {
        "URLs": url_cases(data),
        "encodings": encoding_cases(data),
        "robots.txt, standard": robots_cases(data, "STANDARD"),
        "robots.txt, Google's own": robots_cases(data, "GOOGLE_SPECIFIC"),
        "sitemaps": sitemap_cases(data),
    }
    unexplained = 0
    for suite, cases in suites.items():
        results = list(cases)
        misses = [(name, found, wanted) for name, found, wanted in results if found != wanted]
        print(f"{suite}: {len(results) - len(misses)} of {len(results)}")
        for name, found, wanted in misses:
            print(f"  {name}: {KNOWN_MISSES.get(name, f'found {found!a}, expected {wanted!a}')}")
            unexplained += name not in KNOWN_MISSES
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
