import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.mirror.folder import Folder
from crawler.mirror.paths import PathAllocator, natural
from webbase import urls


def named(*addresses, given=()):
    return PathAllocator(given).assign({url: natural(url) for url in addresses})


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("http://h/", "h/_index.html"),
        ("https://h/a/b.html", "h/a/b.html"),
        ("http://h:8080/a/", "h/8080/a/_index.html"),
        ("http://h:443/a", "h/443/a"),
        ("http://h/caf%C3%A9%20x.txt", "h/café x.txt"),
        ("http://h/..%2F..%2Fout", "h/..%2F..%2Fout"),
        ("http://h/%FF%00", "h/%FF%00"),
        ("http://h/.htaccess", "h/%2Ehtaccess"),
        ("http://.gromit/x", "%2Egromit/x"),
        ("http://../x", ".%2E/x"),
        ("gopher://h/0/a.txt", "h/0/a.txt"),
    ],
)
def test_a_url_is_saved_as_host_port_and_path(url, path):
    assert named(url) == {url: path}


def test_a_name_with_a_query_ends_as_its_type_requires():
    assert natural("http://h/s.css?v=1")[-1].endswith(".css")
    assert natural("http://h/font?family=x", "text/css")[-1].endswith(".css")
    assert natural("http://h/p.php?id=1", "text/html")[-1].endswith(".html")


def test_a_folder_keeps_its_name_unless_a_file_had_it_first():
    assert named("http://h/blog", "http://h/blog/a")["http://h/blog/a"] == "h/blog/a"
    first = named("http://h/blog/a", given=["h/blog"])["http://h/blog/a"]
    second = named("http://h/blog/b", given=["h/blog", first])["http://h/blog/b"]
    assert first.startswith("h/blog~") and second == first.removesuffix("a") + "b"


PIECES = ["a", "A", "%61", "/", "/", "?", ".", "%2E", "%2F", "_index.html", "80", "é", "e\u0301"]
URLS = st.builds(
    lambda start, pieces: urls.normalize(start + "".join(pieces)),
    st.sampled_from(["http://h/", "https://h/", "https://h:80/", "http://../", "http://.gromit/"]),
    st.lists(st.sampled_from([*PIECES, "語" * 90, ("x" * 190 + "/") * 8]), max_size=5),
)


@settings(max_examples=60, deadline=None, database=None)
@given(st.sets(URLS, max_size=12), st.sets(URLS, max_size=12))
def test_no_two_urls_share_a_file_over_several_runs(first, second):
    found = named(*first)
    found |= named(*second - first, given=found.values())
    paths = [path.casefold() for path in found.values()]
    assert len(set(paths)) == len(first | second)
    for path in paths:
        names = path.split("/")
        assert not {"", ".", "..", ".gromit"} & set(names)
        assert max(len(name.encode()) for name in names) < 256 and len(path.encode()) < 1024
        assert not any(other.startswith(path + "/") for other in paths)


def test_no_symbolic_link_leads_a_write_out_of_the_folder(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    root.mkdir()
    outside.mkdir()
    (outside / "kept").write_text("mine")
    (root / "folder").symlink_to(outside)
    (root / "file").symlink_to(outside / "kept")
    with pytest.raises(OSError, match="symbolic link"):
        Folder(root).write("folder/kept", b"theirs")
    Folder(root).write("file", b"theirs")
    assert (root / "file").read_text() == "theirs"
    assert [path.read_text() for path in outside.iterdir()] == ["mine"]
