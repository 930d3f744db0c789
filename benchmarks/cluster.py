"""One Dask worker against three on latency-bound work, or with -sizes what a URL costs.

python -m benchmarks.cluster
python -m benchmarks.cluster -sizes FOLDER...
"""

import argparse
import mimetypes
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import quote

from tests.support.cluster import Cluster, new_base, web_of
from tests.support.harness import Shell
from tests.support.mariadb import MariaDB, connect
from tests.support.opensearch import OpenSearchServer
from tests.support.servers import Reply, Site, page

SERVERS, PAGES, LATENCY, CONNECTIONS = 120, 4, 0.8, 4


def speed(shell, mariadb):
    print(
        f"{SERVERS} servers of {PAGES} pages that take {LATENCY} s each;"
        f" one connection to a server, and {CONNECTIONS} for a worker"
    )
    cluster, seconds = Cluster(shell, 1), {}
    with web_of(SERVERS, PAGES - 1, LATENCY) as web:
        for size in (1, 3):
            cluster.grow(size - len(cluster.workers))
            crawler = new_base(shell, mariadb)
            web.register(crawler, "-robot_delay", 0, "-connections", 1)
            web.forget()
            how = ("-cluster", cluster.address, "-max_connections", CONNECTIONS)
            seconds[size] = crawler.update(*how, seconds=300)["seconds"]
            assert crawler.indexed() == web.urls and web.repeats() == 0
            print(f"workers: {size}   {len(web.urls)} pages in {seconds[size]:.1f} s", flush=True)
    print(f"three are {seconds[1] / seconds[3]:.2f} times as fast as one")


def site_of(folder, host):
    """The folder's HTML files, with a home page that links to them all."""
    pages = {
        quote(f"/{path.relative_to(folder)}"): Reply(path.read_bytes(), type="text/html")
        for path in sorted(folder.rglob("*"))
        if mimetypes.guess_type(path) == ("text/html", None)
    }
    return Site({"/": page("home", *pages), **pages}, host)


def sizes(shell, mariadb, folders):
    sites = [site_of(folder, f"127.0.0.{n + 1}") for n, folder in enumerate(folders)]
    crawler = new_base(shell, mariadb, "-index", "tantivy")
    crawler.run("-set", "-depth", -1, "-robot_delay", 0, *(site.url() for site in sites))

    def statements():
        with closing(connect(mariadb.socket)) as connection, connection.cursor() as cursor:
            cursor.execute("SHOW GLOBAL STATUS WHERE variable_name IN ('Questions', 'Com_commit')")
            return {name: int(value) for name, value in cursor.fetchall()}

    for name, options in (("first crawl", ()), ("refresh, all 304", ("-noheuristics",))):
        before = statements()
        requests = crawler.update("-cluster", "local:3", *options, seconds=600)["requests"]
        each = {key: (value - before[key]) / requests for key, value in statements().items()}
        print(
            f"{name}: {requests:,} requests, each with {each['Questions']:.2f} statements"
            f" and {each['Com_commit']:.3f} commits"
        )
    (row,) = crawler.sql("SELECT COUNT(*) AS urls, SUM(size) AS bytes FROM pages WHERE size > 0")
    (links,) = crawler.sql("SELECT COUNT(*) AS n FROM links")
    print(f"{row['urls']:,} pages, with {links['n'] / row['urls']:.1f} links each")

    def show(what, total):
        print(f"{what:<24}{int(total) / row['urls']:>10,.0f} bytes a page")

    def in_folder(name):
        return sum(p.stat().st_size for p in (crawler.dir / name).rglob("*") if p.is_file())

    show("bodies", row["bytes"])
    show("cache", in_folder("cache"))
    tables = (
        "SELECT table_name AS name, data_length + index_length AS bytes"
        " FROM information_schema.tables WHERE table_schema = DATABASE() AND engine IS NOT NULL"
    )
    crawler.sql(f"ANALYZE TABLE {', '.join(each['name'] for each in crawler.sql(tables))}")
    found = crawler.sql(f"{tables} ORDER BY bytes DESC")
    show("database", sum(each["bytes"] for each in found))
    for each in found[:4]:
        show(f"  {each['name']}", each["bytes"])
    show("Tantivy", in_folder("index"))
    with OpenSearchServer() as server:
        crawler.run("-rebuild", "-index", server.spec(), env={"ECILA_NO_CRAWL": "1"}, seconds=600)
        server.request("POST", "/pages/_flush")
        stats = server.request("GET", "/pages/_stats/store")
        show("OpenSearch, one copy", stats["_all"]["primaries"]["store"]["size_in_bytes"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-sizes", nargs="+", type=Path, metavar="FOLDER", help="of HTML files")
    folders = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as scratch, MariaDB() as mariadb, ExitStack() as stack:
        shell = Shell(Path(scratch))
        stack.callback(lambda: [(each.kill(), each.wait()) for each in shell.started])
        if folders:
            sizes(shell, mariadb, folders)
        else:
            speed(shell, mariadb)


if __name__ == "__main__":
    main()
