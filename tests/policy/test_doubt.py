"""Which answers are in doubt, judged by real readings of an old and a new body."""

from datetime import datetime, timedelta

import pytest

from crawler.policy import decide, doubt
from crawler.policy.doubt import DoubtKind, Stored
from crawler.policy.options.stored_options import Rules
from crawler.policy.timing import due_dates
from crawler.policy.visit_results import Body, Gone, RobotsVisit
from crawler.workers.tasks import ReadBody
from tests.support.documents import pdf
from tests.support.servers import article, page
from webbase import page_content
from webbase.cache.local import LocalCache
from webbase.records import Page

NOW, URL = datetime(2026, 1, 1), "http://example.org/fees"
PROSE = "Residents may apply at any time of the year, and we answer within ten working days. " * 2
FEES, BOT_CHECK = article("Fees", PROSE), page("Checking your browser", title="One moment")


def in_divs(title, words):
    menu = '<div id="top-menu"><a href="/">Home</a> <a href="/news">News</a></div>'
    return f"<html><title>{title}</title><body>{menu}<div>{words}</div></body></html>"


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (FEES, "", DoubtKind.BLANK),
        (FEES, BOT_CHECK, DoubtKind.REPLACED),
        (FEES, article("Floods", "Evacuate."), None),
        (FEES, page("Abolished", title="Fees"), None),
        (FEES, page(PROSE, title="Charges"), None),
        (in_divs("Fees", PROSE), in_divs("Floods", "Evacuate."), None),
        (in_divs("Fees", "Ten euros."), BOT_CHECK, DoubtKind.REPLACED),
        (page(PROSE), BOT_CHECK, DoubtKind.REPLACED),
        (page("Ten euros."), BOT_CHECK, None),
        (FEES, FEES[:200], DoubtKind.DAMAGED),
        (FEES, FEES.replace("ten", "twelve").removesuffix("</body></html>"), None),
        (pdf(PROSE), BOT_CHECK, DoubtKind.DAMAGED),
        (pdf(PROSE), pdf(PROSE)[:200], DoubtKind.DAMAGED),
        (pdf(PROSE), pdf("Repealed"), None),
        (FEES, Gone(406), DoubtKind.REFUSED),
        (FEES, Gone(404), None),
    ],
    ids=lambda value: value if isinstance(value, DoubtKind) else "",
)
def test_an_answer_is_judged_against_what_is_stored(tmp_path, old, new, kind):
    def answer(body):
        is_pdf = isinstance(body, bytes)
        label, body = ("application/pdf", body) if is_pdf else ("text/html", body.encode())
        task = ReadBody(url=URL, content_type=label, charset=None, recipe=Rules().recipe, body=body)
        return Body(200, label, None, None, None, 0, None, task.perform(LocalCache(tmp_path), 0))

    first = answer(old)
    known = decide.read(Page(1, 1, NOW, content_type=first.content_type), first.reading, NOW, {})
    stored = Stored(known, page_content.unpack(first.reading.content), None)
    assert doubt.judge(stored, new if isinstance(new, Gone) else answer(new)) == kind


@pytest.mark.parametrize(
    ("status", "body", "is_doubted"),
    [("403", b"", True), ("200", b"\n<html>", True), ("404", b"", False), ("200", b"", False)],
)
def test_only_a_robots_txt_that_had_rules_is_doubted(status, body, is_doubted):
    visit = RobotsVisit("http://example.org", status, body)
    assert doubt.doubts_robots(b"User-agent: *\nDisallow: /x", visit) == is_doubted
    assert not doubt.doubts_robots(b"User-agent: *\nDisallow:\n", visit)


def test_a_page_in_doubt_is_due_after_an_hour_then_less_often_and_once_it_has_stood():
    at, hours = NOW, []
    while not doubt.has_stood(NOW, at):
        seen = Page(1, 1, NOW, "timeout", checked_at=at, visited_at=at, doubted_at=NOW)
        at = due_dates.due_at(seen, [Rules()], watched=True)
        hours.append((at - NOW) / timedelta(hours=1))
    assert hours == [1, 2, 4, 8, 16, 24]
