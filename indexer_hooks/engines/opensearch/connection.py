"""The client for a cluster, and its errors as ours."""

import os
import ssl

from opensearchpy import OpenSearch, exceptions

from indexer_hooks.engines.base import IndexUnreadable
from indexer_hooks.engines.opensearch.address import CA, PASSWORD, USER, Address
from webbase.errors import UsageError, WebbaseError, one_line

_TIMEOUT = 60


def connect(address: Address) -> OpenSearch:
    user, password = os.environ.get(USER), os.environ.get(PASSWORD)
    if bool(user) != bool(password):
        raise UsageError(f"set both ${USER} and ${PASSWORD}, or neither")
    secure = address.scheme == "https"
    return OpenSearch(
        [{"host": address.host.strip("[]"), "port": address.port, "use_ssl": secure}],
        http_auth=(user, password) if user else None,
        ssl_context=_trust() if secure else None,
        timeout=_TIMEOUT,
        max_retries=2,
    )


def _trust() -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.environ.get(CA) or None)
    except OSError as error:
        raise UsageError(f"${CA} names no file of PEM certificates: {one_line(error)}") from error


def explain(error: BaseException, address: Address, index: str) -> WebbaseError:
    server = f"OpenSearch at {address.origin}"
    match error:
        case exceptions.SSLError():
            return WebbaseError(
                f"TLS with {server} failed (a private CA goes in ${CA}): {one_line(error.error)}"
            )
        case exceptions.ConnectionError():
            return WebbaseError(f"cannot reach {server}: {one_line(error.error)}")
        case exceptions.AuthenticationException():
            return WebbaseError(f"{server} refused the login: check ${USER} and ${PASSWORD}")
        case exceptions.TransportError() if error.error == "index_not_found_exception":
            return missing(address, index)
    return WebbaseError(f"{server} failed: {one_line(error)}")


def missing(address: Address, index: str) -> IndexUnreadable:
    return IndexUnreadable(f"the index {index} is missing from OpenSearch at {address.origin}")
