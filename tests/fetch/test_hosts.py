import pickle
import tomllib

import pytest

from crawler.fetch.network.endpoint import endpoint_of
from crawler.settings.host_table import parse_hosts
from webbase import UsageError


@pytest.fixture
def parse(tmp_path):
    (tmp_path / "file.pem").touch()
    return lambda text: parse_hosts(tomllib.loads(text)["hosts"], tmp_path)


@pytest.mark.parametrize(
    "lines",
    [
        'user = "me"\npassword = "p:w"',
        'Username = "me"\npassword = "p:w"',
        'auth = "me:p:w"',
        'headers = { authorization = "Basic bWU6cDp3" }',
        'headers = ["Authorization: Basic bWU6cDp3"]',
    ],
)
def test_a_login_may_be_spelt_in_the_usual_ways(parse, lines):
    host = parse(f'[hosts."A.test"]\n{lines}').find(endpoint_of("http://a.test/"))
    assert host.headers == {"Authorization": "Basic bWU6cDp3"}


def test_a_table_with_a_port_refines_the_one_without(parse):
    hosts = parse(
        '[hosts."a.test:443"]\ntoken = "t"\n'
        '[hosts."a.test"]\nrobots = false\nuser = "me"\n'
        '[hosts."[::1]:80"]\nrobots = false\n'
        '[hosts."bücher.test"]\nrobots = false'
    )
    assert hosts.find(endpoint_of("https://a.test/")).headers == {"Authorization": "Bearer t"}
    for url in (
        "https://a.test/",
        "gopher://a.test/",
        "http://[::1]/",
        "http://xn--bcher-kva.test/",
    ):
        assert not hosts.obeys_robots(url)
    for url in ("http://www.a.test/", "https://[::1]/", "mailto:me@a.test"):
        assert hosts.obeys_robots(url)


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ('pasword = "hunter2"', "did you mean password"),
        ('password = "hunter2"', "password needs user"),
        ('bearer = ["hunter2"]', "bearer must be text"),
        ('token = "hunter2\\nX: y"', "token holds a line break"),
        ('token = "hunter2"\nbearer = "hunter2"', "token and bearer"),
        ('token = "hunter2"\nuser = "me"', "token cannot be combined"),
        ('auth = "hunter2"', "auth must be"),
        ('passwd = "hunter2"', "did you mean password"),
        ('headers = { "Key: hunter2" = "" }', "headers has a name"),
        ('headers = { Content-Length = "5" }', "headers may not set"),
        ('cookies = "hunter2"', "cookies must each"),
        ('proxy = "socks4://me:hunter2@proxy.test"', "proxy must be"),
        ('token = "hunter2"\ndigest = true', "digest needs user"),
        ('robots = "hunter2"', "robots must be true or false"),
        ('client_key = "hunter2"', "client_key names no readable file"),
        ('key = "file.pem"', "key needs cert"),
    ],
)
def test_a_mistake_is_named_and_the_secret_is_not(parse, lines, named):
    with pytest.raises(UsageError) as error:
        parse(f'[hosts."a.test"]\n{lines}')
    message = str(error.value)
    assert "a.test" in message and named in message
    assert "hunter2" not in message and "\n" not in message


@pytest.mark.parametrize(
    "text",
    [
        '[hosts."https://me:hunter2@a.test/"]',
        '[hosts."*.a.test"]',
        '[hosts."a.test:99999"]',
        '[hosts."a.test"]\n[hosts."A.test"]',
        "[hosts.a.test]\nrobots = false",
        '[hosts]\ntoken = "hunter2"',
        'hosts = "hunter2"',
    ],
)
def test_a_table_must_name_one_host(parse, text):
    with pytest.raises(UsageError, match="hosts") as error:
        parse(text)
    assert "hunter2" not in str(error.value)


def test_settings_travel_between_processes_and_print_no_secret(parse):
    hosts = parse(
        '[hosts."a.test"]\ntoken = "hunter2"\ncookies = { k = "hunter2" }\ncert = "file.pem"\n'
        'key_password = "hunter2"\nproxy = "me:hunter2@proxy.test:3128"'
    )
    assert pickle.loads(pickle.dumps(hosts)) == hosts
    assert "hunter2" not in repr(hosts) and "Basic" not in repr(hosts)
