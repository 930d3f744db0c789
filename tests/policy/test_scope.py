import json

import pytest

from crawler.policy import scope, soft404
from crawler.state.home_scopes import Context
from webbase.idset import IdSet
from webbase.page_content import Content

RULES = Context().rules('{"depth": -1}', for_this_run=False)


@pytest.mark.parametrize(
    ("home", "targets", "base"),
    [
        ("http://h/a/b.html?x=/y", [], "http://h/a/"),
        ("http://h/docs", ["http://h/docs/"], "http://h/docs/"),
        ("http://h/", ["https://www.h/", "https://www.h/en/start"], "https://www.h/"),
        ("http://h/old/", ["http://h:8080/new/i"], "http://h:8080/new/"),
        ("http://h/a/", ["http://other/b/"], "http://h/a/"),
    ],
)
def test_the_base_follows_redirects_within_the_host(home, targets, base):
    assert scope.base_url_after(home, targets) == base


def test_twins_are_inside_the_base_and_other_ports_are_not():
    gate = scope.Scope("http://h/a/", "http://h/a/", RULES)
    assert gate.refusal("https://www.h/a/x", 2, 0) is None
    assert gate.refusal("http://h:81/a/x", 2, 0).reason == "scope"


@pytest.mark.parametrize(
    ("found", "cleaned"),
    [
        ("http://h/a;JSESSIONID=1/b;v=2?UTM_x=1", "http://h/a/b;v=2"),
        ("http://h/?a=1&ASPSESSIONIDQQ=2&b", "http://h/?a=1&b"),
        ("http://h/?a=1;cfid=2", "http://h/?a=1"),
        ("http://h/?sessionId=9f3a77c1&fbclid=Zq", "http://h/"),
        ("http://h/?sessionId=37", "http://h/?sessionId=37"),
        ("http://h/?", "http://h/?"),
        ("http://h/?a&&b=", "http://h/?a&&b="),
    ],
)
def test_session_parameters_are_dropped_and_nothing_else(found, cleaned):
    assert RULES.recipe.clean(found) == cleaned


@pytest.mark.parametrize("quote", ["http://h/d/{}", "/d/{}", "{}", "nothing"])
def test_a_not_found_page_may_quote_its_url_in_any_form(quote):
    probe, text = "webbase-probe-1", "a page called {} was not found"
    stored = soft404.template(f"http://h/d/{probe}", "Oops", text.format(quote.format(probe)))

    def matches(said):
        hashed = soft404.text_hash("Oops", said)
        return soft404.matches(stored, "http://h/d/a", hashed, lambda: Content("Oops", said))

    assert matches(text.format(quote.format("a")))
    assert not matches("a page")


def test_an_id_set_is_a_set():
    ids, keys = IdSet(), [0, 7, 8, 8191, 8192, 10**12]
    assert all(map(ids.add, reversed(keys))) and not any(map(ids.add, keys))
    assert list(ids) == keys and 9 not in ids


@pytest.mark.parametrize(("prefix", "path"), [("/~u", "/%7Eu/x"), ("/%7eu", "/~u/x")])
def test_a_prefix_matches_however_its_characters_are_escaped(prefix, path):
    rules = Context().rules(f'{{"depth": -1, "disallow": "{prefix}"}}', for_this_run=False)
    gate = scope.Scope("http://h/", "http://h/", rules)
    assert gate.refusal(f"http://h{path}", 2, 0).reason == "disallow"


@pytest.mark.parametrize(
    ("stored", "refused", "admitted"),
    [
        ({"disallow": "/private/*"}, "/private/pay", "/privately"),
        ({"disallow": "/a/,/old/"}, "/old/x", "/b"),
        ({"disallow": "*.pdf$"}, "/a/b.pdf", "/a/b.pdf.html"),
        ({"disallow": "/*?print="}, "/a?print=1", "/a?page=1"),
        ({"disallow": "/", "allow": "/*.html$"}, "/a.txt", "/a.html"),
        ({"disallow": "/#/admin", "render": "auto"}, "/#/admin/1", "/#/fees"),
        ({"exclude": ["https://www.h/~a/"]}, "/%7Ea/b", "/b"),
    ],
)
def test_a_rule_keeps_out_what_it_names(stored, refused, admitted):
    gate = scope.Scope("http://h/", "http://h/", Context().rules(json.dumps(stored), False))
    assert gate.refusal(f"http://h{refused}", 2, 0).reason == "disallow"
    assert gate.refusal(f"http://h{admitted}", 2, 0) is None


@pytest.mark.parametrize(("allow", "exempts"), [("/node/*/edit$", True), ("/node/*", False)])
def test_a_pattern_exempts_only_the_action_that_it_names(allow, exempts):
    gate = scope.Scope("http://h/", "http://h/", Context().rules(f'{{"allow": "{allow}"}}', False))
    assert (gate.action("http://h/node/12/edit", 2, 0) is None) is exempts


def test_to_exclude_a_twin_of_the_whole_site_keeps_the_site():
    rules = Context().rules('{"exclude": ["http://h/"]}', False)
    gate = scope.Scope("https://h/", "https://h/", rules)
    assert gate.refusal("https://h/a", 2, 0) is None
    assert gate.refusal("http://h/a", 2, 0).reason == "disallow"
