"""Shapes of sites and bases whose cost could grow faster than their size.

    python -m benchmarks.shapes [--scale FACTOR] [SHAPE...]

Each is measured at its usual size and at ten times that, on a scratch MariaDB and with no index.
It exits with 1 if the statements or the rows of a step grow more than twelvefold.
"""

import argparse
import contextlib
import sys
from typing import NamedTuple

from benchmarks.measure import ScratchBase
from benchmarks.sites import text
from crawler import Crawler
from tests.support.mariadb import MariaDB
from tests.support.servers import Reply, Site, page, redirect

MOST_GROWTH = 12
ALL = ("-robot_delay", 0, "-depth", -1)
REFRESH = ("-update", "-noheuristics")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    statements: int
    rows_read: int


class Trial:
    """One shape at one size: a base, its sites, and the cost of each step."""

    def __init__(self, base, stack):
        self.base, self._stack, self._servers, self.costs = base, stack, 0, {}

    def serve(self, pages):
        self._servers += 1
        site = Site(pages, "127.0.{}.{}".format(*divmod(512 + self._servers, 256)))
        self._stack.callback(site.stop)
        return site

    def notify(self):
        inbox = self.serve({"/": Reply("{}")})
        self.base.config.write_text(f'[[notify]]\nurl = "json://{inbox.host}:{inbox.port}/"\n')

    def step(self, name, *words):
        statements, rows = self.base.statements(), self.base.rows_read()
        cost = self.base.run(*words, codes=(0, 3))
        statements, rows = self.base.statements() - statements, self.base.rows_read() - rows
        self.costs[name] = Cost(cost.seconds, cost.cpu_seconds, statements, rows)


def article(n, *links, edition=0, head=""):
    return page(text(n, edition), *links, title=f"Article {n}", head=head)


def articles(size, folder="/", **how):
    return {f"{folder}p{n}": article(n, **how) for n in range(size)}


def with_hub(pages):
    return {"/": page("home", *pages), **pages}


