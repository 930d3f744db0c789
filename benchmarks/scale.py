"""How cost grows: with servers, with the size of the base, and with the size of a site."""

import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import timedelta
from itertools import pairwise, product

from benchmarks.measure import ScratchBase, median
from benchmarks.sites import WORDS, Generated, text
from crawler import Crawler
from tests.support.releases import RELEASES, unpack
from webbase import urls
from webbase.base import Base
from webbase.compression import pack
from webbase.db.base_location import locate
from webbase.db.transaction import chunks
from webbase.pages import members, pages, texts
from webbase.pages.links import UrlIds
from webbase.pages.links import replace as replace_links
from webbase.records import HAS_TEXT, Member, Page, Text
from webbase.registry import starts

ALL = ["-robot_delay", 0, "-depth", -1]
OFFLINE = {"ECILA_NO_CRAWL": "1"}


def politeness(server, servers=200, size=41):
    with Generated(size, servers, latency=0.05) as site, ScratchBase(server, "tantivy") as base:
        cost = base.run("-robot_delay", 1, "-depth", -1, *site.urls)
        arrivals = site.arrivals()
    requests = cost.json["requests"]
    return {
        "pages": requests,
        "pages a second, whole command": round(requests / cost.seconds, 1),
        "pages a second, first request to last": round(
            requests / (max(map(max, arrivals)) - min(map(min, arrivals))), 1
        ),
        "shortest gap": round(min(b - a for own in arrivals for a, b in pairwise(own)), 4),
    }


def fill(base, home, numbers, with_texts=False):
    """Add pages as a crawl would have left them, none of them due, with two links each."""
    opened, ids = Base(locate(directory=base.dir, **base.settings)), UrlIds()
    start = opened.db.read(starts.find, [home])[home]

    def add(tx, batch):
        known = ids.assign(tx, [f"{home}{n}" for n in batch])
        done = {"status": "loaded", "is_document": True, "marks": HAS_TEXT, "scheduled": True}
        done |= {"version": 1, "indexed_version": 1, "checked_at": tx.now, "visited_at": tx.now}
        rows = [
            Page(key, start.server_id, tx.now, text_key=urls.digest(url), **done)._replace(
                due_at=tx.now + timedelta(days=1 + key % 30), revision=tx.next_revision()
            )
            for url, key in known.items()
        ]
        pages.save(tx, rows)
        members.save(tx, [Member(start.id, key, 2, 0, start.url_id) for key in known.values()])
        both = ((start.url_id, key, 0) for key in known.values())
        replace_links(
            tx, [], [link for a, b, kind in both for link in ((a, b, kind), (b, a, kind))]
        )
        if with_texts:
            versions = (
                Text(key, 1, tx.now, f"Page {n}", "text/html", pack(text(n).encode()))
                for n, key in zip(batch, known.values(), strict=True)
            )
            texts.add(tx, versions)

    for batch in chunks(numbers, 5000):
        opened.db.write(add, batch)
    opened.close()
    base.sql("ANALYZE TABLE fetches, members, edges, urls")


def _due_again(base, count=1000):
    """Make the pages that were really crawled due."""
    past = "NOW() - INTERVAL 2 DAY"
    base.sql(
        f"UPDATE fetches SET due_at = {past} WHERE etag IS NOT NULL ORDER BY url_id LIMIT {count}"
    )


def _update(base, prepare=lambda: None, turns=3):
    costs, rows = [], []
    for _ in range(turns):
        prepare()
        before = base.rows_read()
        costs.append(base.run("-update"))
        rows.append(base.rows_read() - before)
    counts = {name: costs[-1].json[name] for name in ("not_modified", "changed")}
    return median(costs) | {"rows read": statistics.median(rows)} | counts


def big_base(server, sizes=(1000, 10_000, 1_000_000)):
    """The filler is in no index, which the other parts measure."""
    results, size = {}, 1000
    with Generated(size) as site, ScratchBase(server, "none") as base:
        base.run(*ALL, *site.urls)

        def edit():
            site.edition.value += 1
            _due_again(base)

        for target in sizes:
            fill(base, site.urls[0], range(size, target))
            size = target
            results[size] = {
                "nothing due": _update(base),
                "1,000 answer 304": _update(base, lambda: _due_again(base)),
                "1,000 change their text": _update(base, edit),
            }
    return results


def big_site(server, sizes=(20_000, 200_000)):
    results = {}
    for size in sizes:
        with Generated(size) as site, ScratchBase(server, "tantivy") as base:
            costs = {"first crawl": base.run(*ALL, "-max_removal", 100, *site.urls)}
            assert costs["first crawl"].json["added"] == size
            costs["-rehook"] = base.run("-rehook")
            costs["-rebuild"] = base.run("-rebuild", env=OFFLINE)
            site.cut.value = 1
            base.sql("UPDATE fetches SET due_at = first_seen_at ORDER BY url_id LIMIT 1")
            costs["orphan removal"] = base.run("-update")
            results[size] = {name: median([cost]) for name, cost in costs.items()}
            results[size]["orphan removal"]["removed"] = costs["orphan removal"].json["removed"]
    return results


def rebuild(server, size=20_000, turns=3):
    """An offline `-rebuild`, in turns with the last release. Each has crawled its own base."""
    last = RELEASES[-1]
    with Generated(size) as site, tempfile.TemporaryDirectory() as source, ExitStack() as stack:
        unpack(last, source)
        bases = {
            name: stack.enter_context(ScratchBase(server, "tantivy", folder))
            for name, folder in ((last.version, source), ("today", None))
        }
        for base in bases.values():
            assert base.run(*ALL, *site.urls).json["added"] == size
        costs = defaultdict(list)
        for engine, _, name in product(("tantivy", "whoosh"), range(turns), bases):
            cost = bases[name].run("-rebuild", "-index", engine, env=OFFLINE)
            costs[f"{name}, {engine}"].append(cost)
    return {name: median(own) for name, own in costs.items()}


def _query_p95(base):
    dice, times = random.Random(1), []
    with Crawler(dir=base.dir, **base.settings) as crawler:
        for _ in range(100):
            ranks = (int(len(WORDS) ** dice.random()) - 1 for _ in range(dice.randint(1, 2)))
            began = time.perf_counter()
            crawler.search(" ".join(WORDS[rank] for rank in ranks))
            times.append(time.perf_counter() - began)
    return round(statistics.quantiles(times, n=20)[-1], 3)


def big_whoosh(server, seconds=900, most=1_000_000):
    """Index for that long, then measure the index that has come of it."""
    with Generated(1000) as site, ScratchBase(server, "whoosh") as base:
        base.run(*ALL, *site.urls)
        size, spent, peak, p95 = 1000, 0.0, 0.0, {}
        while spent < seconds and size < most:
            step = 24_000 if size == 1000 else 25_000
            fill(base, site.urls[0], range(size, size + step), with_texts=True)
            cost = base.run("-update")
            size, spent, peak = size + step, spent + cost.seconds, max(peak, cost.megabytes)
            if size >= 2 * max(p95, default=0):
                p95[size] = _query_p95(base)
        p95[size] = _query_p95(base)
        site.edition.value += 1
        _due_again(base)
        update = base.run("-update")
    return {
        "pages": size,
        "build": {"seconds": round(spent), "megabytes": round(peak)},
        "query p95, seconds": p95,
        "update of 1,000 pages": median([update]),
    }
