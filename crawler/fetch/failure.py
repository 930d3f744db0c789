"""How a failure travels up to the fetcher, which returns it as a value."""

import errno
import os
import ssl

from crawler.fetch.messages import Failed

_OUR_OWN_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


class FetchError(Exception):
    """A request has failed, and `failed` is the result that the fetcher will return."""

    def __init__(self, cause: str, detail: str, *, server_down: bool = False) -> None:
        super().__init__(detail)
        self.failed = Failed(cause, detail, server_down)


def connection_failure(error: OSError, cause: str, peer: str) -> FetchError:
    """What an error in connecting to `peer` means."""
    if error.errno in _OUR_OWN_SHORTAGES and not isinstance(error, ssl.SSLError):
        return FetchError("resources", describe(error))
    return FetchError(cause, f"{peer}: {describe(error)}", server_down=True)


def describe(error: BaseException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate not accepted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", None) or "TLS error").lower().replace("_", " ")
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return str(error) or "the connection was closed"
