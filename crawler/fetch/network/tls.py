"""What to trust and what to present in a TLS handshake."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

# For TLS 1.2. Python leaves out RSA key exchange and SHA-1 MACs, which browsers still offer last.
_SUITES = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:RSA+AES:!aNULL:!aDSS:!AESCCM"


@dataclass(frozen=True, slots=True)
class Tls:
    """The TLS settings of one host."""

    verify: bool = True
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    key_password: str = field(default="", repr=False)

    def context(self) -> ssl.SSLContext:
        """Slow, since it reads certificates. Raises OSError if one cannot be used."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_ciphers(_SUITES)
        # As in browsers, an intermediate or a server's own certificate can be what is trusted.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self.ca is None:
            _trust_the_usual(context)
        elif self.ca.is_dir():
            context.load_verify_locations(capath=self.ca)
        else:
            context.load_verify_locations(cafile=self.ca)
        if self.certificate:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(self.certificate, self.key, lambda: self.key_password)
        return context


def _trust_the_usual(context: ssl.SSLContext) -> None:
    paths = ssl.get_default_verify_paths()  # these follow $SSL_CERT_FILE and $SSL_CERT_DIR
    if paths.cafile or paths.capath:
        context.load_default_certs()
    else:
        import certifi

        context.load_verify_locations(certifi.where())
