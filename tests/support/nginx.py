"""nginx on loopback, serving a folder and counting what it is asked."""

import contextlib
import getpass
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.mariadb import program

DEBIAN_DOCS = {
    "python": "/usr/share/doc/python3.11/html",
    "postgresql": "/usr/share/doc/postgresql-doc-15/html",
    "sqlite": "/usr/share/doc/sqlite3",
}

CONFIG = """
daemon off; user {user}; worker_processes 1; pid {folder}/pid; error_log {folder}/errors crit;
events {{ worker_connections 2048; }}
http {{
    include /etc/nginx/mime.types; default_type application/octet-stream;
    sendfile on; keepalive_requests 1000000;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    log_format plain '$status $sent_http_content_type $request_uri';
    access_log {folder}/log plain;
    server {{ listen 127.0.0.1:{port}; root {root}; absolute_redirect off; {extra} }}
}}
"""


def copy_debian_docs(root):
    """The three documentation sites, each in a folder of its own. Returns their paths."""
    for name, source in DEBIAN_DOCS.items():
        shutil.copytree(source, root / name, ignore_dangling_symlinks=True)
    return [f"/{name}/index.html" for name in DEBIAN_DOCS]


class Nginx:
    def __init__(self, root, extra=""):
        self.root, self._extra = root, extra

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="nginx-"))
        self.port = None
        # A further port that the caller has chosen is still free, and may be offered again.
        while self.port is None or f":{self.port} " in self._extra:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
        values = {"folder": self._folder, "port": self.port, "root": self.root}
        config = self._folder / "config"
        config.write_text(CONFIG.format(user=getpass.getuser(), extra=self._extra, **values))
        command = [program("nginx", "it serves real sites"), "-c", config, "-e", "/dev/null"]
        self._process = subprocess.Popen(command)
        while True:
            assert self._process.poll() is None, "nginx did not start"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self._folder)

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.port}{path}"

    def answers(self):
        """The status, type and path of each page request since the last call."""
        log = self._folder / "log"
        lines = [line.split(" ", 2) for line in log.read_text().splitlines()]
        log.write_text("")
        return [
            (int(status), kind, path)
            for status, kind, path in lines
            if path != "/robots.txt" and "webbase-probe-" not in path
        ]
