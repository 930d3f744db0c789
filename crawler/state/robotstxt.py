"""Storing robots.txt, and what follows when it has changed."""

from crawler.policy.visit_results import RobotsVisit
from webbase.db.transaction import Tx
from webbase.pages import members
from webbase.records import RobotsFile
from webbase.registry import servers, starts
from webbase.registry.starts import Selection


def record(tx: Tx, server_id: int, visit: RobotsVisit) -> list[int]:
    """Store a robots.txt. If its rules have changed, returns the home pages to walk."""
    old = servers.robots_of(tx, [visit.origin]).get(visit.origin)
    old = old or RobotsFile(visit.origin, server_id, "", b"", None)
    file = old._replace(status=visit.status)
    if visit.body is not None:
        file = file._replace(body=visit.body, read_at=tx.now, doubted_at=visit.doubted_at)
    servers.save_robots(tx, file)
    if file.body == old.body:
        return []
    tx.invalidate()
    affected = members.starts_on_server(tx, server_id)
    starts.edited(tx, affected)
    return affected


def approve(tx: Tx, selection: Selection, dry_run: bool) -> list[str]:
    """Take each robots.txt that is in doubt for one with no rules, and name them."""
    named = []
    for file in servers.doubted_robots(tx):
        if selection is None or set(members.starts_on_server(tx, file.server_id)) & set(selection):
            named.append(f"{file.origin}/robots.txt")
            if not dry_run:
                record(tx, file.server_id, RobotsVisit(file.origin, file.status, b""))
    return named
