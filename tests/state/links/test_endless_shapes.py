"""Sites whose URLs have no end in more than one pattern, and real pages that look like them."""

import calendar
import itertools
import re
import uuid
from datetime import date, timedelta
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from crawler.policy.traps.pattern_cutoff import PATIENCE
from tests.support.servers import Reply, page

MONTHS = [name.lower() for name in calendar.month_name[1:]]
NAMES = ["about", "regatta", "hours"]
COUNTER = itertools.count()


def home(request, *links):
    return page("home", *links) if request.path == "/" else Reply("", 404)


def named_months(request):
    def month(n):
        return f"/events/{n // 12}/{MONTHS[n % 12]}/"

    if not (found := re.fullmatch(r"/events/(\d+)/(\w+)/", request.path)):
        return home(request, month(2025 * 12))
    n = int(found[1]) * 12 + MONTHS.index(found[2])
    words = "regatta" if n == 2026 * 12 else "no events"
    return page(f"{words} in {found[2]} {found[1]}", month(n - 1), month(n + 1))


def years_with_months(request):
    if not (found := re.fullmatch(r"/archive/(\d+)/(\d+/)?", request.path)):
        return home(request, "/archive/2025/")
    year = int(found[1])
    if found[2]:
        return page("regatta" if found[0] == "/archive/2030/03/" else f"nothing in {year}", "../")
    return page(f"{year}", f"../{year - 1}/", f"../{year + 1}/", "03/", "09/")


def views_by_timestamp(request):
    days = {"day": 1, "week": 7, "month": 28}
    if not (found := re.fullmatch(r"/(\w+)\.php\?t=(-?\d+)", request.path)):
        return home(request, "/month.php?t=0")
    view, t = found[1], int(found[2])
    beside = [f"/{view}.php?t={t + step * days[view] * 86400}" for step in (-1, 1)]
    day = date(2025, 1, 1) + timedelta(seconds=t)
    words = "regatta" if (view, t) == ("month", 5 * 28 * 86400) else "no events"
    return page(f"{words} {day:%d %B %Y}", *beside, *(f"/{each}.php?t={t}" for each in days))


def a_form_for_each_week(request):
    if not (found := re.fullmatch(r"/week/(\d+)(/book)?", request.path)):
        return home(request, "/week/0")
    n = int(found[1])
    if found[2]:
        return page(f"book {n}")
    return page(f"{'regatta' if n == 20 else 'free'} {n}", f"/week/{n}/book", f"/week/{n + 1}")


def filters_with_exports(request):
    path, query = urlsplit(request.path)[2:4]
    chosen = parse_qs(query).get("f", [])
    if path == "/rows":
        return page(f"rows where {' and '.join(chosen)}")
    if path != "/permits":
        return home(request, "/permits")
    further = [urlencode({"f": [*chosen, each]}, True) for each in MONTHS if each not in chosen]
    words = "regatta" if chosen == ["may"] else "permits"
    return page(f"{words} {chosen}", f"/rows?{query}", *(f"?{each}" for each in further))


def three_pages(spell):
    """Each answer links to all three under new URLs."""

    def answer(request):
        name = urlsplit(request.path).path.rpartition("/")[2]
        if name not in NAMES:
            return home(request, *spell(request.path))
        return page(name, *spell(request.path))

    return answer


def with_a_token_in_the_path(_):
    token = uuid.uuid4().hex
    return [f"/s/{token}/{name}" for name in NAMES]


def with_a_counter(_):
    number = next(COUNTER)
    return [f"/{name}?v={number}" for name in NAMES]


def with_a_trail(path):
    trail = urlsplit(path).query or "trail="
    return [f"/{name}?{trail}.{name}" for name in NAMES]


@pytest.mark.parametrize(
    "answer",
    [
        named_months,
        years_with_months,
        views_by_timestamp,
        a_form_for_each_week,
        filters_with_exports,
        pytest.param(three_pages(with_a_token_in_the_path), id="a token in the path"),
        pytest.param(three_pages(with_a_counter), id="a counter"),
        pytest.param(three_pages(with_a_trail), id="a trail"),
    ],
)
def test_the_crawl_ends_and_leaves_nothing_due(crawler, serve, answer):
    site = serve({})
    site.fallback = answer
    summary = crawler.crawl(site.url(), "-budget", 1000)
    assert summary["requests"] < 600 and summary["removed"] == 0
    assert crawler.search("regatta")
    assert b"has no end" in crawler.run("-status").stdout
    assert crawler.sql("SELECT url FROM pages WHERE status = 'new'") == []
    assert crawler.update()["requests"] == 0


@pytest.mark.parametrize("answer", [named_months, views_by_timestamp, filters_with_exports])
def test_the_end_stays_where_it_is(crawler, serve, answer):
    site = serve({})
    site.fallback = answer
    crawler.crawl(site.url(), "-budget", 1000)
    again = crawler.refresh()
    assert again["added"] == again["removed"] == 0


LENGTH = 3 * PATIENCE


def test_tags_that_articles_link_to_are_followed_although_most_bring_nothing(crawler, serve):
    tags = [f"/tag/{100 + n}" for n in range(LENGTH)]
    pages = {tag: page("Posts", "/post/1", f"{tag}/more") for tag in tags}
    pages |= {f"{tag}/more": page("Posts") for tag in tags}
    pages |= {tags[0]: page("Posts", "/post/2"), tags[-1]: page("Posts", "/post/3")}
    pages |= {"/post/1": page("first", *tags), "/post/2": page("next"), "/post/3": page("rare")}
    crawler.crawl(serve({"/": page("home", "/post/1")} | pages).url())
    assert crawler.search("rare")


@pytest.mark.parametrize(
    "pages",
    [
        lambda n: {
            f"/list/{n}": page("Results", f"/item/{n}"),
            f"/item/{n}": page(f"word{n}", f"/list/{n + 1}"),
        },
        lambda n: {
            f"/list/{n}": page("Results", f"/list/{n}/report", f"/list/{n + 1}"),
            f"/list/{n}/report": page(f"word{n}"),
        },
        lambda n: {
            f"/list/{n}": page("Results", f"/list/{n}/scan.txt", f"/list/{n + 1}"),
            f"/list/{n}/scan.txt": Reply(f"Scan {n}", type="text/plain"),
        },
        lambda n: {
            f"/list/{n}": page("Album", f"/photo/{1000 + n}", f"/list/{n + 1}"),
            f"/photo/{1000 + n}": page(f"Photo {1000 + n}", f"/list/{n}"),
        },
    ],
    ids=["lists and items in turn", "a report for each", "a file for each", "numbered photos"],
)
def test_a_list_with_no_words_of_its_own_is_followed_to_its_end(crawler, serve, pages):
    real = {path: reply for n in range(LENGTH) for path, reply in pages(n).items()}
    site = serve({"/": page("home", "/list/0")} | real)
    crawler.crawl(site.url())
    assert set(real) <= set(site.asked())
    assert crawler.sql("SELECT url FROM pages WHERE reason IN ('trap', 'orphan')") == []
