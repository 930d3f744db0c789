"""Fixtures that run the installed commands in a scratch home, on SQLite or MariaDB."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import uuid
from datetime import datetime

import pytest

from crawler import Crawler as Library
from tests.support import forked, template
from tests.support.mariadb import MariaDB, connect
from tests.support.servers import Gopher, Site

# A background job ignores SIGINT, and the commands it starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def scratch_mariadb():
    # No test cuts its power, and making a file for each table is most of what a new base costs.
    with MariaDB("--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0") as server:
        yield server


@pytest.fixture
def mysql_socket(database, request):
    """Makes a test run on both databases. None stands for SQLite."""
    if database == "mariadb":
        return request.getfixturevalue("scratch_mariadb").socket
    return None if database == "sqlite" else database


class Shell:
    """Runs commands with a home and a working folder of their own."""

    def __init__(self, folder):
        self.home, self.cwd, self.started = folder / "home", folder / "work", []
        self.home.mkdir()
        self.cwd.mkdir()
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().endswith("_PROXY") and not name.startswith(("WEBBASE_", "XDG_"))
        } | {"HOME": str(self.home)}
        self.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), self.env["PATH"]])
        # Compiling every module anew would take most of each command's time.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    def start(self, *words, env=None):
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.cwd,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.started.append(process)
        return process

    def run(self, *words, code=0, env=None, seconds=50, fork=False):
        if fork:
            status, out, err = forked.run(words, self.env | (env or {}), self.cwd, seconds)
        else:
            process = self.start(*words, env=env)
            out, err = process.communicate(timeout=seconds)
            status = process.returncode
        err = err.decode(errors="replace")
        assert status in (code if isinstance(code, tuple) else (code,)), err
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(words, status, out, err)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


class Crawler:
    """The crawler command, bound to one base."""

    def __init__(self, shell, socket, fork=False):
        self.shell, self.socket, self.fork = shell, socket, fork
        self.dir, self.base = shell.home / "data", f"t{uuid.uuid4().hex}"
        self.command = ["crawler", "-dir", self.dir]
        if socket:
            self.command += ["-socket", socket, "-user", "root", "-base", self.base]

    def run(self, *words, **how):
        return self.shell.run(*self.command, *words, fork=self.fork, **how)

    def start(self, *words):
        return self.shell.start(*self.command, *words)

    def json(self, *words, **how):
        return json.loads(self.run("-json", *words, **how).stdout)

    def crawl(self, url, *options, **how):
        """Register a home page, by default with no delay and no limit, and crawl it."""
        defaults = {"-robot_delay": 0, "-depth": -1}
        missing = [word for pair in defaults.items() if pair[0] not in options for word in pair]
        return self.json(*missing, *options, "--", url, **how)

    def update(self, *options, **how):
        return self.json("-update", *options, **how)

    def refresh(self, *options, **how):
        return self.update("-noheuristics", *options, **how)

    def hits(self, query):
        with self.library() as library:
            return library.search(query, 1000).as_json()["hits"]

    def library(self, config=os.devnull):
        """For setting up and checking: starting a command takes longer than either."""
        where = {"socket": self.socket, "user": "root", "base": self.base}
        if not self.socket:
            where = {"db": f"sqlite:///{self.dir}/webbase.sqlite3"}
        return Library(dir=self.dir, config=config, **where)

    def search(self, query):
        urls = [hit["url"] for hit in self.hits(query)]
        assert len(urls) == len(set(urls)), "a URL is in the index twice"
        return set(urls)

    def text(self, url):
        return self.run("-text", url).stdout.decode()

    def changes(self, kind):
        rows = self.sql(f"SELECT url FROM changes WHERE kind = '{kind}'")
        return {row["url"] for row in rows}

    def configure(self, toml):
        path = self.shell.home / ".config/webbase/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(toml)

    def indexed(self):
        return self.search("leaf")

    def sql(self, query):
        if self.socket:
            connection = connect(self.socket, self.base)
        else:
            connection = sqlite3.connect(self.dir / "webbase.sqlite3", isolation_level=None)
        with contextlib.closing(connection):
            cursor = connection.cursor()
            cursor.execute(query)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def row(self, url):
        (row,) = (row for row in self.sql("SELECT * FROM pages") if row["url"] == url)
        return row

    def status(self, url):
        return self.row(url)["status"]

    def days_until_due(self, url):
        row = self.row(url)
        checked, due = (datetime.fromisoformat(str(row[k])) for k in ("checked_at", "due_at"))
        return round((due - checked).total_seconds() / 86400, 3)


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    shell.close()


@pytest.fixture
def crawler(shell, mysql_socket, request):
    crawler = Crawler(shell, mysql_socket, fork=True)
    template.copy_to(crawler)
    with crawler.library() as library:
        library.create(index=request.config.getoption("--index"))
    yield crawler
    if mysql_socket:
        for process in shell.started:
            process.kill()
        crawler.sql(f"DROP DATABASE {crawler.base}")


@pytest.fixture
def serve():
    """Starts HTTP sites, each on a loopback address of its own."""
    sites = []

    def start(pages):
        sites.append(Site(pages, f"127.0.0.{len(sites) + 1}"))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


@pytest.fixture
def gopher():
    server = Gopher({}, "127.0.0.1")
    yield server
    server.stop()
