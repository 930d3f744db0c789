import pickle

import pytest

from indexer_hooks.index_size_options import Tuning
from webbase.errors import UsageError


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MIFLUZ_CONFIG", raising=False)
    return tmp_path / ".mifluz"


def test_nothing_is_set_unless_it_is_given():
    assert pickle.loads(pickle.dumps(Tuning.load())) == Tuning(None, None, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_file_is_read_as_people_save_it(saved, encoding, newline):
    lines = [
        "# réglages",
        "",
        "  wordlist_cache_size : 20Mb  # plenty",
        "wordlist_wordkey_description: Word 24/DocID 32",
        "WORDLIST_PAGE_SIZE:\\",
        "\t8192",
        "wordlist_compress = false",
    ]
    saved.write_bytes(newline.join(lines).encode(encoding))
    assert Tuning.load() == Tuning(20 << 20, 8192, False)


def test_options_win_over_the_file(saved):
    saved.write_text("wordlist_cache_size: 1\nwordlist_page_size: 2\nwordlist_compress: 1\n")
    assert Tuning.load(cache_size=0, compress=0) == Tuning(0, 2, False)


def test_the_variable_names_another_file_which_must_exist(saved, tmp_path, monkeypatch):
    saved.write_text("wordlist_page_size: 1")
    monkeypatch.setenv("MIFLUZ_CONFIG", str(tmp_path / "other"))
    with pytest.raises(UsageError, match="other"):
        Tuning.load()
    (tmp_path / "other").write_text("wordlist_cache_size: 5")
    assert Tuning.load() == Tuning(cache_size=5)


@pytest.mark.parametrize(
    "line", ["nonsense", "wordlist_cache_size: -1", "wordlist_page_size:", "wordlist_compress: 2"]
)
def test_a_bad_line_is_named(saved, line):
    saved.write_text(f"# first\n{line}\n")
    with pytest.raises(UsageError, match=r"\.mifluz, line 2: "):
        Tuning.load()
