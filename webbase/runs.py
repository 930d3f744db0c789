"""The log of runs."""

from collections.abc import Mapping
from datetime import datetime

import sqlalchemy as sa

from webbase.presence import Presence
from webbase.schema import ANSWER_COUNTS, COUNTS, run_log
from webbase.tx import Tx


def begin(tx: Tx, presence: Presence, at: datetime) -> int:
    """Add a run, and mark as killed those that died without a word."""
    running = sa.select(run_log.c.id, run_log.c.holder).where(run_log.c.outcome == "running")
    for run_id, holder in tx.rows(running):
        if not presence.is_alive(tx, holder):
            tx.run(run_log.update().where(run_log.c.id == run_id).values(outcome="killed"))
    zeros = dict.fromkeys(COUNTS, 0)
    return tx.add(run_log, holder=presence.token, started_at=at, outcome="running", **zeros)


def count(tx: Tx, run_id: int, more: Mapping[str, int]) -> None:
    if sums := {name: run_log.c[name] + more[name] for name in ANSWER_COUNTS if more.get(name)}:
        tx.run(run_log.update().where(run_log.c.id == run_id).values(**sums))


def counts(tx: Tx, run_id: int) -> dict[str, int]:
    (row,) = tx.rows(sa.select(*run_log.c[ANSWER_COUNTS]).where(run_log.c.id == run_id))
    return dict(row._mapping)


def finish(tx: Tx, run_id: int, outcome: str, totals: Mapping[str, float]) -> None:
    statement = run_log.update().where(run_log.c.id == run_id)
    tx.run(statement.values(finished_at=tx.now, outcome=outcome, **totals))
