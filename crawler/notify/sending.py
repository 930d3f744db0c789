"""One address as Apprise sees it: what it can show, how much it takes, and whether it took it."""

import re
from urllib.parse import unquote

from crawler.notify.styles import Chat, Html, MarkdownChat, Plain
from crawler.settings.addresses import Address
from webbase import WebbaseError

SECONDS = 60
"""For one message, with all its retries."""

_PROGRAMS = ("JSON", "XML", "Form")
_RENDER_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Zulip")
_MOST_MAIL_CHARACTERS = 100_000


class NotSent(WebbaseError):
    """Its message names the cause, and holds no secret."""


def check(address: Address) -> None:
    """Raise NotSent for what can be seen without Apprise, which is slow to load."""
    if not address.url:
        raise NotSent(f"${address.variable} is not set")


class Sender:
    def __init__(self, address: Address) -> None:
        check(address)
        try:
            import apprise
        except ImportError:
            raise NotSent("Apprise is missing: install webbase[notify]") from None
        service = apprise.Apprise.instantiate(address.url)
        if service is None:
            raise NotSent("Apprise does not accept its address; see docs/notifying.md")
        self._address, self._service = address, service
        self._is_mail = service.service_name == "E-Mail"
        self.style = self._choose_style()

    def _choose_style(self) -> Plain:
        if self._is_mail:
            return Html() if self._service.resolve_format("html") == "html" else Plain()
        if self._service.service_name in _PROGRAMS:
            return Plain()
        is_escaped_by_apprise = self._service.resolve_format("text") != "text"
        if self._service.service_name in _RENDER_MARKDOWN and not is_escaped_by_apprise:
            return MarkdownChat()
        return Chat()

    def fits(self, subject: str, body: str) -> bool:
        """A service refuses a message that is too long, and would do so again at every run."""
        from apprise.conversion import convert_between

        if self._is_mail:
            return len(body) <= _MOST_MAIL_CHARACTERS
        written = self.style.format
        taken = self._service.resolve_format(written)
        sent = convert_between(written, taken, f"{subject}\n{body}")  # type: ignore[no-untyped-call]
        return len(sent.encode()) <= int(self._service.body_maxlen)

    def send(self, subject: str, body: str, is_warning: bool = False) -> None:
        import apprise

        result = apprise.Apprise(self._service).notify(
            title=subject,
            body=body,
            body_format=self.style.format,
            notify_type="warning" if is_warning else "info",
            timeout=SECONDS,
        )
        if result.status == apprise.AppriseResultStatus.TIMEOUT:
            raise NotSent(f"{self._service.service_name} took over {SECONDS} s")
        if not result:
            said = next((entry.message for entry in result.logs()), "it was refused")
            raise NotSent(self._without_secrets(" ".join(said.split())).rstrip("."))

    def _without_secrets(self, message: str) -> str:
        """Any part of an address may be a token, even the one that stands where a host would."""
        parts = re.split(r"[:/@?&=,]", self._address.url.partition("://")[2])
        secrets = {form for part in parts for form in (part, unquote(part)) if len(form) > 3}
        for secret in sorted(secrets, key=len, reverse=True):
            message = re.sub(re.escape(secret), "…", message, flags=re.IGNORECASE)
        return message
