"""A base together with the rules in force: what every step of the work is given."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Concatenate, ParamSpec, TypeVar

from crawler.state.home_scopes import Context, Homes
from crawler.state.page_ledger import Ledger
from webbase.base import Base
from webbase.db.transaction import Tx, chunks
from webbase.pages import members

P = ParamSpec("P")
T = TypeVar("T")


class Session:
    """Opens ledgers on a base, under the rules in force. It is for one thread at a time."""

    def __init__(self, base: Base, context: Context, run_id: int | None = None) -> None:
        self.base, self.db, self.run_id = base, base.db, run_id
        self.context, self.homes = context, Homes(context)
        self.forced_since: datetime | None = None
        """When the run began, if it asks for every page whether due or not."""

    def ledger(self, tx: Tx) -> Ledger:
        return Ledger(tx, self.base, self.homes, self.run_id, self.forced_since)

    def member_batches(self, start_ids: Iterable[int]) -> Iterator[list[int]]:
        """The ids of the URLs that these home pages know."""
        for chunk in chunks(sorted(start_ids), 200):
            after = (0, 0)
            while pairs := self.db.read(members.url_ids, chunk, after):
                after = pairs[-1]
                yield list({url_id for _, url_id in pairs})

    def change(
        self, work: Callable[Concatenate[Ledger, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Change pages in one transaction."""

        def transaction(tx: Tx) -> T:
            ledger = self.ledger(tx)
            result = work(ledger, *args, **kwargs)
            ledger.close()
            return result

        return self.db.write(transaction)
