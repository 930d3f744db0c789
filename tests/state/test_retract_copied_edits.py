"""An edit is one change, although copies of the page show it too."""

from tests.support.servers import article

NOINDEX = '<meta name="robots" content="noindex">'
DOGS = "Every dog over three months needs a licence from the town hall, which lasts for a year"
STAFF = "Staff may park behind the library on weekdays, if they show a permit at the barrier"


def pages(fee):
    dogs = f"{DOGS}<p>The fee is {fee} pounds"
    return {
        "/": article("Home", "Choose", "dogs", "dogs-again", "print", "draft", "staff"),
        "/dogs": article("Dogs", dogs),
        "/dogs-again": article("Dogs", dogs),
        "/print": article("Dogs", f"Printed {fee} days ago<p>{dogs}", head=NOINDEX),
        "/draft": article("Dogs", f"{dogs}<p>Cats pay {fee} too", head=NOINDEX),
        "/staff": article("Parking", f"{STAFF}<p>The fee is {fee} pounds", head=NOINDEX),
    }


def test_only_copies_with_no_edit_of_their_own_are_left_out(crawler, serve):
    site = serve(pages(4))
    crawler.crawl(site.url(), "-keep_versions")
    site.pages = pages(5)
    assert crawler.refresh()["changed"] == 3
    assert crawler.changes("changed") == site.urls("/dogs", "/draft", "/staff")
    assert b"5 pounds" in crawler.run("-diff", site.url("/print")).stdout
