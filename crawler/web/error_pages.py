"""Errors as answers: JSON for programs, a page for people, and no details for the public."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from crawler.web import templating
from crawler.web.data_source import DataSource
from crawler.web.routes.api import as_json
from crawler.web.thread_pools import Busy
from webbase import UsageError, WebbaseError

log = logging.getLogger("webbase.main")

_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics", "/changes.atom")
_RETRY_SECONDS = "5"
_SILENCE_SECONDS = 60
_FAULTS = {
    "missing": "is missing",
    "int_parsing": "must be a whole number",
    "int_parsing_size": "is too large",
    "bool_parsing": "must be true or false",
    "float_parsing": "must be a number",
    "greater_than_equal": "must be {ge:.0f} or more",
    "less_than_equal": "must be {le:.0f} or less",
    "string_too_long": "must be {max_length} characters or fewer",
    "literal_error": "must be {expected}",
    "datetime_from_date_parsing": "must be a time such as 2024-05-01T14:30",
}


def _in_words(fault: Mapping[str, Any]) -> str:
    words = _FAULTS.get(fault["type"], "has a value that cannot be used")
    return f'"{fault["loc"][1]}" in the address {words.format_map(fault.get("ctx", {}))}'


class ErrorHandler:
    """Turns an exception into an answer, and tells the operator of the server's own faults."""

    def __init__(self, warn: Callable[[str], None], source: DataSource) -> None:
        self._warn, self._source, self._silent_until = warn, source, 0.0

    async def answer(self, request: Request, error: Exception) -> Response:
        code, message = self._describe(error)
        if request.scope["path"].startswith(_FOR_PROGRAMS):
            response = as_json({"error": message}, code)
        else:
            response = templating.page(request, "problem", code, code=code, message=message)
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
                return 400, _in_words(error.errors()[0])
            case UsageError():
                return 400, str(error)
            case Busy():
                return 503, str(error)
            case WebbaseError() | OSError():
                self._tell(str(error))
                if self._source.options.search_only:
                    return 503, "the search is unavailable"
                if isinstance(error, WebbaseError):
                    return 503, error.worded_for(self._source.program)
                return 503, str(error)
        log.debug("a request failed", exc_info=error)
        self._tell(f"a request failed: {error!r}")
        return 500, "the server could not answer this request"

    def _tell(self, message: str) -> None:
        # An outage fails every request, and the log need not say so for each.
        if time.monotonic() >= self._silent_until:
            self._silent_until = time.monotonic() + _SILENCE_SECONDS
            self._warn(message)
