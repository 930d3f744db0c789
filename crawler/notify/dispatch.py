"""The end of a run: at most one message to each address, and its cursor moves once that is sent."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable, Collection, Iterator
from datetime import datetime

from crawler.notify import digest, message, sending
from crawler.notify.alarms import Alarms
from crawler.notify.sending import MessageSender, NotSent, TooSlow
from crawler.policy.attention import Cause
from crawler.policy.options import values
from crawler.settings.notify_table import NotifyAddress
from crawler.summary import Summary
from crawler.workspace import Workspace
from webbase import WebbaseError
from webbase.db import file_locks
from webbase.db.transaction import Tx
from webbase.errors import FrozenRun
from webbase.registry import recipients, runs, starts
from webbase.registry.recipients import Cursor, Recipient, TargetCursor

log = logging.getLogger("webbase.main")

_SHORT_BYTES = 1000


def run_and_notify(workspace: Workspace, run: Callable[[], Summary], began: datetime) -> Summary:
    """Do the run, and then send each address its news, even if the run failed."""
    if not workspace.config.addresses:
        return run()
    # Before the run, so that a new address hears of it even if it is killed.
    workspace.base.db.write(_enrol, workspace.config.addresses)
    try:
        summary = run()
    except WebbaseError as error:
        # A hook that is down must not silence the messages. The run's own error comes first.
        found = (Cause("frozen", None, str(error)),) if isinstance(error, FrozenRun) else ()
        with contextlib.suppress(WebbaseError):
            for failure in _tell(workspace, Summary(causes=found), began):
                workspace.say(failure)
        raise
    for line in workspace.base.db.read(_unknown_tags, workspace.config.addresses):
        workspace.say(line)
    assert summary.run_id is not None
    try:
        failures = _tell(workspace, summary, began)
    except WebbaseError as error:
        with contextlib.suppress(WebbaseError):
            workspace.base.db.write(runs.update, summary.run_id, outcome=runs.outcome_after(error))
            workspace.base.db.write(runs.add_causes, summary.run_id, [str(error)])
        raise
    if not failures:
        return summary
    workspace.base.db.write(runs.update, summary.run_id, outcome="attention")
    workspace.base.db.write(runs.add_causes, summary.run_id, failures)
    return dataclasses.replace(summary, needs_a_look=True, problems=(*failures, *summary.problems))


def _enrol(tx: Tx, addresses: Collection[NotifyAddress]) -> None:
    """A new address hears of what happens from now on.

    But if one that failed has left the file, this is taken for its correction and gets its backlog.
    """
    known = recipients.everyone(tx)
    listed = {address.hash for address in addresses}
    stranded = [each for key, each in known.items() if each.is_failing and key not in listed]
    for address in addresses:
        if not address.url or address.hash in known:
            continue
        recipient = Recipient(address.hash, recipients.settled(tx))
        if stranded:
            predecessor = stranded.pop()
            recipients.delete(tx, predecessor.address_hash)
            recipient = predecessor._replace(address_hash=address.hash)
        recipients.save(tx, recipient)


def _unknown_tags(tx: Tx, addresses: Collection[NotifyAddress]) -> list[str]:
    """An address with a mistyped tag would hear nothing, and look like one with no news."""
    in_use = {tag for start in starts.everyone(tx) for tag in start.tags}
    return [
        f"{address.name} asks for the tag {values.quote(tag)}, which no home page has"
        for address in addresses
        for interest in address.interests
        for tag in sorted((interest.tags or frozenset()) - in_use)
    ]


def _tell(workspace: Workspace, summary: Summary, began: datetime) -> list[str]:
    """Send each address its message. Returns a line for each that could not be told."""
    workspace.progress.stage = "sending messages"
    failures = []
    with file_locks.Lock(workspace.base.directory / "locks" / "notify"):
        until = workspace.base.db.write(_note_alarms, workspace, summary, began)
        for address in workspace.config.addresses:
            try:
                _tell_one(workspace, address, until)
            except NotSent as error:
                failures.append(
                    f"{address.name} could not be told: {error}; its message goes with the next"
                    " run, and -notify_test tries the address"
                )
    return failures


def _note_alarms(tx: Tx, workspace: Workspace, summary: Summary, began: datetime) -> Cursor:
    alarms = Alarms(tx, workspace.session().homes, summary, began)
    known = recipients.everyone(tx)
    for address in workspace.config.addresses:
        if recipient := known.get(address.hash):
            recipients.save(tx, alarms.note(recipient, address))
    return recipients.settled(tx)


def _tell_one(workspace: Workspace, address: NotifyAddress, until: Cursor) -> None:
    sending.check(address)
    db = workspace.base.db
    recipient = db.read(recipients.everyone).get(address.hash)
    if recipient is None:
        return  # A run with another config file has handed its backlog to a new address.
    now, ahead, failure = TargetCursor(until, len(recipient.unsent)), dict(recipient.ahead), None
    for heard, includes in _audiences(recipient):
        behind = recipient._replace(cursor=heard.cursor, unsent=recipient.unsent[heard.alarms :])
        if untold := db.read(digest.gather, address, behind, until):
            sender = None
            try:
                sender = MessageSender(address, includes)
                _send(sender, untold, recipient.is_failing)
                log.debug("%s was told: %s", address.name, message.subject(untold))
            except NotSent as error:
                failure = error
            ahead |= dict.fromkeys(sender.reached if sender else (), now)
    if failure:
        db.write(recipients.save, recipient._replace(is_failing=True, ahead=ahead))
        raise failure
    db.write(recipients.save, Recipient(address.hash, until, alarms=recipient.alarms))


def _audiences(recipient: Recipient) -> Iterator[tuple[TargetCursor, Callable[[str], bool]]]:
    """An address's targets, grouped by how far they have been told. As a rule that is one group."""
    groups: dict[str, list[str]] = {}
    for target, heard in recipient.ahead.items():
        groups.setdefault(repr(heard), []).append(target)
    for targets in groups.values():
        yield recipient.ahead[targets[0]], targets.__contains__
    yield TargetCursor(recipient.cursor, 0), lambda target: target not in recipient.ahead


def _send(sender: MessageSender, untold: digest.Digest, has_failed_before: bool) -> None:
    subject = message.subject(untold)

    def fits(body: str) -> bool:
        return sender.fits(subject, body)

    body = message.body(untold, sender.style, fits)
    try:
        sender.send(subject, body, untold.needs_attention)
    except NotSent as error:
        if not has_failed_before or isinstance(error, TooSlow):
            raise
        # The receiver may take less than Apprise says, and then a growing backlog would never fit.
        short = message.body(
            untold, sender.style, lambda body: len(body.encode()) <= _SHORT_BYTES and fits(body)
        )
        if short == body:
            raise
        sender.send(subject, short, untold.needs_attention)


def try_all(addresses: Collection[NotifyAddress]) -> Iterator[tuple[NotifyAddress, str | None]]:
    """Send each a trial message. Gives the cause where that fails."""
    for address in addresses:
        line = f"This is a trial of {address.name}. Messages about changes will come this way."
        yield from sending.tell_directly([address], "a trial message", line)
