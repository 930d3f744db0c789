"""A connection that tells a server at work from one that will never answer.

A plain timeout cannot, since an honest query may take hours. So whenever an answer is late, a
second connection asks the server what the first is doing.
"""

import contextlib
import enum
import io
import os
import socket
import struct
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import pymysql
from pymysql.constants import COMMAND, CR, ER, FIELD_TYPE
from pymysql.converters import conversions

from webbase.db import file_locks
from webbase.db.mysql import tls

CONNECT_SECONDS = 20
QUIET_SECONDS = 3
"""After this long without a byte, we ask the server what the connection is doing."""
UNKNOWN_SECONDS = 3600
"""How long we wait where the server lives but admits no second connection."""
_SLOWEST_BYTES_A_SECOND = 50_000

_OUT_OF_DISK = ("Waiting for disk space", "Waiting for someone to free space")
_SENDING = ("Writing to net", "Sending to client")
_NO_ANSWER = (CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST)


class _Finding(enum.Enum):
    AT_WORK = enum.auto()
    SILENT = enum.auto()
    UNKNOWN = enum.auto()


def connect(arguments: dict[str, Any], settings: tls.Settings) -> "WatchedConnection":
    """`arguments` are PyMySQL's."""
    arguments = {"connect_timeout": CONNECT_SECONDS, **arguments, "charset": "utf8mb4"}
    arguments["conv"] = {**conversions, FIELD_TYPE.DATETIME: _moment}
    if password := arguments.get("password"):
        # PyMySQL would send it in Latin-1, unlike MySQL's own clients.
        arguments["password"] = password.encode()
    return WatchedConnection(arguments, settings)


def _moment(text: str) -> datetime | str:
    """The driver's own parser is a large part of reading a page, which has eight of these."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return text


class _PlainConnection(pymysql.Connection):
    """A connection with our TLS, and a bound on the login, which `connect_timeout` leaves out."""

    def __init__(self, arguments: dict[str, Any], settings: tls.Settings) -> None:
        seconds = arguments["connect_timeout"]
        given = {"read_timeout": seconds, "write_timeout": seconds, **arguments}
        super().__init__(**given, ssl_disabled=True, defer_connect=True)
        mode = tls.mode(settings)
        # PyMySQL's arguments cannot say "preferred, with this context".
        self._ssl_required = mode > tls.Mode.PREFERRED
        if self._ssl_required or (mode is tls.Mode.PREFERRED and "unix_socket" not in arguments):
            self.ssl, self.ctx = True, tls.context(settings)
        self.connect()

    def sessions(self) -> dict[int, Any]:
        """Our account's sessions, by id. `information_schema` would need room on the disk."""
        with self.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute("SHOW PROCESSLIST")
            return {row["Id"]: row for row in cursor}


def _check_room(sessions: dict[int, Any]) -> None:
    """A server with a full disk reports no error. It waits, and so do all who need its locks."""
    if any(session["State"] in _OUT_OF_DISK for session in sessions.values()):
        raise pymysql.OperationalError(ER.DISK_FULL, "the server is waiting for disk space")


class WatchedConnection(_PlainConnection):
    """Waits for as long as the server is at work, unless the arguments set plain timeouts."""

    _sock: socket.socket
    _rfile: io.BufferedReader

    def __init__(self, arguments: dict[str, Any], settings: tls.Settings) -> None:
        self._arguments, self._settings = arguments, settings
        self._sending_seconds = 0
        super().__init__(arguments, settings)
        # A session's id will not do to find it by: after a restart that is somebody else's.
        self._name = f"webbase-session-{os.urandom(16).hex()}"
        self.query(f"DO GET_LOCK('{self._name}', 0)")
        if "read_timeout" not in arguments:
            self._read_timeout = QUIET_SECONDS
            self._rfile.close()
            self._rfile = io.BufferedReader(_Stream(self._receive))

    def query(self, sql: Any, unbuffered: bool = False) -> int:
        # The server counts as idle for as long as a large statement is on its way.
        self._sending_seconds = len(sql) // _SLOWEST_BYTES_A_SECOND
        if "write_timeout" not in self._arguments:
            self._write_timeout = QUIET_SECONDS + self._sending_seconds
        try:
            return int(super().query(sql, unbuffered))
        except pymysql.OperationalError as error:
            if error.args[0] == ER.LOCK_WAIT_TIMEOUT:
                _check_room(self.sessions())
            raise

    def count_columns(self, sql: str) -> int:
        """How many columns the statement would send. The server parses it, and runs nothing.

        PyMySQL has no prepared statements, so this speaks the protocol itself.
        """
        driver: Any = self
        driver._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        columns, parameters = struct.unpack_from("<5xHH", driver._read_packet().get_all_data())
        for _ in filter(None, (parameters, columns)):
            while not driver._read_packet().is_eof_packet():
                pass
        return int(columns)

    def _receive(self, buffer: Any) -> int:
        began, doubts = time.monotonic(), 0
        while True:
            with contextlib.suppress(TimeoutError):
                return self._sock.recv_into(buffer)
            waited = time.monotonic() - began
            if waited < self._sending_seconds:
                continue
            # One doubt is not enough, since the answer may have left just before we asked.
            finding = self._ask(end_if_silent=doubts > 0)
            doubts = doubts + 1 if finding is _Finding.SILENT else 0
            if doubts > 1:
                raise TimeoutError("the connection has gone silent")
            most = file_locks.BUSY_HOURS * 3600 if finding is _Finding.AT_WORK else UNKNOWN_SECONDS
            if waited > most:
                raise TimeoutError(f"no answer came in {waited:.0f} s")

    def _ask(self, end_if_silent: bool) -> _Finding:
        """Ask what our session is doing. Ending a silent one frees its locks at once."""
        try:
            with (
                _PlainConnection(self._arguments, self._settings) as second,
                second.cursor() as cursor,
            ):
                cursor.execute("SELECT IS_USED_LOCK(%s)", [self._name])
                ((our_id,),) = cursor.fetchall()
                sessions = second.sessions()
                ours = sessions.get(our_id)
                if ours is None or ours["Command"] == "Sleep" or ours["State"] in _SENDING:
                    if ours and end_if_silent:
                        with contextlib.suppress(pymysql.Error):
                            cursor.execute("KILL %s", [our_id])
                    return _Finding.SILENT
        except pymysql.Error as error:
            return _Finding.SILENT if error.args[0] in _NO_ANSWER else _Finding.UNKNOWN
        _check_room(sessions)
        return _Finding.AT_WORK


class _Stream(io.RawIOBase):
    """A socket's own file is of no more use once it has timed out."""

    def __init__(self, receive: Callable[[Any], int]) -> None:
        self._receive = receive

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._receive(buffer)
