"""The log of runs."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from webbase.db.liveness import Presence
from webbase.db.schema import ANSWER_COUNTS, COUNTS, run_log
from webbase.db.transaction import Tx
from webbase.errors import FrozenRun
from webbase.registry import servers

_MOST_LISTED = 10
_LONGEST_CAUSE = 500


class Listed(NamedTuple):
    """The start of a list, which is all that a run's row keeps of it."""

    first: list[str]
    total: int

    @property
    def others(self) -> int:
        return self.total - len(self.first)


def listed(stored: str | None) -> Listed | None:
    """Reads `sites` or `causes`. None if the run stored no such list."""
    return Listed(*json.loads(stored)) if stored else None


def update(tx: Tx, run_id: int, /, **values: object) -> None:
    tx.run(run_log.update().where(run_log.c.id == run_id).values(**values))


def begin(tx: Tx, presence: Presence, at: datetime) -> int:
    """Add a run, and mark as killed those that died without a word."""
    running = sa.select(run_log.c.id, run_log.c.holder).where(run_log.c.outcome == "running")
    for run_id, holder in tx.rows(running):
        if not presence.is_alive(tx, holder):
            update(tx, run_id, outcome="killed")
    zeros = dict.fromkeys(COUNTS, 0)
    return tx.add(run_log, holder=presence.token, started_at=at, outcome="running", **zeros)


def count(tx: Tx, run_id: int, more: Mapping[str, int]) -> None:
    if sums := {name: run_log.c[name] + more[name] for name in ANSWER_COUNTS if more.get(name)}:
        update(tx, run_id, **sums)


def counts(tx: Tx, run_id: int) -> dict[str, int]:
    (row,) = tx.rows(sa.select(*run_log.c[ANSWER_COUNTS]).where(run_log.c.id == run_id))
    return dict(row._mapping)


def outcome_after(error: BaseException) -> str:
    """The outcome that goes with the exit code of a run that this ends."""
    if isinstance(error, FrozenRun):
        return "attention"
    return "failed" if isinstance(error, Exception) else "interrupted"


def finish(tx: Tx, run_id: int, outcome: str, totals: Mapping[str, float]) -> None:
    update(tx, run_id, finished_at=tx.now, outcome=outcome, **totals)


def note_sites(tx: Tx, run_id: int, server_ids: Sequence[int]) -> None:
    """Store the servers on which the run has work."""
    names = sorted(server.name for server in servers.load(tx, server_ids[:_MOST_LISTED]).values())
    update(tx, run_id, sites=json.dumps(Listed(names, len(server_ids))))


def add_causes(tx: Tx, run_id: int, causes: Sequence[str]) -> None:
    """Store why the run failed or needs a look."""
    own = run_log.c.id == run_id
    before = listed(tx.value(sa.select(run_log.c.causes).where(own))) or Listed([], 0)
    first = [cause[:_LONGEST_CAUSE] for cause in [*before.first, *causes][:_MOST_LISTED]]
    update(tx, run_id, causes=json.dumps(Listed(first, before.total + len(causes))))
