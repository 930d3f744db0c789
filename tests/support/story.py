"""One base lives through a crawl, deletions and a takedown, on sites that combine features.

Browsers and clusters are slow to start, so all the sites share each run, and the tests read what
the base held after it.
"""

from dataclasses import dataclass

from tests.support.apps import SHELL, app, data
from tests.support.browser import Web
from tests.support.gate import Gate
from tests.support.servers import Reply, Site, hub, page
from webbase.compression import unpack

DELETED = ("/deleted", "/old/deleted")
LASTING = ("/edited", "/kept", "/secret")


def not_found_page(request):
    return page(f"Sorry, we have nothing at {request.path}", title="Not found")


class FeatureSite:
    """A site with the features that its name lists, such as "login soft404".

    With `paths` or `routes`, scripts build its pages, at /kept or at /#/kept. A site of routes
    serves plain pages as well, so it has two kinds of not-found page.
    """

    def __init__(self, name, host):
        features = name.split()
        self.site, self._pages = Site({}, host), {}
        self._mark = host.replace(".", "x")
        self.secret = f"witness{self._mark}"
        self.is_rendered = "paths" in features or "routes" in features
        self._prefixes = ["/#", ""] if "routes" in features else [""]
        self._built_prefix = self._prefixes[0] if self.is_rendered else None
        self._missing = not_found_page if "soft404" in features else Reply("", 404)
        if "paths" in features:
            self._missing = SHELL
        self.gate = Gate(self.site, 0) if "login" in features else None
        if self.gate:
            self.gate.pages, self.gate.missing = self._pages, self._missing
        else:
            self.site.pages, self.site.fallback = self._pages, self._missing

        links = self._addresses(*LASTING, *DELETED, "/dead")
        if self.is_rendered:
            self._pages |= {"/": SHELL, "/app.js": app()["/app.js"]}
            self._pages["/data/"] = data(f"home {self._mark}", *links)
        else:
            self._pages["/"] = page(f"home {self._mark}", *links)
        for path in (*LASTING, *DELETED):
            self._write(path, self.secret if path == "/secret" else path)

    def urls(self, *paths):
        """The URLs of these pages, as routes too where the site has routes."""
        return self.site.urls(*self._addresses(*paths))

    def edit_and_delete(self):
        self._write("/edited", "revised")
        for path in DELETED:
            self._pages.pop(path, None)
            self._pages.pop(f"/data{path}", None)

    def _addresses(self, *paths):
        return [prefix + path for path in paths for prefix in self._prefixes]

    def _write(self, path, words):
        if self.is_rendered:
            self._pages[f"/data{path}"] = data(f"built {words} {self._mark}")
        if self._built_prefix != "":
            self._pages[path] = page(f"served {words} {self._mark}")


@dataclass
class Snapshot:
    """What a base holds after a command, and what the sites were asked during it."""

    indexed: set
    rows: dict
    changes: list
    reads: set
    stored: bytes
    asked: set


class Story:
    """`crawled`, `refreshed`, `taken_down` and `afterwards` are the snapshots, in their order."""

    def __init__(self, names):
        self.sites = {name: FeatureSite(name, f"127.0.0.{n}") for n, name in enumerate(names, 2)}
        self.broken = Site(hub(12), "127.0.0.1")
        """It comes to answer with its not-found page everywhere but at home."""
        self.broken.fallback = not_found_page
        self._servers = [self.broken, *(each.site for each in self.sites.values())]

    def live_through(self, crawler, *run_options):
        sites = self.sites.values()
        # Workers do not read this file, so they know only what their client sends them.
        config = crawler.shell.cwd / "config.toml"
        config.write_text("".join(each.gate.config() for each in sites if each.gate))
        options = ("-config", config, *run_options)
        with crawler.library() as library:
            library.add(self.broken.url(), robot_delay=0, depth=-1)
            for each in sites:
                render = "auto" if each.is_rendered else "never"
                library.add(each.site.url(), robot_delay=0, depth=-1, render=render)

        crawler.update(*options)
        self.crawled = self._snapshot(crawler)
        found = Web(crawler, "-search_only").get("/api/search", q="leaf", limit=100).json()
        self.public = {hit["url"] for hit in found["hits"]}

        self.broken.pages = {"/": self.broken.pages["/"]}
        for each in sites:
            each.edit_and_delete()
        crawler.refresh(*options, code=3)
        self.refreshed = self._snapshot(crawler)

        crawler.run("-takedown", *(url for each in sites for url in each.urls("/secret")))
        self.taken_down = self._snapshot(crawler)

        self.broken.pages = hub(12)
        crawler.refresh(*options)
        self.afterwards = self._snapshot(crawler)

    def close(self):
        for server in self._servers:
            server.stop()

    def _snapshot(self, crawler):
        files = (path for path in crawler.dir.rglob("*") if path.is_file())
        bodies = (unpack(f.read_bytes()) if f.suffix == ".zst" else f.read_bytes() for f in files)
        return Snapshot(
            indexed=crawler.indexed(),
            rows={row["url"]: row for row in crawler.sql("SELECT * FROM pages")},
            changes=[(row["kind"], row["url"]) for row in crawler.sql("SELECT * FROM changes")],
            reads={row["url"] for row in crawler.sql("SELECT url FROM page_reads")},
            stored=b"".join(bodies),
            asked={server.url(path) for server in self._servers for path in server.asked()},
        )
