import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.site.robots import MAX_BYTES, Robots, header_directives

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def allows(rules, path, agent="webbase/1.0"):
    return Robots(f"User-agent: *\n{rules}".encode()).ban(f"http://h{path}", agent) is None


def test_an_empty_file_allows_everything():
    robots = Robots(b"")
    assert (robots.ban("http://h/", "a"), robots.crawl_delay("a"), robots.sitemaps) == (
        None,
        None,
        (),
    )


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_ban_names_its_line(codec):
    robots = Robots("User-agent: *\r\n\rdisallow:/p0 # why\n".encode(codec))
    assert robots.ban("http://h/p0/x", "webbase") == "line 3: Disallow: /p0"


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow:", "/", True),
        ("Disallow: /", "/robots.txt", True),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Allow: /a\nDisallow: /*b", "/ab", False),
        ("Disallow: /A", "/a", True),
        ("Disallow: /*.php$", "/a.php.php", False),
        ("Disallow: /*.php$", "/a.php?x", True),
        ("Disallow: /*?", "/a?", False),
        ("Disallow: /é", "/%c3%a9", False),
        ("Disallow: /%7Ea", "/~a", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /a%2A", "/a*", False),
        ("Disallow: /a%2A", "/ab", True),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow /a", "/a", False),
    ],
)
def test_the_longest_matching_rule_decides(rules, path, allowed):
    assert allows(rules, path) is allowed


def test_groups_that_name_us_are_merged_and_replace_the_general_one():
    rules = "Disallow: /\nUser-agent: WebBase/2\nUser-agent: b\nDisallow: /a\n"
    rules += "User-agent: web\nDisallow: /c\nUser-agent: webbase\nDisallow: /b"
    assert [allows(rules, path) for path in ("/a", "/b", "/c")] == [False, False, True]
    assert not allows(rules, "/c", "webbase-news (webbase)")


def test_a_crawl_delay_belongs_to_the_names_above_it():
    robots = Robots(b"User-agent: a\nCrawl-delay: 30\nUser-agent: *\nDisallow: /x\nCrawl-delay: .5")
    assert (robots.crawl_delay("A/1"), robots.crawl_delay("b")) == (30, 0.5)


@pytest.mark.parametrize("value", ["soon", "-1", "inf", "nan", "1e999", ""])
def test_a_senseless_crawl_delay_is_none(value):
    assert Robots(f"User-agent: *\nCrawl-delay: {value}".encode()).crawl_delay("a") is None


def test_sitemaps_are_listed_as_written_wherever_they_stand():
    robots = Robots(b"Sitemap: /A.xml\nUser-agent: a\nSITEMAP:http://o/b\nSitemap:")
    assert robots.sitemaps == ("/A.xml", "http://o/b")


def test_the_rule_that_the_size_limit_cuts_is_dropped():
    start = "Disallow: /a\n".ljust(MAX_BYTES - 26, "#")
    assert [allows(f"{start}\nDisallow: /bbbbbbbb", p) for p in ("/a", "/bbbbbbbb")] == [
        False,
        True,
    ]


def test_many_wildcards_do_not_stall():
    assert allows(f"Disallow: /{'*a' * 2000}b", "/" + "a" * 8000)


@seeded
@given(st.text("ab*", max_size=6), st.booleans(), st.text("ab", max_size=6))
def test_wildcards_match_as_a_regular_expression_would(pattern, anchored, path):
    end = "$" * anchored
    matches = re.match(pattern.replace("*", ".*") + end, path) is not None
    assert allows(f"Disallow: /{pattern}{end}", f"/{path}") is not matches


@seeded
@given(
    st.lists(
        st.sampled_from(
            [b"\nUser-agent:*", b"\nDisallow:/", b"\nCrawl-delay:", b"\nSitemap:", b"%"]
        )
        | st.binary(max_size=5)
    )
)
def test_any_bytes_give_printable_answers(pieces):
    robots = Robots(b"".join(pieces))
    assert "".join([robots.ban("http://h/", "a") or "", *robots.sitemaps]).isprintable()
    assert (robots.crawl_delay("a") or 0) >= 0


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], (False, False)),
        (["NoIndex", "nofollow"], (True, True)),
        (["WebBase: none"], (True, True)),
        (["otherbot: noindex, nofollow", "nofollow"], (False, True)),
        (["otherbot: nofollow, webbase: noindex"], (True, False)),
        (["max-image-preview: none, nofollow"], (False, True)),
        (["unavailable_after: Friday, 25 Jun 2038 15:00:00 GMT, noindex"], (True, False)),
    ],
)
def test_x_robots_tag_speaks_to_all_or_to_us(values, expected):
    said = header_directives(values, "webbase/1.0")
    assert ("noindex" in said, "nofollow" in said) == expected
