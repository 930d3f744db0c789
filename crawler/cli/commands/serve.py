"""`-serve`: the listening socket, and the server's life."""

import contextlib
import errno
import ipaddress
import logging
import os
import re
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler.cli.console import Stopped
from crawler.cli.invocation import Invocation
from crawler.policy.options import values
from crawler.settings.textfiles import read_text
from crawler.web.search_log import SearchLog
from crawler.web.serve_options import ServeOptions
from crawler.workspace import Workspace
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


def _scope(given: Mapping[str, Any], search_only: bool) -> str:
    from indexer_hooks.engines import query

    if "scope" not in given:
        return ""
    if not search_only:
        raise UsageError("-scope needs -search_only, since the dashboard shows the whole base")
    # An empty one is a shell variable that was never set, and must not open every page.
    if not given["scope"].strip():
        raise UsageError("-scope: expected filters such as tag:public, and got nothing")
    with values.blaming("-scope"):
        query.parse_scope(given["scope"])
    return str(given["scope"])


def _options(given: Mapping[str, Any], host: str, is_loopback: bool) -> ServeOptions:
    config = given.get("config") or os.environ.get("WEBBASE_CONFIG")
    # An empty one is a variable that was never set, and must not let everybody in.
    password = os.environ.get("WEBBASE_DASHBOARD_PASSWORD") or None
    is_public = "search_only" in given or bool(given.get("allow_origin")) or not is_loopback
    search_only = "search_only" in given or (is_public and password is None)
    with values.blaming("-stylesheet"):
        path = given.get("stylesheet")
        stylesheet = None if path is None else read_text(os.path.expanduser(path))
    return ServeOptions(
        search_only=search_only,
        is_public=is_public,
        password=password,
        private_name=None if is_public else host,
        config=Path(os.path.expanduser(config)).absolute() if config else None,
        scope=_scope(given, search_only),
        origins=tuple(given.get("allow_origin", ())),
        site_name=given.get("site_name"),
        stylesheet=stylesheet,
        search_log=SearchLog() if "log_searches" in given else None,
    )


def do_serve(call: Invocation) -> int:
    try:
        with serving(call) as sleep:
            while True:
                sleep()
    except Stopped as stopped:
        return 128 + stopped.number


@contextlib.contextmanager
def serving(call: Invocation) -> Iterator[Callable[[], None]]:
    """Serve from another thread. Gives a function that sleeps a second, or raises if that ends."""
    host, port = _parse(call.given["serve"])
    with _listen(host, port) as listener:
        is_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        options = _options(call.given, host, is_loopback)
        # A base that cannot be served is better heard of now than at the first request.
        call.workspace.check_directory()
        scope = options.scope
        # Only a warning, since the crawl that fills the scope may come later.
        with contextlib.suppress(WebbaseError):
            if scope and not call.workspace.searcher.search(scope, 0).total:
                call.console.warn(f"no indexed page is within -scope {values.quote(scope)} yet")
        if options.search_only and "search_only" not in call.given:
            call.console.say("the dashboard is off, since $WEBBASE_DASHBOARD_PASSWORD is not set")
        # Its own workspace, since visitors do not wait out an outage, and a run beside them does.
        workspace, log = replace(call.workspace), options.search_log
        with log.writing(workspace.base.db, call.console.warn) if log else contextlib.nullcontext():
            yield from _serve(call, workspace, listener, options)


def _serve(
    call: Invocation, workspace: Workspace, listener: socket.socket, options: ServeOptions
) -> Iterator[Callable[[], None]]:
    import uvicorn

    from crawler.web.app import create_app

    host, port = listener.getsockname()[:2]
    app = create_app(workspace, call.console.warn, options)
    # What it would log is the visitors' malformed requests.
    logging.getLogger("uvicorn").addHandler(logging.NullHandler())
    config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none", server_header=False)
    server, ended = uvicorn.Server(config), threading.Event()

    def run() -> None:
        try:
            server.run([listener])
        finally:
            ended.set()

    def sleep() -> None:
        # A signal that lands on another thread is only acted on when this one wakes.
        if ended.wait(1):
            raise WebbaseError("-serve: the web server has stopped")

    try:
        # Off the main thread uvicorn leaves the signals to us.
        threading.Thread(target=run, name="webbase-web", daemon=True).start()
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        more = "" if options.search_only else f", and the dashboard at {url}dashboard"
        call.console.summary({"url": url}, f"serving the search at {url}{more}")
        sys.stdout.flush()
        yield sleep
    finally:
        server.should_exit = True
        ended.wait(_LAST_ANSWERS_SECONDS)
