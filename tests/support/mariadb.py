"""A scratch MariaDB in a folder of its own."""

import contextlib
import getpass
import os
import select
import shutil
import socket as sockets
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pymysql
import pytest


def cannot_run(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def program(name, advice):
    """A server's path. Without it the test is left out, but in CI it fails."""
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")
    if not found:
        cannot_run(f"{name} is not installed: {advice}")
    return found


def connect(socket, base=None):
    return pymysql.connect(unix_socket=socket, user="root", database=base, autocommit=True)


class MariaDB:
    """With `tcp` it has a loopback port too, and an account for all bases named `t...`."""

    def __init__(self, *options, tcp=False):
        self._program = program("mariadbd", "the MySQL tests need MariaDB's server")
        self._options, self.port = options, None
        if tcp:
            with sockets.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="mariadb-")
        self.socket = f"{self._folder}/socket"
        self.data = Path(self._folder, "data")
        self._common = [
            *("--no-defaults", f"--datadir={self.data}", f"--user={getpass.getuser()}"),
            f"--tmpdir={self._folder}",
        ]
        install = ["mariadb-install-db", *self._common, "--auth-root-authentication-method=normal"]
        subprocess.run([*install, "--skip-test-db"], check=True, capture_output=True)
        self.start()
        if self.port:
            self.sql("CREATE USER wb@'%' IDENTIFIED BY 'pw'", "GRANT ALL ON `t%`.* TO wb@'%'")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self, *options):
        network = ["--bind-address=127.0.0.1", f"--port={self.port}"]
        listen = [f"--socket={self.socket}", *(network if self.port else ["--skip-networking"])]
        command = [self._program, *self._common, *listen, *self._options, *options]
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

    def sql(self, *statements):
        with connect(self.socket) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def url(self, base):
        return f"mysql://wb:pw@127.0.0.1:{self.port}/{base}"

    def my_cnf(self, shell, *lines):
        account = ["[client]", "user=wb", "password=pw", "host=127.0.0.1", f"port={self.port}"]
        (shell.home / ".my.cnf").write_text("\n".join([*account, *lines, ""]))


class Relay:
    """TCP to a server's socket. After `forget`, open connections are silent and new ones work."""

    def __init__(self, target):
        self._target, self._epoch = target, 0
        self._listener = sockets.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def forget(self):
        self._epoch += 1

    def close(self):
        self.forget()
        self._listener.shutdown(sockets.SHUT_RDWR)
        for one in self._sockets:
            one.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], sockets.socket(sockets.AF_UNIX)
                far.connect(self._target)
                self._sockets += [near, far]
                threading.Thread(target=self._pump, args=(near, far), daemon=True).start()

    def _pump(self, near, far):
        epoch = self._epoch
        with contextlib.suppress(OSError, ValueError):
            while True:
                for one in select.select([near, far], [], [], 0.1)[0]:
                    if epoch != self._epoch:
                        return
                    if not (data := one.recv(65536)):
                        near.close()
                        far.close()
                        return
                    (far if one is near else near).sendall(data)
