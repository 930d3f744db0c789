"""The causes of exit 3, followed from run to run so that each is told as it begins and ends."""

from collections.abc import Iterator
from datetime import datetime

from crawler.policy.attention import Cause
from crawler.policy.brake import FEW
from crawler.settings.notify_table import NotifyAddress
from crawler.state import home_health
from crawler.state.home_scopes import Homes
from crawler.state.removal import nothing_indexed
from crawler.summary import Summary
from webbase.db.transaction import Tx
from webbase.registry import recipients, starts
from webbase.registry.recipients import Alarm, Recipient
from webbase.reports import dashboard


class Alarms:
    """The causes that hold after a run. A run that looked nowhere ends no alarm."""

    def __init__(self, tx: Tx, homes: Homes, summary: Summary, began: datetime) -> None:
        self._tx, self._homes, self._summary = tx, homes, summary
        self._starts = {start.id: start for start in starts.everyone(tx)}
        since = began.isoformat()
        found = [*self._shown_by_the_base(), *summary.causes]
        alarms = (Alarm(cause.kind, cause.start_id, cause.message, since) for cause in found)
        # The run's own words come last, and win: they say what to do.
        self._present = {alarm.key: alarm for alarm in alarms}

    def note(self, recipient: Recipient, address: NotifyAddress) -> Recipient:
        """Add to what the recipient is yet to hear the causes that have begun or ended."""
        before = {each.key: each for each in recipient.alarms if self._is_for(address, each)}
        begun = [
            alarm
            for alarm in self._present.values()
            if alarm.key not in before and self._is_for(address, alarm)
        ]
        lasting, ended = [], []
        for alarm in before.values():
            if alarm.key in self._present or self._lasts_unseen(alarm):
                lasting.append(alarm)
            else:
                ended.append(alarm._replace(is_over=True))
        unsent = (*recipient.unsent, *begun, *ended)
        return recipient._replace(alarms=(*lasting, *begun), unsent=unsent)

    def _is_for(self, address: NotifyAddress, alarm: Alarm) -> bool:
        if alarm.start_id is None:
            return address.wants("attention", None)
        start = self._starts.get(alarm.start_id)
        return start is not None and address.wants("attention", start.tags)

    def _shown_by_the_base(self) -> Iterator[Cause]:
        """The causes that hold whichever run or command found them."""
        failing = [start.id for start in self._starts.values() if start.failing]
        for _, home in sorted(self._homes.load(self._tx, failing).items()):
            if failure := home_health.check(self._tx, self._homes, home).failure:
                yield Cause("failing", home.id, f"{home.start.url} could not be loaded: {failure}")
        causes = dashboard.holders(self._tx)
        for start in self._starts.values():
            if cause := causes.get(start.id):
                yield Cause("held", start.id, f"pages are held for {start.url}: {cause}")
            elif start.held_limit is not None:
                yield Cause("held", start.id, f"removals are held for {start.url}")

    def _lasts_unseen(self, alarm: Alarm) -> bool:
        """A run may not meet a cause again although nothing was mended."""
        if alarm.kind in ("failing", "held"):
            return False
        if alarm.start_id is None:
            return not self._summary.requests
        if alarm.kind == "timeouts":
            since = datetime.fromisoformat(alarm.since)
            return recipients.count_failing(self._tx, alarm.start_id, since) > FEW
        if alarm.kind == "unfit" and (home := self._homes.get(self._tx, alarm.start_id)):
            return nothing_indexed.lack(self._tx, home) is not None
        return alarm.start_id not in self._summary.tried
