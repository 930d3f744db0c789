import pytest

from crawler.cli.gromit_arguments import Script
from crawler.mirror.settings import MirrorSettings
from crawler.policy.options.filter_expression import Filter
from webbase import UsageError

URL = "http://h/"


@pytest.fixture(autouse=True)
def folders(shell, monkeypatch):
    monkeypatch.chdir(shell.cwd)
    monkeypatch.setenv("HOME", str(shell.home))


def read(*words):
    script = Script()
    script.read_rc_files()
    script.read_words(words)
    return script


def test_options_add_up_and_apply_to_later_urls():
    script = read("--retry-max", "2", URL, "http://i/", "-mirror", "--delay=1", "http://j/", "-q")
    (first, both), (second, _) = script.sites
    assert (first, both) == (MirrorSettings(retry_max=2), [URL, "http://i/"])
    assert second == MirrorSettings(retry_max=2, delay=1, text_only=False, rewrite_urls=True)
    assert script.notices == ["-q has no effect: options apply to the URLs after them"]


def test_the_search_for_rc_files_ends_without_chain(shell):
    (shell.home / ".gromitrc").write_text("set delay 2\nset from\ndebug off\n")
    (shell.cwd / ".gromitrc").write_text("set delay 1\nset from a@h\ndebug\n")
    assert read(URL).settings == MirrorSettings(delay=1, sender="a@h", debug=True)
    (shell.cwd / ".gromitrc").write_text("chain\nset delay 1\nset from a@h\ndebug\n")
    assert read(URL).settings == MirrorSettings(delay=2)


def test_an_rc_file_is_read_once_when_home_is_the_current_folder(shell, monkeypatch):
    (shell.home / ".gromitrc").write_text("echo hello  there\nchain\n")
    monkeypatch.chdir(shell.home)
    assert read(URL).echoes == ["hello  there"]


def test_saved_settings_load_as_they_were(shell):
    words = "-mirror -debug -nolog -to out -include http://h/a -exclude http://h/b --max_files 3"
    words += " --delay 5,0800-1800=wait --delay_offset -1.5 --webhost h --webpath m --from a@h"
    saved = read(*words.split(), "--useragent", "law bot #1", "-save", "rc")
    (shell.cwd / "rc").write_text(saved.saves["rc"], encoding="utf-16")
    loaded = read("--no_cgi", "0", "-include", "http://old/", "-load", "rc", URL).settings
    assert loaded == saved.settings
    assert loaded.link_prefix == "http://h/m/"


def test_head_delay_is_accepted_with_a_notice():
    assert "sends no HEAD" in read("--head_delay", "5", URL).notices[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-miror", URL], "did you mean -mirror"),
        ([URL, "--delay"], "--delay needs a value"),
        (["-to", "-mirror", URL], "-to needs a value"),
        (["--delay", "1,0800-2500=2", URL], "--delay: .*'0800-2500=2'"),
        (["--no_cgi", URL], "--no_cgi: expected 1 or 0"),
        (["--force_cache", "7", URL], "--force_cache: expected -1"),
        (["--db_temp", "nowhere", URL], "--db_temp: nowhere"),
        (["--log_file", "no/log", URL], "--log_file: no/log"),
        (["-load", "absent", URL], "cannot read absent"),
        (["example.org"], "has no scheme"),
        (["-mirror"], "no URL"),
    ],
)
def test_a_wrong_option_is_named(words, message):
    with pytest.raises(UsageError, match=message):
        read(*words)


@pytest.mark.parametrize(
    "line", ["sett delay 1", "set dely 1", "set delay soon", "set", "include", "debug 2", "chain x"]
)
def test_a_wrong_rc_line_is_named(shell, line):
    (shell.cwd / ".gromitrc").write_text(f"# mine\n\n{line}\n")
    with pytest.raises(UsageError, match=r"\.gromitrc, line 3: "):
        read(URL)


@pytest.mark.parametrize(
    ("url", "raw", "mirror"),
    [
        ("http://www.cgi.org/a.html", True, True),
        ("http://h/s.css?v=1", False, True),
        ("http://h/p?file=s.css?", False, False),
        ("http://h/cgi-bin/a.css", False, False),
        ("http://h/a.cgi/more", False, False),
    ],
)
def test_no_cgi_lets_only_a_mirrors_static_files_have_a_query(url, raw, mirror):
    for text_only, wanted in ((True, raw), (False, mirror)):
        rule = Filter(MirrorSettings(text_only=text_only).home_options()["filter"])
        assert (not rule.refusal(url)) == wanted
