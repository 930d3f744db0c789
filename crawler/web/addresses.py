"""From an address as someone pastes it to a URL."""

import contextlib

from crawler.policy.options import values
from crawler.state import url_lookup
from crawler.state.session import Session
from webbase import urls
from webbase.db.transaction import Tx


def with_scheme(tx: Tx, session: Session, address: str) -> str:
    """A missing scheme is that of a home page there, or else https."""
    guesses = _guesses(address.strip())
    for url in guesses:
        homes = url_lookup.homes_on_server(tx, session.homes, url)
        if any(urls.origin(home.start.url) == urls.origin(url) for home in homes):
            return url
    return guesses[0] if guesses else address


def _guesses(address: str) -> list[str]:
    """The URLs that an address may mean."""
    for guesses in ([address], [f"https://{address}", f"http://{address}"]):
        with contextlib.suppress(ValueError):
            return [values.page_url(guess) for guess in guesses]
        if "://" in address:
            break
    return []
