"""TLS to the database, as `~/.my.cnf` and the URL ask for it."""

import os

import pytest
import trustme

from tests.support.mariadb import MariaDB
from webbase import UsageError, WebbaseError
from webbase.db import user_sql
from webbase.db.base_location import locate
from webbase.db.database import Database

pytestmark = pytest.mark.xdist_group("tls")


@pytest.fixture(scope="module")
def plain_db():
    with MariaDB("--skip-ssl", tcp=True) as server:
        server.sql("CREATE DATABASE t")
        yield server


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Like the one that MySQL makes for itself, the server's certificate does not name the host."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    for name in ("server", "client"):
        issued = authority.issue_cert(f"{name}.invalid")
        issued.private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    return folder


@pytest.fixture(scope="module")
def tls_db(files):
    own = [f"--ssl-{part}={files}/server.pem" for part in ("cert", "key")]
    with MariaDB(*own, f"--ssl-ca={files}/ca.pem", tcp=True) as server:
        server.sql("CREATE DATABASE t")
        yield server


@pytest.fixture(params=["my.cnf", "URL"])
def is_encrypted(request, shell, files, monkeypatch):
    """Connects with these settings. `@` stands for the folder of the certificates."""
    monkeypatch.setenv("HOME", str(shell.home))

    def connect(server, settings):
        lines = settings.replace("@", f"{files}/").split()
        if request.param == "URL":
            address = locate(f"{server.url('t')}?{'&'.join(lines)}")
        else:
            server.my_cnf(shell, *lines)
            address = locate(base="t")
        with user_sql.select(Database(address), "SHOW STATUS LIKE 'Ssl_cipher'") as (_, rows):
            ((_, cipher),) = rows
        return bool(cipher)

    return connect


def create(shell, *where, **how):
    where = where or ("-base", f"t{os.urandom(4).hex()}")
    return shell.run("crawler", "-dir", shell.home / "d", *where, "-create", fork=True, **how)


@pytest.mark.parametrize("line", ["ssl-mode=REQUIRED", "ssl-verify-server-cert", "ssl"])
def test_my_cnf_that_demands_tls_is_not_served_in_the_clear(shell, plain_db, line):
    plain_db.my_cnf(shell, line)
    assert "SSL is required" in create(shell, code=1).stderr


def test_my_cnf_with_verify_identity_refuses_a_strangers_certificate(shell, tls_db):
    tls_db.my_cnf(shell, "ssl-mode=VERIFY_IDENTITY")
    assert "certificate verify failed" in create(shell, code=1).stderr


def test_my_cnf_with_verify_ca_does_not_check_the_host_name(shell, tls_db, files):
    tls_db.my_cnf(shell, f"ssl-ca={files}/ca.pem", "ssl-mode=VERIFY_CA")
    create(shell)


@pytest.mark.parametrize("settings", ["ssl_ca={}/ca.pem&ssl_verify_cert=true", "ssl=true"])
def test_a_url_takes_the_arguments_of_pymysql(shell, tls_db, files, settings):
    create(shell, "-db", f"{tls_db.url(f't{os.urandom(4).hex()}')}?{settings.format(files)}")


@pytest.mark.parametrize("line", ["!include {}/secret.cnf", "!includedir {}"])
def test_my_cnf_may_include_the_file_with_the_password(shell, plain_db, line):
    (shell.cwd / "secret.cnf").write_text("[client]\npassword=pw\n")
    plain_db.my_cnf(shell, line.format(shell.cwd))
    my_cnf = shell.home / ".my.cnf"
    my_cnf.write_text(my_cnf.read_text().replace("password=pw\n", ""))
    shell.run("mariadb", f"--defaults-file={my_cnf}", "-e", "SELECT 1")
    create(shell)


def test_tls_is_used_where_it_is_offered(is_encrypted, plain_db, tls_db):
    for settings in ("", "ssl-mode=preferred"):
        assert is_encrypted(tls_db, settings)
        assert not is_encrypted(plain_db, settings)
    for settings in ("ssl-mode=DISABLED", "ssl=0", "ssl_disabled=true"):
        assert not is_encrypted(tls_db, settings)
    assert is_encrypted(tls_db, "ssl-mode=DISABLED ssl=1")


def test_an_authority_is_checked_unless_the_mode_says_otherwise(is_encrypted, plain_db, tls_db):
    assert is_encrypted(tls_db, "ssl-ca=@ca.pem")
    assert is_encrypted(tls_db, "ssl-ca=@stranger.pem ssl-mode=REQUIRED")
    with pytest.raises(WebbaseError, match="certificate verify failed"):
        is_encrypted(tls_db, "ssl-ca=@stranger.pem")
    with pytest.raises(WebbaseError, match="SSL is required"):
        is_encrypted(plain_db, "ssl-ca=@ca.pem")


@pytest.mark.parametrize(
    "demand", ["ssl-mode=VERIFY_IDENTITY", "ssl-verify-server-cert=1", "ssl_verify_identity=true"]
)
def test_a_certificate_for_another_host_is_refused(is_encrypted, tls_db, demand):
    with pytest.raises(WebbaseError, match="mismatch"):
        is_encrypted(tls_db, f"ssl-ca=@ca.pem {demand}")


def test_an_account_may_need_a_certificate_of_its_own(is_encrypted, tls_db):
    tls_db.sql("ALTER USER wb@'%' REQUIRE X509")
    try:
        assert is_encrypted(tls_db, "ssl-cert=@client.pem ssl-key=@client.pem")
        with pytest.raises(WebbaseError, match="Access denied"):
            is_encrypted(tls_db, "ssl-mode=REQUIRED")
    finally:
        tls_db.sql("ALTER USER wb@'%' REQUIRE NONE")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("ssl-mode=always", "takes one of"),
        ("ssl-mode=VERIFY_CA", "needs ssl_ca"),
        ("ssl-ca=@gone.pem", "gone.pem"),
        ("ssl-cert=@ca.pem", "cannot use"),
        ("ssl-fp=00:11", "ssl_fp is not supported"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(is_encrypted, tls_db, settings, cause):
    with pytest.raises(UsageError, match=cause):
        is_encrypted(tls_db, settings)


def test_a_url_without_a_password_takes_that_of_the_environment(monkeypatch):
    monkeypatch.setenv("MYSQL_PWD", "p@ss/%41#")
    assert locate("mysql://webbase@127.0.0.1/t").url.password == "p@ss/%41#"
    assert locate("mysql://webbase:own@127.0.0.1/t").url.password == "own"
