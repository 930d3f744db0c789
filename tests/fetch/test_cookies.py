import pytest

from crawler.fetch import cookies
from crawler.fetch.endpoint import endpoint_of
from webbase import urls


class Jar(cookies.CookieJar):
    def set(self, url, *values):
        for value in values:
            self.receive(endpoint_of(url), urls.split(url)[2], value)
        return self

    def get(self, url):
        return self.cookies_for(endpoint_of(url), urls.split(url)[2])


@pytest.mark.parametrize(
    ("source", "attributes", "target", "sent"),
    [
        ("http://a.test/", "", "https://a.test:8443/x", True),
        ("http://a.test/", "", "http://www.a.test/", False),
        ("http://www.a.test/", "; Domain=.A.test", "http://docs.a.test/", True),
        ("http://a.test/", "; Domain=a.test", "http://ba.test/", False),
        ("http://a.test/", "; Domain=b.test", "http://b.test/", False),
        ("http://a.co.uk/", "; Domain=co.uk", "http://b.co.uk/", False),
        ("http://wiki/", "; Domain=wiki", "http://wiki/", True),
        ("http://127.0.0.1/", "; Domain=127.0.0.1", "http://127.0.0.1/", True),
        ("http://127.0.0.1/", "; Domain=0.0.1", "http://10.0.0.1/", False),
        ("http://[::1]:8/", "", "http://[::1]:8/", True),
        ("http://a.test/d/e?x=/y/z", "", "http://a.test/d/f", True),
        ("http://a.test/d/e", "", "http://a.test/", False),
        ("http://a.test/", "; Path=/d", "http://a.test/d?x", True),
        ("http://a.test/", "; Path=/d", "http://a.test/dd", False),
        ("https://a.test/", "; Secure", "https://a.test/", True),
        ("https://a.test/", "; Secure", "http://a.test/", False),
        ("http://a.test/", "; Expires=Thu, 01-Jan-1970 00:00:00 GMT", "http://a.test/", False),
        ("http://a.test/", "; Expires=never", "http://a.test/", True),
        ("http://a.test/", "; Max-Age=99; Expires=1 Jan 1980 00:00:00", "http://a.test/", True),
    ],
)
def test_a_cookie_goes_where_it_belongs(source, attributes, target, sent):
    assert Jar().set(source, f"k=v{attributes}").get(target) == ([("k", "v")] if sent else [])


def test_cookies_are_replaced_deleted_and_sent_longest_path_first():
    jar = Jar().set("http://a.test/", "a=1", "b=1", "c=1; Path=/d", "a=2", "b=; Max-Age=0")
    assert jar.get("http://a.test/d/") == [("c", "1"), ("a", "2")]


def test_unfit_cookies_are_ignored():
    jar = Jar().set("http://a.test/", "bare", "=v", "k=a\rb", "k=" + "v" * 5000)
    assert jar.get("http://a.test/") == []


def test_the_oldest_cookies_make_room(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_COOKIES", 60)
    jar = Jar().set("http://a.test/", *(f"k{n}=v" for n in range(70)))
    assert [name for name, _ in jar.get("http://a.test/")] == [f"k{n}" for n in range(20, 70)]
    jar.set("http://b.test/", *(f"k{n}=v" for n in range(20)))
    assert (len(jar.get("http://a.test/")), len(jar.get("http://b.test/"))) == (0, 20)
