from warcio.archiveiterator import ArchiveIterator

from tests.support.servers import hub, page


def records(path):
    with path.open("rb") as file:
        return {
            record.rec_headers["WARC-Target-URI"]: (record.rec_type, record.content_stream().read())
            for record in ArchiveIterator(file)
            if record.rec_type != "warcinfo"
        }


def test_exports_hold_the_bodies_unchanged_and_no_page_that_was_taken_down(crawler, serve, shell):
    site, other = serve(hub(3) | {"/p2": page("word1")}), serve(hub(0))
    crawler.run("-no_hook", "-robot_delay", 0, "-depth", -1, site.url(), other.url())
    site.stop()
    root = shell.cwd / "tree" / site.host / str(site.port)
    assert crawler.json("-export", "tree") == {"pages": 5, "written": 5, "damaged_cache": 0}
    assert (root / "_index.html").read_text() == site.pages["/"]
    crawler.run("-takedown", site.url("/p0"))
    assert crawler.json("-export", "tree")["written"] == 0
    assert sorted(path.name for path in root.iterdir()) == ["_index.html", "p1", "p2"]

    (crawler.dir / crawler.row(site.url("/p2"))["cache_file"]).unlink()
    only = ["-where_start", f"url = '{site.url()}'"]
    assert site.url("/p2") in crawler.run("-warc", "site.warc.gz", *only, code=3).stderr
    assert records(shell.cwd / "site.warc.gz") == {
        site.url(path): ("resource", site.pages[path].encode()) for path in ("/", "/p1")
    }
    assert shell.run("warcio", "check", "-v", "site.warc.gz").stdout.count(b"digest pass") == 3
