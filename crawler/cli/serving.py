"""`-serve`: the listening socket, and the server's life."""

import errno
import logging
import os
import re
import socket
import sys
import threading
from pathlib import Path

from crawler.cli.call import Call
from crawler.cli.console import Stopped
from webbase import UsageError, WebbaseError

_ADDRESS = re.compile(r"(?:(?:\[(?P<v6>[^]]+)]|(?P<host>[^\s:/\[\]]+)):)?(?P<port>[0-9]{1,5})")
_LAST_ANSWERS_SECONDS = 2


def _parse(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise UsageError(
            "-serve: expected [HOST:]PORT with a port up to 65535, such as 8080, 0.0.0.0:8080"
            f" or [::1]:8080, not {address[:80]!r}"
        )
    return match["v6"] or match["host"] or "127.0.0.1", int(match["port"])


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"-serve: the host {host[:80]!r} is not known") from None
    family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL:
            raise UsageError(f"-serve: {host} is not an address of this machine") from None
        cause = os.strerror(error.errno or 0)
        raise WebbaseError(f"-serve: cannot listen on port {port} of {host}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def do_serve(call: Call) -> int:
    host, port = _parse(call.given["serve"])
    # A base that cannot be served is better heard of now than at the first request.
    _ = call.workspace.base.directory
    with _listen(host, port) as listener:
        return _serve(call, listener, host)


def _serve(call: Call, listener: socket.socket, name: str) -> int:
    import ipaddress

    import uvicorn

    from crawler.web.app import create_app
    from crawler.web.offer import Offer

    host, port = listener.getsockname()[:2]
    search_only = bool({**call.workspace.config.settings, **call.given}.get("search_only"))
    is_private = ipaddress.ip_address(host).is_loopback and not search_only
    config_file = call.given.get("config") or os.environ.get("WEBBASE_CONFIG")
    offer = Offer(
        search_only,
        private_name=name if is_private else None,
        config=Path(config_file).expanduser().absolute() if config_file else None,
    )
    app = create_app(call.workspace, call.console.warn, offer)
    # What it would log is the visitors' malformed requests.
    logging.getLogger("uvicorn").addHandler(logging.NullHandler())
    config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none", server_header=False)
    server, ended = uvicorn.Server(config), threading.Event()

    def run() -> None:
        try:
            server.run([listener])
        finally:
            ended.set()

    try:
        # Off the main thread uvicorn leaves the signals to us.
        threading.Thread(target=run, name="webbase-web", daemon=True).start()
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        more = "" if search_only else f", and the dashboard at {url}dashboard"
        call.console.summary({"url": url}, f"serving the search at {url}{more}")
        sys.stdout.flush()
        # A signal that lands on another thread is only acted on when this one wakes.
        while not ended.wait(0.5):
            pass
    except Stopped as stopped:
        server.should_exit = True
        ended.wait(_LAST_ANSWERS_SECONDS)
        return 128 + stopped.number
    raise WebbaseError("-serve: the web server has stopped")
