"""Where messages and webhooks arrive: an HTTP receiver, and a real SMTP server."""

import email
import email.policy
import socket

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.servers import Reply


def receiver(serve):
    inbox = serve({"/in": Reply("ok")})
    return inbox, f"{inbox.host}:{inbox.port}/in"


def received(inbox):
    """The bodies that were accepted since the last call."""
    log, inbox.log = inbox.log, []
    return [request.body.decode() for request in log if request.status == 200]


class MailServer:
    """With a TLS context and a password, it takes mail only after STARTTLS and a login."""

    def __init__(self, tls=None, password=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"mailto://127.0.0.1:{port}?from=crawler@example.org&to=staff@example.org"
        self.mails, self.unknown = [], set()
        self._controller = Controller(
            self,
            "127.0.0.1",
            port,
            ready_timeout=30,
            tls_context=tls,
            auth_required=password is not None,
            authenticator=lambda *call: AuthResult(
                success=call[-1].password.decode() == password, handled=False
            ),
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 5.1.1 User unknown"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
