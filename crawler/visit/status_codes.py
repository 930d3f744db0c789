"""What an answer means, as far as that can be told without reading its body."""

import json
import re

from crawler.extract.file_names import disposition_name
from crawler.extract.site.robots import header_directives
from crawler.fetch.messages import Answer, Failed, Refused
from crawler.policy.options.stored_options import Rules
from crawler.policy.visit_results import Gone, Redirect, Trouble, is_transient
from webbase import urls
from webbase.records import HEADER_NOARCHIVE, HEADER_NOFOLLOW, HEADER_NOINDEX, Reason

_MARKS = {"noindex": HEADER_NOINDEX, "nofollow": HEADER_NOFOLLOW, "noarchive": HEADER_NOARCHIVE}
_MOST_COOKIES = 20
_LONGEST_HEADER = 4000
_TELLING_LINK = re.compile(r"canonical|next|prev|hreflang", re.IGNORECASE)


def without_page(
    url: str, answer: Answer | Refused | Failed, rules: Rules
) -> Failed | Refused | Trouble | Gone | Redirect | None:
    """The result of an answer that holds no page. None for a body, and for a 304."""
    if isinstance(answer, Failed):
        return answer
    if answer.is_challenge:
        return Trouble(answer.code, Reason.CHALLENGE)
    if isinstance(answer, Refused):
        return answer
    code = answer.code
    if is_transient(code):
        return Trouble(code)
    if code >= 400:
        return Gone(code)
    if code < 300 or code == 304:
        return None
    if answer.location is None or len(answer.location) > 2 * urls.MAX_BYTES:
        return Gone(code, "no_location")
    target = rules.recipe.clean(answer.location)
    # A server that keeps its session in the URL would otherwise be a loop.
    is_loop = target == url and not answer.set_cookies
    return Redirect(code, answer.location if is_loop else target)


def header_marks(answer: Answer, robot: str) -> int:
    return sum(_MARKS[word] for word in header_directives(answer.robots_tags, robot))


def headers_to_keep(answer: Answer) -> str | None:
    """See `Page.headers`."""
    disposition = answer.header("content-disposition")
    links = (value for name, value in answer.headers if name.lower() == "link")
    found = {
        # Many sites send hints for preloading with every page, which say nothing to us.
        "link": ", ".join(filter(_TELLING_LINK.search, links)),
        "refresh": answer.header("refresh"),
        "content-language": answer.header("content-language"),
        "file-name": disposition and disposition_name(disposition),
    }
    kept = {name: value[:_LONGEST_HEADER] for name, value in found.items() if value}
    return json.dumps(kept) if kept else None


def cookie_names(answer: Answer) -> tuple[str, ...]:
    pairs = (each.partition("=") for each in answer.set_cookies[:_MOST_COOKIES])
    return tuple(name.strip()[:255] for name, equals, _ in pairs if equals)
