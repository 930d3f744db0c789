import pytest

from crawler.fetch.http import cookie_policy
from crawler.fetch.messages import Answer, LoginForm, Request

LOGIN = LoginForm("http://a.test/login", "me", "hunter2")


class Jar(cookie_policy.CookieJar):
    def set(self, url, *values, location=None, configured=(), **options):
        headers = tuple(("Set-Cookie", value) for value in values)
        answer = Answer(302 if location else 200, location=location, headers=headers)
        self.receive(Request(url, "tester", **options), answer, configured)
        return self

    def get(self, url, configured=None, **options):
        return self.cookies_for(Request(url, "tester", **options), configured or {})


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
    monkeypatch.setattr(cookie_policy, "MAX_COOKIES", 60)
    jar = Jar().set("http://a.test/", *(f"k{n}=v" for n in range(70)))
    assert [name for name, _ in jar.get("http://a.test/")] == [f"k{n}" for n in range(20, 70)]
    jar.set("http://b.test/", *(f"k{n}=v" for n in range(20)))
    assert (len(jar.get("http://a.test/")), len(jar.get("http://b.test/"))) == (0, 20)


@pytest.mark.parametrize(
    "attributes", ["Max-Age", "Max-Age=soon", "Domain=", "Path", "Path=x", "Version=2", "Port=1"]
)
def test_an_unfit_attribute_does_not_cost_the_cookie(attributes):
    assert Jar().set("http://a.test/", f"k=v; {attributes}").get("http://a.test/") == [("k", "v")]


@pytest.mark.parametrize("value", ["voil\xc3\xa0", '"a b"', "%41=%", ""])
def test_a_value_goes_back_byte_for_byte(value):
    assert Jar().set("http://a.test/", f"k={value}").get("http://a.test/") == [("k", value)]


def test_cookies_of_a_login_or_the_config_file_outlast_any_others(monkeypatch):
    monkeypatch.setattr(cookie_policy, "MAX_COOKIES", 60)
    jar = Jar().set("http://a.test/", "session=1", login=LOGIN)
    jar.set("http://a.test/", "session=2", *(f"k{n}={'x' * 500}" for n in range(70)))
    jar.set("http://b.test/", *(f"k{n}=v" for n in range(20)))
    sent = dict(jar.get("http://a.test/", {"sso": "y" * 3000}))
    assert list(sent) == ["session", *(f"k{n}" for n in range(65, 70)), "sso"]
    assert sent["session"] == "2"


def test_without_keeps_cookies_only_those_of_a_login_or_the_config_file_are_sent():
    jar = Jar().set("http://a.test/", "session=1", login=LOGIN)
    jar.set("http://a.test/", "seen=1", "sso=new", configured=["sso"], keeps_cookies=False)
    sent = jar.get("http://a.test/", {"sso": "old"}, keeps_cookies=False)
    assert sent == [("session", "1"), ("sso", "new")]


def test_without_keeps_cookies_those_of_a_redirect_stay_in_its_chain_unless_it_is_a_gate():
    jar = Jar()

    def redirect(source, target, *values):
        jar.set(f"http://a.test{source}", *values, location=f"http://a.test{target}", **off)

    off = {"keeps_cookies": False}
    redirect("/german", "/start", "language=de")
    redirect("/start", "/home")
    assert jar.get("http://a.test/home", **off) == [("language", "de")]
    assert jar.get("http://a.test/other", **off) == []
    redirect("/doc", "/gate")
    redirect("/gate", "/doc", "ok=1")
    assert jar.get("http://a.test/other", **off) == [("ok", "1")]


def test_a_link_replaces_no_cookie_of_the_home_page_a_login_or_the_config_file():
    jar = Jar().set("http://a.test/login", "units=km", "session=1", login=LOGIN)
    jar.set("http://a.test/", "lang=en")
    chosen = ["lang=cy", "units=mi", "view=list", "session=2", "new=1"]
    url = "http://a.test/?units=mi&view=list"
    jar.set(url, *chosen, configured=["view"], is_for_home_page=False)
    sent = dict(jar.get("http://a.test/fees", {"view": "grid"}))
    assert sent == {"lang": "en", "units": "km", "view": "grid", "session": "2"}


@pytest.mark.parametrize(("target", "sent"), [("a.test", [("lang", "cy")]), ("b.test", [])])
def test_a_redirect_replaces_a_cookie_only_for_its_chain_and_site(target, sent):
    jar = Jar().set("http://a.test/", "lang=en")
    jar.set("http://a.test/cy", "lang=cy", location=f"http://{target}/x", is_for_home_page=False)
    assert jar.get(f"http://{target}/x") == sent
    assert jar.get("http://a.test/fees") == [("lang", "en")]
