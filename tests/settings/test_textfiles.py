import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawler.settings.textfiles import read_text, read_urls
from webbase import UsageError

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="list.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_the_same_however_it_was_saved(saved, encoding, newline):
    text = "café €5\n\nend\n"
    assert read_text(saved(text.replace("\n", newline).encode(encoding))) == text


def test_lists_joined_by_copy_keep_their_urls(saved):
    parts = "http://h/à\n", "http://h/é\n"
    path = saved(b"".join(text.encode("utf-8-sig") for text in parts) + b"\x1a")
    assert read_urls(path) == ["http://h/%C3%A0", "http://h/%C3%A9"]


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("# a\r\nh.test".encode("utf-16"))))
    with pytest.raises(UsageError, match="standard input, line 2"):
        read_urls("-")


def test_a_file_that_cannot_be_read_is_named(saved, tmp_path):
    workbook = saved(b"PK\x03\x04\x14\0\0\0\x08\0\0\0", "list.xlsx")
    cut_off = saved("http://h/".encode("utf-16")[:-1])
    for path in (tmp_path / "missing.txt", tmp_path, workbook, cut_off):
        with pytest.raises(UsageError, match=re.escape(f"cannot read {path}: ")):
            read_text(path)


@pytest.mark.parametrize(
    "line",
    [
        "  http://h/a\t",
        "\xa0http://h/a\u200b\u3000",
        "http://h/a  # also http://h/b",
        "http://h/a#part",
        '"http://h/a"',
        '"http://h/a" # ours',
        '"http://h/a # ours"',
        '"http://h/a","",""',
        ";http://h/a;;",
        "“http://h/a”",
        "<http://h/a>",
        "http://h/a\nhttp://H:80/a",
    ],
)
def test_what_surrounds_a_url_is_left_out(saved, line):
    text = f'sep=;\n# ours\n\n \xa0\n,,\n"# quoted, by a spreadsheet",\n{line}\nhttp://h/b'
    assert read_urls(saved(text)) == ["http://h/a", "http://h/b"]


@pytest.mark.parametrize(
    "url", ["http://h/a,b;c", "http://h/?to=http://g/", "http://h/2020/https://g/", "http://h/a'"]
)
def test_what_belongs_to_a_url_stays(saved, url):
    assert read_urls(saved(url)) == read_urls(saved(f'"{url}"', "list.csv")) == [url]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Our sites", "expected a URL"),
        ("example.org", "did you mean https://example.org/"),
        ("file:///tmp/a", "file:"),
        ("http://h/a http://h/b", "one URL"),
        ("http://h/a,http://h/b", "one URL"),
        ('"http://h/a";"http://h/b"', "one URL"),
        ("http://h/a\tthe front page", "start a comment with #"),
        ("http://h/a\u2028b", "%20"),
        ('"http://h/a","Remarks"', "one column"),
    ],
)
def test_a_line_that_is_not_one_url_is_named_with_its_number(saved, line, cause):
    with pytest.raises(UsageError, match=rf"list\.txt, line 3: .*{re.escape(cause)}"):
        read_urls(saved(f"http://h/\r\n\r\n{line}\r\n"))


@pytest.mark.parametrize("name", ["list.CSV", "list.txt"])
@pytest.mark.parametrize(
    "text",
    [
        '\ufeffURL\r\nhttp://h/a\r\n"http://h/b,c"\r\n',
        'Address,Remarks\nhttp://h/a,"two\nlines"\n"http://h/b,c"\n,none yet\nhttp://h/a,again',
        "Our sites;\n;\nName;Address\nA, the first;http://h/a\nB;http://h/b,c",
        "http://h/a\tfirst\nhttp://h/b,c\tsecond",
        "Before;URL\nhttp://g/;http://h/a\n;http://h/b,c",
    ],
)
def test_a_spreadsheet_gives_its_column_of_urls(saved, text, name):
    assert read_urls(saved(text, name)) == ["http://h/a", "http://h/b,c"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("URL\nhttp://h/a\nhttp://h/b,c", "line 3: expected one column"),
        ("Name,URL\nA,example.org\nB,http://h/b", "line 2: .* has no scheme"),
        ("example.org\nhttp://h/b", "line 1: .* has no scheme"),
        ("Old,New\nhttp://h/a,http://h/b", "several columns"),
    ],
)
def test_a_spreadsheet_that_leaves_doubt_is_refused(saved, text, cause):
    with pytest.raises(UsageError, match=cause):
        read_urls(saved(text, "list.csv"))


@pytest.mark.parametrize("line", ["http://me:s3cret@h/", "http://me:s3cret x@h/"])
def test_a_password_in_a_list_is_not_repeated(saved, line):
    with pytest.raises(UsageError) as caught:
        read_urls(saved(line))
    assert "s3cret" not in str(caught.value)


PIECES = [b"http://h/", b"\xff\xfe", b"\xef\xbb\xbf", *(bytes([n]) for n in b'\0\r\n #",a\x81\xe9')]


@seeded
@given(st.binary() | st.lists(st.sampled_from(PIECES)).map(b"".join))
def test_any_bytes_give_urls_or_one_line_that_names_the_file(saved, content):
    try:
        found = read_urls(saved(content))
    except UsageError as error:
        assert "list.txt" in str(error) and str(error).isprintable()
    else:
        assert all(re.fullmatch(r"http://[!-~]+", url) for url in found)
