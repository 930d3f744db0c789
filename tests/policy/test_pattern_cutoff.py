"""When a pattern of URLs ends, and when a parameter only carries a token."""

from datetime import datetime
from itertools import combinations

import pytest

from crawler.policy.traps import filters, interlinked_patterns, tokens
from crawler.policy.traps.interlinked_patterns import Node
from crawler.policy.traps.pattern_cutoff import PATIENCE, Entry, Target, beyond_the_end, pattern_of
from webbase.records import Member

NOW = datetime(2026, 1, 1)


def chain(text, targets=lambda n: ()):
    return [
        Entry(n, f"http://h/list?page={n}", n - 1, text(n), [n + 1], targets(n)) for n in range(200)
    ]


def export(n, **facts):
    return Target(f"http://h/export?colour={n % 10}&size={n // 10 % 10}&in={n // 100}", **facts)


def test_numbers_and_queries_share_a_pattern_and_so_do_all_dates():
    assert pattern_of("http://h/a/12?x=1") == pattern_of("http://h/a/7?y") == "http://h/a/*?*"
    dated = ["/cal/2025/03", "/day.php?d=20250301", "/c?month=3&year=2025", "/c?d=1.3.2025"]
    assert {pattern_of(f"http://h{path}") for path in dated} == {"http://h/*DATE*"}
    assert pattern_of("http://h/item/2025") == "http://h/item/*"


def test_a_name_that_looks_random_is_a_gap_in_the_pattern():
    random = ["00ff00ff", "x7k2m9qwerty", "550e8400-e29b-41d4-a716-446655440000"]
    assert {pattern_of(f"http://h/s/{name}/fees") for name in random} == {"http://h/s/*/fees"}
    assert pattern_of("http://h/3d-printing-in-4k") == "http://h/*d-printing-in-*k"


@pytest.mark.parametrize(
    "target",
    [
        lambda n: export(n, text="The same rows"),
        lambda n: Target(f"http://h/item/{n}", may_be_a_page=False),
        lambda n: Target(f"http://h/print/{n}", is_of_the_family=True, text=f"Page {n}"),
    ],
    ids=["an export", "a missing page", "another view"],
)
def test_a_chain_ends_although_each_page_links_to(target):
    assert min(beyond_the_end(chain(lambda n: "Results", lambda n: [target(n)]))) <= 10 + PATIENCE


def families_in(tree):
    """`tree` gives each path's parent."""
    ids = {path: number for number, path in enumerate(tree, 1)}
    found = interlinked_patterns.find(
        {
            ids[path]: Node(f"http://h{path}", pattern_of(f"http://h{path}"), ids.get(parent))
            for path, parent in tree.items()
        }
    )
    return sorted(sorted(each.removeprefix("http://h") for each in family) for family in found)


def test_patterns_are_a_family_if_they_come_round_or_share_their_numbers():
    tree = {"/a/1": None, "/b/2": "/a/1", "/c/3": "/b/2", "/a/4": "/c/3", "/other/5": "/a/4"}
    assert families_in(tree) == [["/a/*", "/b/*", "/c/*"], ["/other/*"]]
    tree = {"/week/1": None, "/week/1/print": "/week/1"}
    assert families_in(tree) == [["/week/*", "/week/*/print"]]
    tree = {"/2025/": None, "/2025/03/": "/2025/", "/album/1": None, "/album/1/7": "/album/1"}
    assert families_in(tree) == [["/*/", "/*DATE*"], ["/album/*"], ["/album/*/*"]]
    tree = {"/list/1": None} | {f"/item/{n}": "/list/1" for n in range(3)}
    assert families_in(tree) == [["/item/*"], ["/list/*"]]


def test_a_chain_ends_long_after_its_last_news():
    entries = chain(lambda n: "Regatta" if n == 20 else f"No events in {2000 + n}, page {n}")
    assert min(beyond_the_end(entries)) == 21 + PATIENCE


