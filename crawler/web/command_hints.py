"""How the commands that the dashboard shows begin, so that they reach this very base."""

import shlex
from pathlib import Path

from webbase.db.address import SQLITE_FILE, Address


def program(address: Address, config: Path | None) -> str:
    """It never holds a password."""
    url, directory = address.url, address.directory
    named: dict[str, object] = {}
    if address.is_mysql:
        socket = url.query.get("unix_socket")
        place = {"socket": socket} if socket else {"host": url.host, "port": url.port}
        named = {"base": url.database, **place, "user": url.username}
    elif directory is None or Path(str(url.database)) != directory / SQLITE_FILE:
        named = {"db": f"sqlite:///{url.database}"}
    named |= {"dir": directory, "config": config}
    options = (f"-{name} {shlex.quote(str(value))}" for name, value in named.items() if value)
    return f"crawler {' '.join(options)}"
