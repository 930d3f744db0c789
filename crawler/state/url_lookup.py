"""Finding the page that a user means by a typed URL."""

from crawler.policy.options.extraction_recipe import Recipe
from crawler.state.home_scopes import Home, Homes
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import links, pages, texts
from webbase.registry import servers, starts

_MOST_HOMES = 100


def spellings(tx: Tx, homes: Homes, url: str) -> list[str]:
    """The URLs that a typed one may stand for, the nearest first.

    They differ from it in tracking and session parameters, a trailing slash, the scheme or `www.`.
    """
    cleaned = _cleaned(tx, homes, url)
    paths = [*cleaned, *map(_toggle_slash, cleaned)]
    return list(dict.fromkeys(each for path in paths for each in (path, *urls.twins(path))))


def known_spellings(tx: Tx, homes: Homes, url: str) -> list[str]:
    """A URL's `spellings` that have a page, or texts that have outlived their page."""
    candidates = spellings(tx, homes, url)
    ids, found = links.find(tx, candidates), pages.find(tx, candidates)
    with_texts = texts.last_numbers(tx, ids.values())
    return [each for each in candidates if each in found or ids.get(each) in with_texts]


def likeliest(tx: Tx, homes: Homes, url: str) -> str:
    """The nearest known spelling, or else the URL that a link to this one would be stored as."""
    if homes.is_taken_down(tx, url):
        return url
    if known := known_spellings(tx, homes, url):
        return known[0]
    cleaned = _cleaned(tx, homes, url)
    linked = links.find(tx, cleaned)
    return next((each for each in cleaned if each in linked), cleaned[-1])


def homes_on_server(tx: Tx, homes: Homes, url: str) -> list[Home]:
    found = servers.find(tx, [urls.server(url)]).values()
    ids = sorted(key for server_id in found for key in starts.on_server(tx, server_id))
    return list(homes.load(tx, ids[:_MOST_HOMES]).values())


def without_tracking(url: str) -> str:
    return Recipe(ignore_css=None, agent="", drop_params=urls.TRACKING, unescape=False).clean(url)


def _cleaned(tx: Tx, homes: Homes, url: str) -> list[str]:
    """The URL itself, then without tracking, then as each home page on its server cleans a link."""
    recipes = [home.stored.recipe for home in homes_on_server(tx, homes, url)]
    untracked = without_tracking(url)
    return list(dict.fromkeys([url, untracked, *(recipe.clean(untracked) for recipe in recipes)]))


def _toggle_slash(url: str) -> str:
    path, mark, query = url.partition("?")
    if urls.split(path)[2] == "/":
        return url
    return (path.removesuffix("/") if path.endswith("/") else f"{path}/") + mark + query
