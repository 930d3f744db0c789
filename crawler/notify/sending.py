"""One address as Apprise sees it: what it can show, how much it takes, and whether it took it."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any
from urllib.parse import unquote

from crawler.notify.styles import Chat, CommonMark, Html, MarkdownChat, Plain
from crawler.settings.notify_table import NotifyAddress
from webbase import WebbaseError, urls
from webbase.errors import install_advice

SECONDS = 60
"""How long one message may take, with all its retries."""

_PROGRAMS = ("JSON", "XML", "Form")
_RENDER_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Zulip")
_MOST_MAIL_BYTES = 100_000
_MOST_CHAT_BYTES = 4000
"""Apprise gives the limit of a hosted service. A self-hosted one, such as ntfy, may take less."""


class NotSent(WebbaseError):
    """A message could not be sent. The error names the cause, and holds no secret."""


class TooSlow(NotSent):
    """No answer came in time, so the message may have arrived all the same."""


def check(address: NotifyAddress) -> None:
    """Raise NotSent for what can be seen without Apprise, which is slow to load."""
    if not address.url:
        raise NotSent(f"${address.variable} is not set")


class MessageSender:
    """Sends to an address's targets: the mailboxes, channels or numbers that it lists.

    `includes` chooses among them, by the hash that stands for a target in the base.
    """

    def __init__(
        self, address: NotifyAddress, includes: Callable[[str], bool] = lambda _: True
    ) -> None:
        check(address)
        try:
            import apprise
        except ImportError:
            raise NotSent(f"Apprise is missing; {install_advice('notify')}") from None
        service = apprise.Apprise.instantiate(address.url)
        if service is None:
            raise NotSent("Apprise does not accept its address; see docs/notifying.md")
        self._address, self._service = address, service
        self._includes = includes
        self.reached: set[str] = set()
        """The targets that took the message, even if others did not."""
        self._tried: dict[str, object] = {}
        # Apprise has no word for mail, but only mail has both blind copies and a subject.
        self._is_mail = "bcc" in service.template_args and service.title_maxlen > 0
        self.style = self._choose_style()
        self._prepare(service)

    def _prepare(self, service: Any) -> None:
        # These are 4 s, unless the address sets them with `cto` and `rto`.
        for name in {"socket_connect_timeout", "socket_read_timeout"} - vars(service).keys():
            setattr(service, name, SECONDS)
        # Apprise's services call these two for each target, so that a retry repeats nothing.
        service.is_delivered, service.mark_delivered = self._skips, self._note_reached
        if service.service_name == "E-Mail":
            # A refused copy would count against the mailbox that did get the mail.
            copies = (service.cc | service.bcc) - {mailbox for _, mailbox in service.targets}
            service.targets += [(False, mailbox) for mailbox in sorted(copies)]
            service.cc, service.bcc = set(), set()

    def _skips(self, key: object, per_message: bool = False) -> bool:
        if not (target := _target(key)):
            return False
        if target in self.reached or not self._includes(target):
            return True
        self._tried[target] = key
        return False

    def _note_reached(self, key: object, per_message: bool = False) -> None:
        if target := _target(key):
            self.reached.add(target)

    def _choose_style(self) -> Plain:
        from apprise import NotifyBase

        service = self._service
        if self._is_mail:
            return Html() if service.resolve_format() == "html" else Plain()
        if service.service_name in _PROGRAMS:
            return Plain()
        if service.resolve_format("text") == "markdown":
            # Apprise would turn plain text into Markdown by escaping it, links included.
            return CommonMark(type(service).dialect_convert is not NotifyBase.dialect_convert)
        return MarkdownChat() if service.service_name in _RENDER_MARKDOWN else Chat()

    def fits(self, subject: str, body: str) -> bool:
        """A service refuses a message that is too long, and would do so again at every run."""
        from apprise.conversion import convert_between

        service, written = self._service, self.style.format
        if self._is_mail:
            return len(body.encode()) <= _MOST_MAIL_BYTES
        taken = service.resolve_format(written)
        # The subject may be put before the body, as a heading.
        sent = convert_between(written, taken, f"**{subject}**\n\n\n\n{body}")  # type: ignore[no-untyped-call]
        sent = service.dialect_convert(sent, taken)
        if service.service_name not in _PROGRAMS:
            # In JSON a letter outside ASCII takes six bytes, and ntfy reads twice its limit.
            size = max(len(sent.encode()), len(json.dumps(sent)) // 2)
            if size > _MOST_CHAT_BYTES:
                return False
        return len(sent.encode()) <= int(service.body_maxlen)

    def send(self, subject: str, body: str, is_warning: bool = False) -> None:
        import apprise

        if not self.fits(subject, body):
            self._service.overflow_mode = apprise.OverflowMode.TRUNCATE
        result = apprise.Apprise(self._service).notify(
            title=subject,
            body=body,
            body_format=self.style.format,
            notify_type="warning" if is_warning else "info",
            timeout=SECONDS,
        )
        if result.status == apprise.AppriseResultStatus.TIMEOUT:
            raise TooSlow(f"{self._service.service_name} took over {SECONDS} s")
        if not result:
            missed = [str(key) for target, key in self._tried.items() if target not in self.reached]
            if self._service.service_name == "E-Mail" and missed:
                raise NotSent(f"the mail server did not take the mail for {', '.join(missed)}")
            said = next((entry.message for entry in result.logs()), "it was refused")
            raise NotSent(self._without_secrets(" ".join(said.split())).rstrip("."))

    def _without_secrets(self, message: str) -> str:
        """Any part of an address may be a token, even the one that stands where a host would."""
        parts = re.split(r"[:/@?&=,]", self._address.url.partition("://")[2])
        secrets = {form for part in parts for form in (part, unquote(part)) if len(form) > 3}
        for secret in sorted(secrets, key=len, reverse=True):
            message = re.sub(re.escape(secret), "…", message, flags=re.IGNORECASE)
        return message


def _target(key: object) -> str | None:
    """A hash, since Apprise's key may be a token. A bare object is its key for a whole message."""
    return None if type(key) is object else urls.digest(repr(key)).hex()


def tell_directly(
    addresses: Collection[NotifyAddress], subject: str, line: str
) -> Iterator[tuple[NotifyAddress, str | None]]:
    """Send each one line, with no need of the database. Gives the cause where that fails."""
    for address in addresses:
        try:
            sender = MessageSender(address)
            sender.send(f"webbase: {subject}", sender.style.paragraph([line]))
            yield address, None
        except NotSent as error:
            yield address, str(error)
