import re
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.policy.options import values

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (values.size, "5000", 5000),
        (values.size, "1e6", 1_000_000),
        (values.size, "64k", 65536),
        (values.size, "1Mb", 2**20),
        (values.size, " 1.5 GB ", 3 * 2**29),
        (values.size, "2MiB", 2**21),
        (values.number, "0", 0),
        (values.number, ".5", 0.5),
        (values.days, "2e-05", 0.00002),
        (values.days, "36525", 36525),
        (values.integer, "007", 7),
        (values.integer, "2147483647", 2**31 - 1),
        (values.moment, "2024-05-01", datetime(2024, 5, 1)),
        (values.moment, "2024-05-01 14:30:05.25", datetime(2024, 5, 1, 14, 30, 5, 250000)),
        (values.moment, "2024-05-01t14:30z", datetime(2024, 5, 1, 14, 30)),
        (values.moment, "2024-05-01 14:30 UTC", datetime(2024, 5, 1, 14, 30)),
        (values.moment, "2024-05-01T00:30+02:00", datetime(2024, 4, 30, 22, 30)),
        (values.mime_types, "Text/*, image/svg+xml,text/*,", "text/*,image/svg+xml"),
        (values.mime_types, "*", "*/*"),
        (values.home_url, " HTTP://Example.org:80/a/../b#top\n", "http://example.org/b"),
        (values.home_url, "https://example.org/@me?to=a@b", "https://example.org/@me?to=a@b"),
        (values.home_url, "gopher://example.org:70/1", "gopher://example.org/"),
    ],
)
def test_values_are_read_as_people_write_them(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "texts"),
    [
        (values.size, ["", "M", "-1", "1,000", "1T", "1kk", "1e999", "1e18G"]),
        (values.number, ["", "soon", "-1", "nan", "inf", "1e999", "1_0", "0,5"]),
        (values.days, ["7y", "-1d", "h", "36526", "6000w"]),
        (values.integer, ["", "1.5", "-1", "2147483648", "²"]),
        (values.moment, ["", "01/02/2024", "2024-02-30", "2024-05-01+02:00", "0001-01-01T00+02"]),
        (values.mime_types, ["", ",", "html", "text/", "text/h*", "text/html text/plain"]),
        (values.home_url, ["", "http://", "http://h:99999/", "./list.txt", "http://h/\0a", "a b"]),
    ],
)
def test_a_bad_value_is_quoted_with_what_was_expected(parse, texts):
    for text in texts:
        with pytest.raises(ValueError, match=f"^expected .*, not {re.escape(repr(text))}$"):
            parse(text)


def test_an_integer_keeps_to_its_minimum():
    assert values.integer("-1", -1) == -1
    with pytest.raises(ValueError, match="from 1 to"):
        values.integer("0", 1)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("example.org", "https://example.org/"),
        ("//example.org/a", "https://example.org/a"),
        ("https//example.org/a", "https://example.org/a"),
        ("example.org:443", "https://example.org/"),
        ("example.org:8080/x", "http://example.org:8080/x"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1/a", "http://127.0.0.1/a"),
        ("[::1]:8000/", "http://[::1]:8000/"),
    ],
)
def test_a_url_with_no_scheme_gets_the_one_that_was_meant(text, meant):
    with pytest.raises(ValueError, match=re.escape(f"did you mean {meant} ")):
        values.home_url(text)


@pytest.mark.parametrize("text", ["file:///tmp/a.html", "ftp://example.org/", "mailto:a@b.test"])
def test_another_scheme_is_named(text):
    with pytest.raises(ValueError, match=text.partition(":")[0] + ":"):
        values.home_url(text)


@pytest.mark.parametrize(
    "text",
    ["http://me:s3cret@h/", "https://s3cret@h", "me:s3cret@h/", "http:me:s3cret@h",
     "gopher://me:s3cret@h/", "http://me:s3cret/x@h/", "http://me:s3cret#@h/"],
)  # fmt: skip
def test_credentials_are_refused_and_not_repeated(text):
    with pytest.raises(ValueError, match=r"\[hosts\].*-config") as caught:
        values.home_url(text)
    assert "s3cret" not in str(caught.value)


def test_a_url_may_have_8192_bytes_once_encoded():
    assert len(values.home_url("http://h/".ljust(8192, "a"))) == 8192
    for text in ("http://h/".ljust(8193, "a"), "http://h/" + "é" * 1400):
        with pytest.raises(ValueError, match="8,192 bytes") as caught:
            values.home_url(text)
        assert len(str(caught.value)) < 200


PIECES = [*"019.-+eEkM:/@*,T[]%# \n\0\udcff", "http://", "gopher://", "2024-05-01", "text/", "h"]
anything = st.text() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@pytest.mark.parametrize(
    ("parse", "is_sound"),
    [
        (values.size, lambda size: 0 <= size < 2**63),
        (values.number, lambda number: 0 <= number < float("inf")),
        (values.days, lambda days: 0 <= days <= 36525),
        (values.integer, lambda integer: 0 <= integer < 2**31),
        (values.moment, lambda moment: moment.tzinfo is None),
        (values.mime_types, lambda types: values.mime_types(types) == types),
        (values.home_url, lambda url: values.home_url(url) == url),
    ],
)
@seeded
@given(text=anything)
def test_any_text_gives_a_sound_value_or_one_line_of_ours(parse, is_sound, text):
    try:
        value = parse(text)
    except ValueError as error:
        assert re.match("expected |a URL may not|.* has no scheme", str(error))
        assert str(error).isprintable()
    else:
        assert is_sound(value)


def test_days_take_units():
    assert list(map(values.days, ["30m", "6h", "2d", "1w", "1.5 d", "7"])) == [
        1 / 48,
        0.25,
        2,
        7,
        1.5,
        7,
    ]
