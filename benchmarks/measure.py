"""Timing a command, with the peak memory of all its processes together."""

import contextlib
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.mariadb import connect

ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE"
    and not name.upper().endswith("_PROXY")
    and not name.startswith("WEBBASE_")
} | {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    private: float
    """The peak in megabytes without mapped files, which the system can take back at any time."""
    output: bytes = b""

    @property
    def json(self):
        return json.loads(self.output)


def _memories(process):
    with contextlib.suppress(psutil.Error, OSError):
        yield process.memory_info()
        # psutil's own search for children reads all of /proc, which would cost a part of a core.
        for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                yield from _memories(psutil.Process(int(child)))


def _cpu_seconds():
    """Of the commands that have ended, with the processes that they waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*words, codes=(0,), cwd=None, env=None, timeout=None):
    peak, private, done = 0, 0, threading.Event()

    def watch():
        nonlocal peak, private
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(process.pid)
            while not done.wait(0.1):
                memories = list(_memories(root))
                peak = max(peak, sum(each.rss for each in memories))
                private = max(private, sum(each.rss - each.shared for each in memories))

    began, cpu_before = time.perf_counter(), _cpu_seconds()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        map(str, words), cwd=cwd, env=ENVIRONMENT | (env or {}), **pipes
    ) as process:
        threading.Thread(target=watch, daemon=True).start()
        try:
            output, errors = process.communicate(timeout=timeout)
        finally:
            done.set()
            process.kill()
    seconds = time.perf_counter() - began
    assert process.returncode in codes, errors.decode()
    return Cost(seconds, _cpu_seconds() - cpu_before, peak / 2**20, private / 2**20, output)


def median(costs):
    return {
        "seconds": round(statistics.median(cost.seconds for cost in costs), 3),
        "cpu seconds": round(statistics.median(cost.cpu_seconds for cost in costs), 2),
        "megabytes": round(statistics.median(cost.megabytes for cost in costs)),
        "private": round(statistics.median(cost.private for cost in costs)),
    }


class ScratchBase:
    """A base on the benchmark's MariaDB, with the `crawler` command bound to it.

    With `source`, the command runs the code in that folder.
    """

    def __init__(self, server, index, source=None):
        self._env = {"PYTHONPATH": str(source)} if source else {}
        self.socket, self.name, self.index = server.socket, f"b{uuid.uuid4().hex}", index

    def __enter__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="webbase-"))
        self.settings = {"socket": self.socket, "user": "root", "base": self.name}
        self.config = self.dir / "config.toml"
        self.config.touch()
        self.run("-create", "-index", self.index)
        return self

    def __exit__(self, *_):
        self.sql(f"DROP DATABASE {self.name}")
        shutil.rmtree(self.dir)

    def run(self, *words, env=(), **how):
        where = ["-dir", self.dir, "-socket", self.socket, "-user", "root", "-base", self.name]
        how["env"] = self._env | dict(env)
        return measure("crawler", *where, "-config", self.config, "-json", *words, **how)

    def sql(self, query):
        with connect(self.socket, self.name) as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchall()

    def statements(self):
        """By the whole server so far."""
        return sum(int(n) for _, n in self.sql("SHOW GLOBAL STATUS LIKE 'Questions'"))

    def rows_read(self):
        """By the whole server so far."""
        return sum(int(n) for _, n in self.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
