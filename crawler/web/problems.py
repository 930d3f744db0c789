"""Errors as answers: JSON for programs, a page for people, and no details for the public."""

import logging
import time
from collections.abc import Callable

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from crawler.web import render
from crawler.web.api import as_json
from crawler.web.patience import Busy
from webbase import UsageError, WebbaseError

log = logging.getLogger("webbase.main")

_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics", "/changes.atom")
_RETRY_SECONDS = "5"
_SILENCE_SECONDS = 60


class Problems:
    def __init__(self, warn: Callable[[str], None], search_only: bool) -> None:
        self._warn, self._search_only, self._silent_until = warn, search_only, 0.0

    async def answer(self, request: Request, error: Exception) -> Response:
        code, message = self._describe(error)
        if request.scope["path"].startswith(_FOR_PROGRAMS):
            response = as_json({"error": message}, code)
        else:
            response = render.page(request, "problem", code, code=code, message=message)
        if code == 503:
            response.headers["Retry-After"] = _RETRY_SECONDS
        if code == 405:
            response.headers["Allow"] = "GET, HEAD"
        return response

    def _describe(self, error: Exception) -> tuple[int, str]:
        match error:
            case HTTPException(status_code=405):
                return 405, "this server only reads"
            case HTTPException(detail="Not Found"):
                return 404, "there is nothing at this address"
            case HTTPException():
                return error.status_code, error.detail
            case RequestValidationError():
                first = error.errors()[0]
                return 400, f"{first['loc'][1]}: {first['msg'][:1].lower()}{first['msg'][1:]}"
            case UsageError():
                return 400, str(error)
            case Busy():
                return 503, str(error)
            case WebbaseError() | OSError():
                self._tell(str(error))
                return 503, "the search is unavailable" if self._search_only else str(error)
        log.debug("a request failed", exc_info=error)
        self._tell(f"a request failed: {error!r}")
        return 500, "the server could not answer this request"

    def _tell(self, message: str) -> None:
        # An outage fails every request, and the log need not say so for each.
        if time.monotonic() >= self._silent_until:
            self._silent_until = time.monotonic() + _SILENCE_SECONDS
            self._warn(message)
