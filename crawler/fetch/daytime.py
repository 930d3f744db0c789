"""Asks a server for its time of day (RFC 867)."""

import asyncio
import contextlib
import datetime
import re
from collections.abc import Sequence

from crawler.fetch.failure import FetchError
from crawler.fetch.network.dialer import open_connection

_MAX_BYTES = 512
# The RFC fixes no format, but every usual one has the time in this form.
_TIME = re.compile(
    rb"(?<![0-9:+-])([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]|60))?(?![0-9:])"
    rb"(?: ?([AP])M\b)?",
    re.IGNORECASE,
)


async def daytime(
    addresses: Sequence[str], port: int = 13, timeout: float = 5
) -> datetime.time | None:
    """The time on the server's own clock, or None if it tells none within `timeout` seconds."""
    reply = b""
    with contextlib.suppress(OSError, ValueError, OverflowError, FetchError):
        async with asyncio.timeout(timeout):
            connection = await open_connection(addresses, port)
            with contextlib.closing(connection):
                connection.limit(timeout, timeout)
                while len(reply) < _MAX_BYTES and (more := await connection.read()):
                    reply += more
                    if reply.endswith(b"\n") and reply.strip():
                        break
    await asyncio.sleep(0)  # the socket is closed on the loop's next turn
    found = _TIME.search(reply)
    if found is None:
        return None
    hour = int(found[1])
    if found[4]:
        hour = hour % 12 + (12 if found[4] in b"Pp" else 0)
    return datetime.time(hour, int(found[2]), min(int(found[3] or 0), 59))
