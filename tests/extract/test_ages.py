"""What moves by itself on a page, and what somebody edited."""

from datetime import datetime

import pytest

from crawler.extract.ages import is_only_older
from crawler.extract.read_by_type import extract


def has_only_aged(*bodies, loaded=None):
    old, new = (extract("http://h/", f"<p>{b}".encode(), "text/html", "utf-8") for b in bodies)
    return is_only_older(old, new, loaded)


def time(moment, words):
    return f'Meeting <time datetime="{moment}">{words}</time>'


@pytest.mark.parametrize(
    "bodies",
    [
        ("Posted 3 hours ago by Ann", "Posted 2 days ago by Ann"),
        ("Last updated less than a minute ago.", "Last updated 1 day, 2 hours ago."),
        ("Last modified 102 seconds ago", "Last modified 7 minutes ago"),
        ("half an hour ago", "a couple of days ago"),
        ("twelve minutes ago", "four days ago"),
        ("Downloaded 12 times", "Downloaded 14 times"),
        [f'<relative-time datetime="2025-03-04">{age}</relative-time>' for age in ("now", "Tue")],
        ("Ann · just now", "Ann · 5m ago"),
        ("Today at 10:15", "Yesterday at 10:15"),
        ("Erstellt vor einer Stunde von Jo", "Erstellt vor 2 Tagen von Jo"),
        ("Publié il y a environ une heure", "Publié hier"),
        ("Publicado hace 3 días.", "Publicado hace un mes."),
        ("há 2 horas", "há 1 mês"),
        ("un'ora fa", "2 giorni fa"),
        ("3 uur geleden", "2 weken geleden"),
        ("för 3 timmar sedan", "för 2 dagar sedan"),
        ("godzinę temu", "2 dni temu"),
        ("5 минут назад", "3 часа назад"),
        ("发表于3小时前", "发表于2天前"),
        ("3時間前", "1か月前"),
        ("3시간 전", "2일 전"),
        [f'<a title="At 3/4/25 09:00">{age}</a>' for age in ("10 minutes", "2 hours")],
        ("999 views", "1.2k views"),
        ("Views: 1,204 | Share", "Views: 1,377 | Share"),
        ("This page has been accessed 12 times.", "This page has been accessed 1,300 times."),
        ("1 Aufruf", "1.204 Aufrufe"),
        ("Lu 12 fois", "Lu 1 300 fois"),
        ("浏览次数：12", "浏览次数：130"),
        ("Page created in 0.042 seconds.", "Page created in 0.1034 seconds."),
        (time("2025-03-04", "on Tuesday"), time("2025-03-04", "4 March")),
    ],
)
def test_what_moves_by_itself(bodies):
    assert has_only_aged(*bodies)


@pytest.mark.parametrize(
    "template",
    [
        "The fee is {} pounds.",
        "Posted 3 hours ago: {} places left",
        "Updated {} March 2025",
        "We answer within {} days",
        "Built {}00 years ago",
        "You can apply if you moved into the borough at least {} months ago.",
        "{} views of the harbour",
        "{} comments",
        "Best lap: 50.12{} s",
        "Response time: 0.{} s",
        '<a title="At 3/4/25 09:00">Room {}</a>',
        "Abgabe vor {} Uhr",
        "Sie müssen vor {} Zeugen unterschreiben",
        "202{}年前",
        time("2025-03-0{0}", "{0} March"),
        time("2025-03-04", "4 March") + " or {} March",
    ],
)
def test_what_somebody_edited(template):
    assert not has_only_aged(template.format(4), template.format(5))


@pytest.mark.parametrize(
    ("old", "new", "is_clock"),
    [
        ("It is 09:00:02Z, or 14:45:02 here", "It is 13:00:05Z, or 18:45:05 here", True),
        ("8:59:58 AM", "1:00:01 PM", True),
        ("Fee 4, at 09:00:02", "Fee 5, at 13:00:05", False),
        ("Doors open at 09:00", "Doors open at 13:00", False),
        ("Doors open at 09:00:00", "Doors open at 13:00:00", False),
        ("Record: 09:00:02", "Record: 09:00:05", False),
        ("Record: 09:07:02", "Record: 13:07:05", False),
    ],
)
def test_a_clock_shows_the_time_at_which_the_page_was_loaded(old, new, is_clock):
    loaded = datetime(2025, 3, 4, 9, 0, 1), datetime(2025, 3, 5, 13, 0, 4)
    assert has_only_aged(old, new, loaded=loaded) == is_clock