def sitemap(urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return Reply(f"<{root}>{entries}</{root}>", type="text/xml")


def limited(depth):
    return "-robot_delay", 0, "-depth", depth


def chain(trial, size):
    """Each page leads only to the next, under a -depth limit."""
    site = trial.serve({f"/p{n}": article(n, f"/p{n + 1}") for n in range(size)})
    trial.step("first crawl", *limited(size), site.url("/p0"))
    trial.step("refresh", *REFRESH)


def dead_links(trial, size):
    """The last place of -depth goes to one dead link after another."""
    site = trial.serve({"/": page("home", *(f"/dead{n}" for n in range(size)))})
    trial.step("first crawl", *limited(2), site.url())


def redirects(trial, size):
    """Every link is redirected, under a -depth limit."""
    site = trial.serve(with_hub({f"/old{n}": redirect(f"/p{n}", 301) for n in range(size)}))
    site.pages |= articles(size)
    trial.step("first crawl", *limited(2 * size), site.url())


def copies(trial, size):
    """All pages have one text."""
    site = trial.serve(with_hub({f"/p{n}": page("same") for n in range(size)}))
    trial.step("first crawl", *ALL, site.url())
    site["/p7"] = page("different")
    trial.step("one changes", "-refresh", site.url("/p7"))
    site.pages |= {f"/p{n}": page("alike") for n in range(size)}
    trial.step("all change", *REFRESH)


def canonicals(trial, size):
    """A broken template names the home page as every page's canonical."""
    head = '<link rel="canonical" href="/">'
    site = trial.serve(with_hub(articles(size, head=head)))
    trial.step("first crawl", *ALL, site.url())
    site.pages |= articles(size, head=head, edition=1)
    trial.step("all change", *REFRESH)


def outages(trial, size):
    """All pages show a notice, return, and vanish. An address is told each time."""
    site = trial.serve(with_hub(articles(size)))
    trial.notify()
    trial.step("first crawl", *ALL, site.url())
    site.pages |= dict.fromkeys(articles(size), page("We are down for maintenance", title="Sorry"))
    trial.step("a notice", *REFRESH)
    site.pages |= articles(size, edition=1)
    trial.step("all return, edited", *REFRESH)
    site.pages = {"/": site.pages["/"]}
    trial.step("all vanish", *REFRESH)
    trial.step("-status", "-status")
    trial.step("-approve", "-approve")


def renames(trial, size):
    """All pages move to another folder."""
    site = trial.serve(with_hub(articles(size)))
    trial.base.run(*ALL, site.url())
    site.pages = with_hub(articles(size, "/new/"))
    site.pages |= {f"/p{n}": redirect(f"/new/p{n}", 301) for n in range(size)}
    trial.step("refresh", *REFRESH)


def sitemaps(trial, size):
    """An index of sitemaps, each of which lists five pages."""
    site = trial.serve({"/": page("home"), **articles(5 * size)})
    parts = {
        f"/sitemap{n}.xml": sitemap(site.url(f"/p{5 * n + k}") for k in range(5))
        for n in range(size)
    }
    site.pages |= parts
    site["/sitemap.xml"] = sitemap(map(site.url, parts), "sitemapindex", "sitemap")
    trial.step("first crawl", *limited(10 * size), site.url())
    trial.step("refresh", *REFRESH)
    trial.step("-status", "-status")


def single_pages(trial, size):
    """Home pages of -depth 0 on one server."""
    site = trial.serve(articles(size))
    trial.notify()
    trial.step("first crawl", "-robot_delay", 0, *map(site.url, site.pages))
    trial.step("nothing due", "-update")
    site.pages = articles(size // 2, edition=1)
    trial.step("half change, half vanish", *REFRESH)
    trial.step("-status", "-status")


def _small_site(site, folder):
    """Four pages, and a feed that names one of them."""
    own = {f"{folder}p{n}": page(f"{folder} word{n}") for n in range(3)}
    head = '<link rel="alternate" type="application/rss+xml" href="feed.xml">'
    item = f"<item><link>{site.url(f'{folder}p0')}</link></item>"
    site.pages |= own | {
        folder: page(f"home of {folder}", *own, head=head),
        f"{folder}feed.xml": Reply(f"<rss><channel>{item}</channel></rss>", type="text/xml"),
    }
    return site.url(folder)


def _many_sites(trial, homes):
    trial.step("first crawl", *ALL, *homes)
    trial.step("nothing due", "-update")
    trial.step("refresh", *REFRESH)
    trial.step("-status", "-status")


def servers(trial, size):
    """Small sites, each on a server of its own."""
    _many_sites(trial, [_small_site(trial.serve({}), "/") for _ in range(size)])


def sections(trial, size):
    """Small sites in the folders of one server, whose one sitemap lists the pages of them all."""
    site = trial.serve({})
    homes = [_small_site(site, f"/s{n}/") for n in range(size)]
    site["/sitemap.xml"] = sitemap([site.url(path) for path in site.pages if "feed" not in path])
    _many_sites(trial, homes)


def nights(trial, size):
    """A run each night finds five of 20 pages edited. Ten times the usual size is a year."""
    site, base = trial.serve(with_hub(articles(20))), trial.base
    trial.notify()
    base.run(*ALL, "-keep_versions", site.url())
    with Crawler(dir=base.dir, config=base.config, **base.settings) as crawler:
        for night in range(1, size):
            site.pages |= articles(5, edition=night)
            crawler.update(noheuristics=True)
    site.pages |= articles(5, edition=size)
    trial.step("the last night", *REFRESH)
    trial.step("-status", "-status")
    trial.step("-diff", "-diff", site.url("/p0"))
    trial.step("-prune", "-prune")


USUAL_SIZES = {
    chain: 200,
    dead_links: 100,
    redirects: 200,
    copies: 500,
    canonicals: 500,
    outages: 500,
    renames: 200,
    sitemaps: 100,
    single_pages: 500,
    servers: 30,
    sections: 30,
    nights: 37,
}


def costs(server, shape, size):
    with ScratchBase(server, "none") as base, contextlib.ExitStack() as stack:
        trial = Trial(base, stack)
        shape(trial, size)
    return trial.costs


def _cell(usual, large):
    digits = 1 if isinstance(usual, float) else 0
    return f"{usual:,.{digits}f} → {large:,.{digits}f} (×{large / usual:.1f})"


def main():
    shapes = {shape.__name__.replace("_", "-"): shape for shape in USUAL_SIZES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(shapes)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - shapes.keys():
        parser.error(f"there is no shape {min(unknown)}")
    print("| Shape | Usual size | Step | Seconds | CPU seconds | Statements | Rows read |")
    print("|---|---|---|---|---|---|---|")
    growth = []
    with MariaDB() as server:
        for name in arguments.shapes or shapes:
            size = max(1, round(USUAL_SIZES[shapes[name]] * arguments.scale))
            small, big = (costs(server, shapes[name], n) for n in (size, 10 * size))
            for step in small:
                usual, large = small[step], big[step]
                cells = " | ".join(map(_cell, usual, large))
                print(f"| {name} | {size:,} | {step} | {cells} |", flush=True)
                growth += [large.statements / usual.statements, large.rows_read / usual.rows_read]
    return 1 if max(growth) > MOST_GROWTH else 0


if __name__ == "__main__":
    sys.exit(main())
