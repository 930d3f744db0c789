"""Scans are counted, and `-ocr` reads them from the cache, once."""

import shutil

from tests.support.documents import pdf, scan
from tests.support.servers import Reply, page

WAIT = "Please wait... If this message is not eventually replaced by the proper contents"


def test_scans_and_placeholders(crawler, serve, tmp_path):
    calls, tesseract = tmp_path / "calls", tmp_path / "tesseract"
    tesseract.write_text(f'#!/bin/sh\necho $1 >>{calls}\nexec {shutil.which("tesseract")} "$@"\n')
    tesseract.chmod(0o755)
    files = {
        "/a.pdf": scan("Minutes of the harbour board", stamp="Received"),
        "/b.pdf": scan("Fees of the cemetery", stamp="Received"),
        "/1/permit.pdf": pdf(WAIT),
        "/2/permit.pdf": pdf(WAIT + "."),
    }
    site = serve({path: Reply(body, type="application/pdf") for path, body in files.items()})
    site["/"] = page("home", *files)
    crawler.crawl(site.url())
    assert crawler.search("permit") == site.urls("/1/permit.pdf", "/2/permit.pdf")
    assert b"2 pages without text in 2 PDFs" in crawler.run("-status").stdout
    before = crawler.row(site.url("/b.pdf"))
    assert (before["reason"], before["page_count"], before["pages_without_text"]) == (None, 1, 1)

    site.visits()
    crawler.shell.env["PATH"] = f"{tmp_path}:{crawler.shell.env['PATH']}"
    refused = crawler.run("-set", "-ocr", "elvish", site.url(), code=2)
    assert "no language 'elvish'" in refused.stderr
    crawler.run("-set", "-ocr", "eng", site.url())
    crawler.run("-set", "-content", "all", site.url())
    crawler.update()
    assert crawler.search("harbour") == site.urls("/a.pdf") and site.asked() == []
    assert calls.read_text().count("stdin") == 2
    assert crawler.row(site.url("/b.pdf"))["changed_at"] == before["changed_at"]
    assert crawler.sql("SELECT url FROM changes WHERE kind = 'changed'") == []
    assert b"without text" not in crawler.run("-status").stdout
