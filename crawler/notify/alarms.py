"""The causes of exit 3, followed from run to run so that each is told as it begins and ends."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from crawler.policy.attention import Cause
from crawler.policy.brake import FEW
from crawler.settings.notify_table import Address
from crawler.state import home_health
from crawler.state.homes import Homes
from crawler.state.removal import empty_sites
from webbase.db.transaction import Tx
from webbase.registry import recipients, starts
from webbase.registry.recipients import Alarm, Recipient
from webbase.reports import dashboard


@dataclass(frozen=True)
class Evidence:
    """What a run found, and where it looked. One that looked nowhere ends no alarm."""

    started_at: datetime
    causes: Collection[Cause] = ()
    tried: Collection[int] = ()
    made_requests: bool = False


class Alarms:
    """The causes that hold after a run."""

    def __init__(self, tx: Tx, homes: Homes, evidence: Evidence) -> None:
        self._tx, self._homes, self._evidence = tx, homes, evidence
        self._starts = {start.id: start for start in starts.everyone(tx)}
        since = evidence.started_at.isoformat()
        found = [*self._shown_by_the_base(), *evidence.causes]
        alarms = (Alarm(cause.kind, cause.start_id, cause.message, since) for cause in found)
        # The run's own words come last, and win: they say what to do.
        self._present = {alarm.key: alarm for alarm in alarms}

    def note(self, recipient: Recipient, address: Address) -> Recipient:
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

    def _is_for(self, address: Address, alarm: Alarm) -> bool:
        if alarm.start_id is None:
            return address.wants("attention", None)
        start = self._starts.get(alarm.start_id)
        return start is not None and address.wants("attention", start.tags)

    def _shown_by_the_base(self) -> Iterator[Cause]:
        """These hold whichever run or command found them."""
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
            return not self._evidence.made_requests
        if alarm.kind == "timeouts":
            since = datetime.fromisoformat(alarm.since)
            return recipients.count_failing(self._tx, alarm.start_id, since) > FEW
        if alarm.kind == "unfit" and (home := self._homes.get(self._tx, alarm.start_id)):
            return empty_sites.lack(self._tx, home) is not None
        return alarm.start_id not in self._evidence.tried
