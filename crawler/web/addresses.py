"""From an address as someone pastes it to the URL that the base would know it by."""

import contextlib

from crawler.policy import values
from crawler.state.session import Session
from webbase import links, servers, starts, urls
from webbase.tx import Tx

_MOST_HOMES = 100


def as_known(tx: Tx, session: Session, address: str) -> str:
    """With a scheme, and without what `-drop_params` takes off a link. Else as it was given."""
    forms = []
    for url in _with_scheme(address.strip()):
        found = servers.find(tx, [urls.server(url)]).values()
        ids = sorted(key for server in found for key in starts.on_server(tx, server))
        homes = session.homes.load(tx, ids[:_MOST_HOMES]).values()
        rules = [home.rules for home in homes] or [session.homes.context.rules("{}", False)]
        cleaned = [each.recipe.clean(url) for each in rules]
        is_covered = any(urls.origin(home.start.url) == urls.origin(url) for home in homes)
        if known := links.find(tx, [url, *cleaned]):
            return url if url in known else min(known)
        forms.append((is_covered, cleaned[0]))
    return max(forms, key=lambda form: form[0])[1] if forms else address


def _with_scheme(address: str) -> list[str]:
    """The URLs that an address may mean."""
    for guesses in ([address], [f"https://{address}", f"http://{address}"]):
        with contextlib.suppress(ValueError):
            return [values.page_url(guess) for guess in guesses]
        if "://" in address:
            break
    return []
