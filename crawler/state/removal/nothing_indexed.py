"""Whether a home page has given the index anything, and if not, the likely cause."""

from crawler.policy.options.names_in_advice import advised
from crawler.policy.reasons import in_words
from crawler.state.home_scopes import Home
from webbase.db.transaction import Tx
from webbase.pages import members
from webbase.records import NEEDS_SCRIPTS, NOINDEX, Page, Reason, Status
from webbase.registry import login_status

_SAMPLE = 50
_TEXT_TYPES = ("text/html", "text/plain", "application/pdf")
_NOT_BUILT = ("file_failed", "render_timeout", "render_crashed", "render_failed", "render_too_big")
_LOGIN_WORDS = ("login", "log-in", "signin", "sign-in", "sign_in", "auth", "sso")


def lack(tx: Tx, home: Home) -> str | None:
    """Why none of its pages is fit for the index, with what to do. None if all is well."""
    rules = home.rules
    if rules.depth == 0 or not rules.expects_text or not any(map(rules.accepts, _TEXT_TYPES)):
        return None
    fit = members.fit_pages(tx, home.id, limit=2)
    if len(fit) > 1 or any(not page.marks & NEEDS_SCRIPTS for page in fit):
        return None
    sample = members.kept_pages(tx, home.id, _SAMPLE)
    if any(page.reason == Reason.NOINDEX and not page.marks & NOINDEX for page in sample):
        return None  # The user's own -noindex keeps them out.
    if any(page.duplicate_of and not page.marks & NEEDS_SCRIPTS for page in sample):
        return None  # Their text is in the index, under another URL.
    has_login = bool(sample) and login_status.is_enrolled(tx, sample[0].server_id)
    return _likely_cause(sample, home, has_login)


def _likely_cause(sample: list[Page], home: Home, has_login: bool) -> str:
    if any(page.reason == Reason.CHALLENGE for page in sample):
        return in_words(Reason.CHALLENGE)
    if any(page.status == Status.DENIED or _is_login(page) for page in sample):
        if has_login:
            return "the login that is given does not open it; check the account's rights"
        return "it seems to want a login; give one in the config file's [hosts] table"
    if any(page.marks & NOINDEX for page in sample):
        if has_login:
            return "its pages say noindex, even with the login; ask the site's owner"
        return (
            "its pages say noindex, as those behind a login also do; give a login in the config"
            " file's [hosts] table, or ask the site's owner"
        )
    if any(page.built_file or page.reason in _NOT_BUILT for page in sample):
        return "its scripts built no text; -explain URL lists what they were refused"
    if any(page.marks & NEEDS_SCRIPTS for page in sample):
        if home.rules.render == "never":
            remedy = advised(home.start.sites_file, "render", "auto")
            return f"its pages are built by scripts; give {remedy}"
        return "its pages are built by scripts, and no browser has built them yet"
    return "its pages have no text, which scripts or a login may cause; -explain URL shows each"


def _is_login(page: Page) -> bool:
    address = page.url.lower().partition("://")[2].partition("/")[2]
    return any(word in address.replace("author", "") for word in _LOGIN_WORDS)