@pytest.mark.parametrize(
    "entries",
    [
        chain(lambda n: f"word{n}"),
        chain(lambda n: " ".join(str(5000 + 20 * n + k) for k in range(20))),
        chain(lambda n: "Results", lambda n: [Target(f"http://h/item/{n % 10}/{n // 10}")]),
        chain(lambda n: "Results", lambda n: [Target(f"http://h/item?id={n}", text=f"Item {n}")]),
        chain(lambda n: "Results", lambda n: [export(n, text=f"word{n}")]),
        chain(lambda n: "Results", lambda n: [Target(f"http://h/{n}", True, True, f"word{n}")]),
        chain(lambda n: None),
    ],
    ids=["words", "figures", "paths", "ids", "exports", "views", "not loaded"],
)
def test_a_chain_that_brings_something_goes_on(entries):
    assert beyond_the_end(entries) == set()


def test_filters_end_together_and_spare_what_a_page_with_news_leads_to():
    def entry(query, parent_id, text):
        entries.append(Entry(len(entries), f"http://h/?{query}", parent_id, text, [999], ()))

    entries = []
    entry("list=1", None, "Shop")
    entry("colour=1", 0, "Shop")
    for names in combinations("abcdefghijkl", 2):
        entry("&".join(f"{name}=1" for name in names), 1, "Shop")
    entry("article=1", 0, None)
    assert beyond_the_end(entries) == set(range(2 + PATIENCE, len(entries) - 1))


def found_in(tree):
    """`tree` gives each path's parent."""
    ids = {path: number for number, path in enumerate(tree, 1)}
    return filters.find(
        (Member(1, ids[path], 1, 0, ids.get(parent)), f"http://h{path}")
        for path, parent in tree.items()
    )


def test_filters_in_a_path_are_known_by_coming_first_or_second():
    tree = {"/shop.html": None, "/shop/kettle": "/shop.html", "/shop/kettle/faq": "/shop/kettle"}
    tree |= {f"/shop/{name}": "/shop.html" for name in "abcdefgh"}
    tree |= {f"/shop/{one}/{other}": f"/shop/{one}" for one, other in combinations("abcdefgh", 2)}
    patterns, url_ids = found_in(tree)
    assert patterns == {"http://h/shop*FILTERS*"} and url_ids == set(range(4, len(tree) + 1))
    assert pattern_of("http://h/shop/a/2", patterns) in patterns
    assert pattern_of("http://h/news/2", patterns) == "http://h/news/*"


def test_versions_of_a_manual_are_no_filters():
    names = [f"{letter}-guide" for letter in "abcdefghijklmnopqrstuwxyz"]
    versions = [f"v{number}" for number in range(20)]
    tree = {"/docs/": None} | {f"/docs/{name}": "/docs/" for name in names + versions}
    # A page's menu of versions leads to it as well as its version's front page does.
    tree |= {f"/docs/{v}/{name}": f"/docs/{min(v, name)}" for v in versions for name in names}
    assert found_in(tree) == (set(), set())


def copies(*texts, parent_id=None, is_linked=True):
    return [tokens.TokenUrl(n, parent_id, t, t and NOW, is_linked) for n, t in enumerate(texts)]


@pytest.mark.parametrize(
    ("groups", "is_token"),
    [
        ([copies(b"a", b"a"), copies(b"b", b"b")], True),
        ([copies(b"a", b"a", parent_id=0)], True),
        ([copies(b"a", b"a", is_linked=False)], True),
        ([copies(b"denied", b"denied", b"denied")], False),
        ([copies(b"a", b"a"), copies(b"b", b"b"), copies(b"c", b"d")], False),
        ([copies(b"a", b"a"), copies(b"b", b"b"), copies(*[None] * 9)], False),
    ],
)
def test_a_token_needs_more_evidence_than_equal_texts(groups, is_token):
    assert tokens.only_carries_a_token(groups) == is_token
