"""Servers, the leases on them, and their robots.txt."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from webbase.db.liveness import Presence
from webbase.db.schema import cookie_names, robots, servers
from webbase.db.transaction import KEYS, Tx
from webbase.records import RobotsFile, Server

_BY_ID = sa.select(servers).where(servers.c.id.in_(KEYS))
_BY_NAME = sa.select(servers.c.name, servers.c.id).where(servers.c.name.in_(KEYS))
_ROBOTS = sa.select(robots).where(robots.c.origin.in_(KEYS))


def find(tx: Tx, names: Collection[str]) -> dict[str, int]:
    return dict(tx.among(_BY_NAME, names))


def assign(tx: Tx, names: Collection[str]) -> dict[str, int]:
    known = find(tx, names)
    return known | {name: tx.add(servers, name=name) for name in sorted(names) if name not in known}


def load(tx: Tx, ids: Iterable[int]) -> dict[int, Server]:
    return {row.id: Server._make(row) for row in tx.among(_BY_ID, ids)}


def save(tx: Tx, rows: Iterable[Server]) -> None:
    tx.insert(servers, rows, replace=True)


def lease(tx: Tx, ids: Iterable[int], presence: Presence, insist: bool) -> list[Server]:
    """Take the servers that no live process holds or waits for. `insist` asks for the rest."""
    taken, refused = [], []
    for server in load(tx, ids).values():
        rivals = {server.holder, server.wanted_by} - {presence.token}
        if any(token and presence.is_alive(tx, token) for token in rivals):
            refused.append(server.id)
            continue
        if server.holder is not None:
            # Its holder died, and may have sent a request that it never wrote down.
            server = server._replace(last_request_at=tx.now)
        taken.append(server._replace(holder=presence.token, wanted_by=None))
    save(tx, taken)
    if insist:
        wanted = servers.update().values(wanted_by=presence.token)
        tx.among(wanted.where(servers.c.id.in_(KEYS)), refused)
    return taken


def asked_for(tx: Tx, presence: Presence) -> list[int]:
    """Our servers that a live process is waiting for."""
    query = sa.select(servers.c.id, servers.c.wanted_by).where(
        servers.c.holder == presence.token, servers.c.wanted_by.is_not(None)
    )
    return [server_id for server_id, token in tx.rows(query) if presence.is_alive(tx, token)]


def held_by_others(tx: Tx, presence: Presence) -> set[int]:
    query = sa.select(servers.c.id, servers.c.holder).where(servers.c.holder > "")
    rows = tx.rows(query)
    tokens = {token for _, token in rows} - {presence.token}
    alive = {token for token in tokens if presence.is_alive(tx, token)}
    return {server_id for server_id, token in rows if token in alive}


def holds_any(tx: Tx, presence: Presence) -> bool:
    return bool(tx.rows(sa.select(servers.c.id).where(servers.c.holder == presence.token).limit(1)))


def note_cookies(tx: Tx, names: Iterable[tuple[int, str]]) -> None:
    tx.insert(cookie_names, names, replace=True)


def robots_of(tx: Tx, origins: Iterable[str]) -> dict[str, RobotsFile]:
    return {row.origin: RobotsFile._make(row) for row in tx.among(_ROBOTS, origins)}


def doubted_robots(tx: Tx) -> list[RobotsFile]:
    query = sa.select(robots).where(robots.c.doubted_at.is_not(None))
    return list(map(RobotsFile._make, tx.rows(query)))


def save_robots(tx: Tx, file: RobotsFile) -> None:
    tx.insert(robots, [file], replace=True)
