"""The causes of exit 3, followed from run to run so that each is told as it begins and ends."""

from collections.abc import Collection, Mapping

from crawler.settings.addresses import Address
from crawler.state import health
from crawler.state.homes import Homes
from webbase.recipients import Alarm, Recipient
from webbase.records import Start
from webbase.tx import Tx


def standing(tx: Tx, homes: Homes, everyone: Collection[Start]) -> list[Alarm]:
    """The causes that the base itself shows, whichever run or command found them."""
    found = []
    failing = homes.load(tx, [start.id for start in everyone if start.failing])
    for _, home in sorted(failing.items()):
        if failure := health.check(tx, homes, home).failure:
            message = f"{home.start.url} could not be loaded: {failure}"
            found.append(Alarm("failing", home.id, message))
    for start in everyone:
        if start.held_limit is not None:
            message = (
                f"removals are held for {start.url}: crawler -approve -dry_run lists them,"
                " and -approve applies them"
            )
            found.append(Alarm("held", start.id, message))
    return found


def note(
    recipient: Recipient, address: Address, now: Collection[Alarm], homes: Mapping[int, Start]
) -> Recipient:
    """Add to what the recipient is yet to hear the causes that have begun or ended."""

    def is_wanted(alarm: Alarm) -> bool:
        if alarm.start_id is None:
            return address.wants("attention", None)
        home = homes.get(alarm.start_id)
        return home is not None and address.wants("attention", [home.tag])

    before = {alarm.key: alarm for alarm in recipient.alarms if is_wanted(alarm)}
    after = {alarm.key: alarm for alarm in now if is_wanted(alarm)}
    begun = [alarm for key, alarm in after.items() if key not in before]
    ended = [alarm._replace(is_over=True) for key, alarm in before.items() if key not in after]
    kept = [before.get(key, alarm) for key, alarm in after.items()]
    return recipient._replace(alarms=tuple(kept), unsent=(*recipient.unsent, *begun, *ended))
