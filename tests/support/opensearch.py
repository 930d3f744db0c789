"""A scratch OpenSearch server on loopback, and a TLS gateway with a login to put before it."""

import base64
import http.client
import json
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme

JVM_OPTIONS = """\
-Xms384m
-Xmx384m
-XX:+UseSerialGC
-XX:TieredStopAtLevel=1
-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}
"""


def find_program():
    tools = os.environ.get("WEBBASE_TEST_TOOLS")
    program = tools and shutil.which("opensearch", path=Path(tools, "bin"))
    program = program or shutil.which("opensearch")
    if not program:
        reason = "needs the opensearch program, on PATH or in $WEBBASE_TEST_TOOLS/bin"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return Path(program)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class OpenSearchServer:
    """Runs inside its `with` block. `stop` and `start` keep the data and the port."""

    def __init__(self):
        self.program = find_program()
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.home = Path(tempfile.mkdtemp(prefix="webbase-opensearch-"))
        try:
            self._furnish()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.home)

    def spec(self, name="pages"):
        return f"opensearch+http://127.0.0.1:{self.port}/{name}"

    def request(self, method, path, body=None):
        """The server's JSON answer, whatever its status."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            data = None if body is None else json.dumps(body)
            connection.request(method, path, data, {"Content-Type": "application/json"})
            return json.load(connection.getresponse())

    def _furnish(self):
        installed = self.program.resolve().parents[1]
        for name in ("bin", "lib", "modules", "agent", "jdk"):
            if (installed / name).exists():
                (self.home / name).symlink_to(installed / name)
        for name in ("config", "data", "logs", "plugins", "extensions", "tmp"):
            (self.home / name).mkdir()
        config = self.home / "config"
        shutil.copy(installed / "config/log4j2.properties", config)
        stock = (installed / "config/jvm.options").read_text().splitlines()
        needed = [line for line in stock if "-javaagent" in line and not line.startswith("#")]
        (config / "jvm.options").write_text(JVM_OPTIONS + "\n".join(needed))
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": 0,
            "http.max_content_length": "10mb",  # As on Amazon's smaller instances.
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (config / "opensearch.yml").write_text(json.dumps(settings))
        self.account = {}
        if os.geteuid() == 0:
            # OpenSearch must be run by an unprivileged user.
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in [self.home, *self.home.iterdir(), *config.iterdir()]:
                os.lchown(path, nobody.pw_uid, nobody.pw_gid)

    def start(self):
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_HOME": str(self.home),
            "OPENSEARCH_TMPDIR": str(self.home / "tmp"),
        }
        java = shutil.which("java", path=self.program.parent) or shutil.which("java")
        if java and not (self.home / "jdk").exists():
            environment["OPENSEARCH_JAVA_HOME"] = str(Path(java).resolve().parents[1])
        log = self.home / "output.log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [self.program.resolve()],
                cwd=self.home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                **self.account,
            )
        deadline = time.monotonic() + 240
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                health = self.request("GET", "/_cluster/health")
                if health.get("status") in ("yellow", "green"):
                    return
            except (OSError, http.client.HTTPException):
                pass
            time.sleep(0.2)
        pytest.fail(f"OpenSearch did not start:\n{log.read_text()[-3000:]}")

    def stop(self):
        """Kill it, as a crash would."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self):
        self.stop()
        self.start()


@contextmanager
def gateway(server, user, password, ca_file):
    """The port of an HTTPS front for the server, whose conda-forge build has no security plugin."""
    login = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, data = 401, b"Unauthorized"
            if self.headers.get("Authorization") == login:
                with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as upstream:
                    upstream.request(self.command, self.path, body, dict(self.headers))
                    response = upstream.getresponse()
                    status, data = response.status, response.read()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_PUT = do_POST = do_DELETE = forward

        def log_message(self, *arguments):
            pass

    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as front:
        front.socket = context.wrap_socket(front.socket, server_side=True)
        threading.Thread(target=front.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield front.server_port
        finally:
            front.shutdown()


_shared = None


@contextmanager
def shared_server():
    """One server for all the fixtures that hold it at the same time."""
    global _shared
    if _shared is not None:
        yield _shared
        return
    with OpenSearchServer() as _shared:
        try:
            yield _shared
        finally:
            _shared = None
