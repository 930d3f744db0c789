"""A scratch MariaDB in a folder of its own."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time

import pymysql
import pytest


def program(name, advice):
    """A server's path. Without it the test is left out, but in CI it fails."""
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: {advice}")
    return found


def connect(socket, base=None):
    return pymysql.connect(unix_socket=socket, user="root", database=base, autocommit=True)


class MariaDB:
    def __init__(self, *options):
        self._program = program("mariadbd", "the MySQL tests need MariaDB's server")
        self._options = options

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="mariadb-")
        self.socket = f"{self._folder}/socket"
        self._common = [
            *("--no-defaults", f"--datadir={self._folder}/data", f"--user={getpass.getuser()}"),
            f"--tmpdir={self._folder}",
        ]
        install = ["mariadb-install-db", *self._common, "--auth-root-authentication-method=normal"]
        subprocess.run([*install, "--skip-test-db"], check=True, capture_output=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        listen = [f"--socket={self.socket}", "--skip-networking"]
        command = [self._program, *self._common, *listen, *self._options]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while True:
            assert self.process.poll() is None, "MariaDB did not start"
            try:
                return connect(self.socket).close()
            except pymysql.OperationalError:
                time.sleep(0.05)

    def stop(self):
        self.process.terminate()
        self.process.wait()
