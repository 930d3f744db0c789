"""The documents that public bodies publish are found, under a telling title."""

import pytest

from tests.support.replies import docx, open_document, pdf, xlsx
from tests.support.servers import Reply, page

RTF = r"{\rtf1\ansi{\fonttbl{\f0\froman Garamond;}}\f0 probate r\'e9sum\'e9\par}"
CELL = "<table:table-row><table:table-cell><text:p>probate</text:p></table:table-cell>"
SHEET = f"<office:spreadsheet><table:table>{CELL}</table:table-row></table:table>"


@pytest.mark.parametrize(
    "markup",
    [
        '<object data="/plan.pdf" type="application/pdf"></object>',
    ],
)
def test_a_pdf_shown_inside_a_page(crawler, serve, markup):
    site = serve({"/": page(markup), "/plan.pdf": pdf("greenbelt")})
    site["/viewer.html?file=/plan.pdf"] = '<title>Viewer</title><script src="v.js"></script>'
    crawler.crawl(site.url())
    assert crawler.search("greenbelt") == site.urls("/plan.pdf")


def test_links_in_a_pdf_are_followed(crawler, serve):
    site = serve({"/": page("home", "agenda.pdf"), "/annex.pdf": pdf("drainage")})
    site["/agenda.pdf"] = pdf("see the annex", link=site.url("/annex.pdf"))
    crawler.crawl(site.url())
    assert crawler.search("drainage") == site.urls("/annex.pdf")


@pytest.mark.parametrize(
    ("lines", "query"),
    [
        (["the tenant owes compen-", "sation to the owner"], "compensation"),
        (["an appeal by the third-", "party insurer"], "third-party"),
        ([r"a certi\256cate of \257ood risk"], "certificate flood"),
    ],
    ids=["broken", "compound", "ligature"],
)
def test_words_as_a_pdf_sets_them(crawler, serve, lines, query):
    site = serve({"/": pdf(*lines)})
    crawler.crawl(site.url())
    assert crawler.search(query), crawler.run("-text", site.url()).stdout


@pytest.mark.parametrize(
    "title",
    [
        "Microsoft Word - Document1",
    ],
)
def test_a_pdf_hit_has_a_telling_title(crawler, serve, title):
    site = serve({"/": '<a href="budget.pdf">Budget</a>'})
    site["/budget.pdf"] = pdf("Budget of the parish", "precept and reserves", title=title)
    crawler.crawl(site.url())
    assert "budget" in crawler.hits("precept")[0]["title"].lower()


@pytest.mark.parametrize(
    "reply",
    [
        Reply(RTF, type="application/rtf"),
        open_document("spreadsheet", SHEET + "</office:spreadsheet>"),
        xlsx("probate", kind="application/vnd.ms-excel.sheet.macroEnabled.12"),
    ],
    ids=["rtf", "ods", "xlsm"],
)
def test_other_office_formats(crawler, serve, reply):
    site = serve({"/": page("home", "form"), "/form": reply})
    crawler.crawl(site.url())
    assert crawler.search("probate") == site.urls("/form")


@pytest.mark.parametrize(
    "reply",
    [
        pdf("probate", kind="application/x-download"),
        docx(["probate"], kind="application/msword"),
    ],
)
def test_documents_under_a_download_scripts_label(crawler, serve, reply):
    site = serve({"/": page("home", "get?id=7"), "/get?id=7": reply})
    crawler.crawl(site.url())
    assert crawler.search("probate") == site.urls("/get?id=7"), crawler.row(site.url("/get?id=7"))


@pytest.mark.parametrize("query", ["2024", "19.99"], ids=["date", "amount"])
def test_cells_as_a_spreadsheet_shows_them(crawler, serve, query):
    site = serve({"/": xlsx("hearing")})
    crawler.crawl(site.url())
    assert crawler.search("hearing")
    assert crawler.search(query), crawler.run("-text", site.url()).stdout


def test_a_download_with_nothing_better_takes_its_file_name(crawler, serve):
    headers = {"Content-Disposition": 'attachment; filename="Road_plan.pdf"'}
    site = serve({"/": pdf("2024", headers=headers)})
    crawler.crawl(site.url())
    assert crawler.hits("2024")[0]["title"] == "Road plan"


def test_a_type_that_was_left_out_is_fetched_once_it_is_accepted(crawler, serve):
    site = serve({"/": page("home", "form"), "/form": Reply(RTF, type="application/rtf")})
    crawler.crawl(site.url(), "-accept", "text/html")
    crawler.run("-set", "-unset", "accept", site.url())
    site.visits()
    crawler.update()
    assert site.asked() == ["/form"] and crawler.search("probate")
