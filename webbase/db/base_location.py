"""Where a base is, from the options, the environment and `~/.my.cnf`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from webbase.errors import UsageError

SQLITE_FILE = "webbase.sqlite3"
MYSQL_OPTIONS = ("base", "host", "port", "socket", "user", "password")


@dataclass(frozen=True)
class Address:
    """Where a base is: its database, and its data directory if that is known."""

    url: URL = field(repr=False)
    directory: Path | None
    """The data directory, if the user named one or it follows from the database."""
    net_buffer: int = 1 << 20

    @property
    def is_mysql(self) -> bool:
        return self.url.get_backend_name() == "mysql"

    @property
    def default_directory(self) -> Path:
        return _data_home() / (f"mysql-{self.url.database}" if self.is_mysql else "sqlite")

    @property
    def runs_folder(self) -> Path:
        """Where the processes that use a SQLite base keep their locks."""
        return Path(f"{self.url.database}-runs")

    def __str__(self) -> str:
        url = self.url
        if not self.is_mysql:
            return f"the SQLite base {url.database}"
        place = url.query.get("unix_socket") or f"{url.host or 'localhost'}:{url.port or 3306}"
        return f"the MySQL base {url.database} at {place}"


def locate(
    db: str | None = None,
    directory: str | os.PathLike[str] | None = None,
    net_buffer: int = 1 << 20,
    **mysql: str | int | None,
) -> Address:
    """The address that these options mean. `mysql` takes the names in `MYSQL_OPTIONS`."""
    given = {name: str(value) for name, value in mysql.items() if value is not None}
    if unknown := given.keys() - set(MYSQL_OPTIONS):
        raise UsageError(f"{min(unknown)} is no database option")
    named = directory or os.environ.get("WEBBASE_DIR")
    folder = _path(named) if named else None
    if given and db:
        raise UsageError(f"-db and -{min(given)} both name the database; give one of them")
    if given:
        return Address(_checked(_mysql_url(given), "-host"), folder, net_buffer)
    if db := db or os.environ.get("WEBBASE_DB"):
        url = _parse(db)
        if url.get_backend_name() == "sqlite" and Path(str(url.database)).name == SQLITE_FILE:
            folder = folder or Path(str(url.database)).parent
        return Address(url, folder, net_buffer)
    folder = folder or _data_home() / "sqlite"
    return Address(URL.create("sqlite", database=str(folder / SQLITE_FILE)), folder, net_buffer)


def _path(name: str | os.PathLike[str]) -> Path:
    """As in a shell, the `~` of an unknown user stays as it is."""
    return Path(os.path.expanduser(name)).absolute()


def _data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "webbase"


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise UsageError("-db takes a URL such as mysql://user@host/base") from None
    backend = url.get_backend_name()
    if backend == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise UsageError("-db: a SQLite base needs a file, as in sqlite:///base.sqlite3")
        return URL.create("sqlite", database=str(_path(str(url.database))))
    if backend not in ("mysql", "mariadb"):
        raise UsageError(f"-db: the database must be MySQL, MariaDB or SQLite, not {backend}")
    if "@" in (url.host or ""):
        raise UsageError("-db: write an @ in the password as %40")
    # MySQL's own URLs say ssl-mode.
    url = url.set(query={name.replace("-", "_"): value for name, value in url.query.items()})
    url = url.set(drivername="mysql+pymysql", database=_base_name(url.database or "webbase"))
    if url.password is None:
        url = url.set(password=os.environ.get("MYSQL_PWD"))
    return _checked(url, "-db")


def _checked(url: URL, option: str) -> URL:
    """Refuses what the driver would stumble over with an error that is not the database's."""
    from webbase.db.mysql import tls

    try:
        (url.host or "").encode("idna")
    except UnicodeError:
        raise UsageError(f"{option}: {url.host!r} is no host name") from None
    if url.port is not None and not 0 < url.port < 65536:
        raise UsageError(f"{option}: expected a port from 1 to 65535")
    for name, value in url.query.items():
        if name.endswith("_timeout") and not (str(value).isdecimal() and int(str(value))):
            raise UsageError(f"{option}: {name} takes a whole number of seconds above 0")
    tls.check(tls.settings_among(url.query))
    return url


def _base_name(name: str) -> str:
    if not re.fullmatch(r"[\w$-]{1,64}", name):
        raise UsageError(f"-base {name!r}: use up to 64 letters, digits, _ and -")
    return name


def _mysql_url(given: dict[str, str]) -> URL:
    from webbase.db.mysql import option_file, tls

    values = option_file.client_options()
    if (values | given).get("host", "localhost") != "localhost" or "port" in given:
        values.pop("socket", None)
    values |= given
    if not values.keys() & {"socket", "port"} and values.get("host", "localhost") == "localhost":
        # MySQL's own clients take "localhost" to mean the server's socket.
        for path in ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"):
            if os.path.exists(path):
                values["socket"] = path
                break
    port = values.get("port", "3306")
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise UsageError(f"-port {port}: expected a number from 1 to 65535")
    query = tls.settings_among(values)
    if "socket" in values:
        query["unix_socket"] = values["socket"]
    return URL.create(
        "mysql+pymysql",
        username=values.get("user"),
        password=values.get("password"),
        host=values.get("host", "localhost"),
        port=int(port),
        database=_base_name(given.get("base", "webbase")),
        query=query,
    )
