"""What holds for every request and answer, whatever the route."""

import base64
import hmac
import ipaddress
import os
from collections.abc import Collection

from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawler.web.serve_options import ServeOptions

_SEARCH_ROUTES = ("/api/find", "/api/search", "/api/text")
_WIDGET = "/widget.js"
_UNCHANGING = ("/static/", _WIDGET, "/site.css")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip", "via")
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="webbase", charset="UTF-8"'}


def _headers(options: ServeOptions) -> dict[str, str]:
    # A site's own style sheet may use that site's fonts and logo.
    looks = (
        " ".join(["'self'", "data:", *options.named_origins]) if options.stylesheet else "'self'"
    )
    return {
        "Content-Security-Policy": f"default-src 'none'; style-src {looks}; img-src {looks};"
        f" font-src {looks}; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cross-Origin-Resource-Policy": "same-origin",
    }


class AccessMiddleware:
    """Decides who is answered and who may read the answer, and adds the headers that say so."""

    def __init__(
        self,
        app: ASGIApp,
        options: ServeOptions,
        for_owner: ASGIApp | None = None,
        locked: Collection[str] = (),
    ) -> None:
        """`for_owner` answers those who give the password, which the `locked` paths ask for."""
        self._app, self._for_owner, self._locked = app, for_owner, locked
        self._options, self._headers = options, _headers(options)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                if scope["path"] == _WIDGET:
                    headers["Cross-Origin-Resource-Policy"] = "cross-origin"
                    headers["Access-Control-Allow-Origin"] = "*"
                # A page that is taken down must not live on in a cache.
                is_static = scope["path"].startswith(_UNCHANGING) and message["status"] < 400
                headers["Cache-Control"] = "max-age=3600" if is_static else "no-store"
            await send(message)

        app = self._answerer(scope["path"], Headers(scope=scope))
        # The server leaves out the body of an answer to HEAD.
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        # A form sends a field even when it is left empty, and that means its default.
        given = (pair for pair in scope["query_string"].split(b"&") if pair.partition(b"=")[2])
        await app(
            {**scope, "method": method, "query_string": b"&".join(given)}, receive, send_guarded
        )

    def _answerer(self, path: str, headers: Headers) -> ASGIApp:
        if not self._is_addressed(headers.get("host", "localhost")):
            advice = "This dashboard is private. Ask for it as localhost or by its IP address.\n"
            return PlainTextResponse(advice, 421)
        app = self._app
        # A proxy calls from loopback on behalf of anyone.
        is_stranger = not self._options.is_public and any(
            name in headers for name in _PROXY_HEADERS
        )
        if self._for_owner and self._has_password(headers.get("authorization", "")):
            app = self._for_owner
        elif path.rstrip("/") in self._locked or (is_stranger and self._for_owner):
            return JSONResponse({"error": "this needs the dashboard's password"}, 401, _CHALLENGE)
        elif is_stranger:
            advice = "behind a proxy, -serve needs -search_only or $WEBBASE_DASHBOARD_PASSWORD"
            return JSONResponse({"error": advice}, 403)
        if path in _SEARCH_ROUTES:
            return CORSMiddleware(app, self._options.origins, expose_headers=["Retry-After"])
        return app

    def _has_password(self, authorization: str) -> bool:
        scheme, _, encoded = authorization.partition(" ")
        if scheme.lower() != "basic" or not self._options.password:
            return False
        try:
            _, _, given = base64.b64decode(encoded).partition(b":")
        except ValueError:
            return False
        return hmac.compare_digest(given, os.fsencode(self._options.password))

    def _is_addressed(self, host: str) -> bool:
        """Another site could read a loopback dashboard by pointing its own name at loopback."""
        if (private_name := self._options.private_name) is None:
            return True
        name = (host[1:].partition("]") if host[:1] == "[" else host.partition(":"))[0].lower()
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name in ("localhost", private_name.lower()) or name.endswith(".localhost")
        return True
