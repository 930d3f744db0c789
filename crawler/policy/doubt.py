"""Whether an answer would take away most of what is stored, with no sign that the site meant it."""

import json
import re
from collections import Counter
from dataclasses import fields
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from crawler.extract.detect.mime_types import HTML
from crawler.fetch.messages import Refused
from crawler.policy import brake
from crawler.policy.notice_pages import MOST_CHARACTERS, Gist
from crawler.policy.options.stored_options import Rules
from crawler.policy.traps.tokens import without_random_names
from crawler.policy.visit_results import (
    Body,
    Gone,
    Reading,
    Redirect,
    Result,
    RobotsVisit,
    Visit,
    is_refusal,
    reading_of,
)
from webbase import page_content, urls
from webbase.page_content import Content
from webbase.records import UNFINISHED, Doubt, Page, Reason

STANDS_FOR = timedelta(hours=24)
FIRST_RETRY = timedelta(hours=1)
_PERMANENT = (301, 308)
_LONGEST_LINE = 200
_ANSWERS = {each.__name__: each for each in (Body, Gone, Redirect, Refused)}
_MANY_WORDS = 20
_NEARLY_ALL = 0.8
_UNREADABLE = ("damaged", "unreadable", "too_big", "too_slow")
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_]+")
"""Chinese and Japanese have no spaces, so each of their characters counts as a word."""
_ROBOTS_RULE = re.compile(rb"(?:^|[\r\n])\s*(?:disallow|crawl-delay|sitemap)\s*:[ \t]*[^\s#]", re.I)


class DoubtKind(StrEnum):
    """What is wrong with an answer. The values are stored."""

    BLANK = "blank"
    REPLACED = "replaced"
    REFUSED = "refused"
    DIVERTED = "diverted"
    DAMAGED = "damaged"
    NOTICE = "notice"

    @property
    def ends_by_itself(self) -> bool:
        return self not in (DoubtKind.DAMAGED, DoubtKind.NOTICE)


class Stored(NamedTuple):
    """What a visitor to a URL used to get."""

    page: Page
    said: Content
    home_furniture: bytes | None


def applies(rules: Rules) -> bool:
    """Whether answers are doubted under these rules.

    Turning the brake off turns doubt off too, except for a mirror. That has no brake, since it
    deletes nothing, but it does overwrite its files.
    """
    return rules.max_removal < brake.OFF or not rules.expects_text


def has_stood(since: datetime | None, now: datetime) -> bool:
    return since is not None and now - since >= STANDS_FOR


def is_news(page: Page, visit: Visit) -> bool:
    """Whether a visit could change what a page says or leads to, by the site's doing."""
    result = visit.result
    if not isinstance(result, Body):
        # A redirect that hands out a cookie and leads back is over within the run.
        return isinstance(result, Gone | Refused | Redirect) and not visit.again
    reading, mode = result.reading, visit.rendered.mode if visit.rendered else None
    if reading is None or reading.is_of(page) or (page.is_document and page.render != mode):
        return False
    return (reading.text_hash, reading.links_hash) != (page.text_hash, page.links_hash)


def judge(stored: Stored, result: Result) -> DoubtKind | None:
    """What is doubtful in one answer, seen alone. None if it is to be believed.

    Only other pages can bear out `DIVERTED`, or show that an answer is a `NOTICE`.
    """
    match result:
        case Gone(code=code) if is_refusal(code) or code < 400:
            return DoubtKind.REFUSED
        case Redirect(target=target) if target == stored.page.url and stored.page.is_document:
            return DoubtKind.REFUSED
        case _ if temporary_target(result):
            return DoubtKind.DIVERTED
        case Refused(reason=Reason.SIZE):
            return DoubtKind.DAMAGED
        case Refused(reason=Reason.TYPE) if _turned_into_html(stored.page, result.content_type):
            return DoubtKind.DAMAGED
        case Refused(reason=Reason.TYPE) if _is_lost(stored, Content(), None):
            return DoubtKind.REPLACED
        case Body(reading=reading) if reading:
            return _judge_body(stored, result.content_type, reading)
    return None


def _judge_body(stored: Stored, content_type: str, reading: Reading) -> DoubtKind | None:
    page, old, new = stored.page, stored.said, page_content.unpack(reading.content)
    is_unreadable = not new.text and reading.problem in _UNREADABLE and bool(old.text)
    if is_unreadable or _turned_into_html(page, content_type):
        return DoubtKind.DAMAGED
    # What has lost everything is another page, which need not end as this one did.
    is_other_page = not old.title.startswith(new.title) and _is_lost(stored, new, reading.furniture)
    if reading.marks & ~page.marks & UNFINISHED and not is_other_page:
        lost_links = new.text == old.text and reading.links_hash != page.links_hash
        lost_footer = _pieces(reading.furniture) < _pieces(page.furniture)
        if len(new.text) < len(old.text) or lost_links or lost_footer:
            return DoubtKind.DAMAGED
    if content_type not in HTML and not content_type.startswith("text/"):
        return DoubtKind.DAMAGED if page.size and not reading.size else None
    if not new.text and (old.text or (page.links_hash and not reading.links)):
        return DoubtKind.BLANK
    if page.content_type == "text/plain" and content_type in HTML:
        # Plain text is also what a broken page sends, so this may be the page's return.
        has_returned = shares_furniture(stored.home_furniture, reading.furniture)
        return None if has_returned else DoubtKind.REPLACED
    is_readable_file = content_type == page.content_type and content_type not in HTML
    is_lost = not is_readable_file and _is_lost(stored, new, reading.furniture)
    return DoubtKind.REPLACED if is_lost else None


def _turned_into_html(page: Page, content_type: str | None) -> bool:
    return content_type in HTML and page.content_type not in (*HTML, "text/plain", None)


def _is_lost(stored: Stored, new: Content, furniture: bytes | None) -> bool:
    """Whether the page's title, nearly all its words and its furniture are gone."""
    old, own = stored.said, stored.page.furniture
    if old.title and old.title == new.title:
        return False
    if shares_furniture(own, furniture) or shares_furniture(stored.home_furniture, furniture):
        return False
    words = Counter(_WORD.findall(old.text.lower()))
    kept = words & Counter(_WORD.findall(new.text.lower()))
    lost = words.total() - kept.total()
    return lost >= _NEARLY_ALL * words.total() and lost > (0 if own else _MANY_WORDS)


def shares_furniture(known: bytes | None, other: bytes | None) -> bool:
    """Whether a third of the pieces of one fingerprint are in another."""
    pieces = _pieces(known)
    return bool(pieces) and 3 * len(pieces & _pieces(other)) >= len(pieces)


def _pieces(fingerprint: bytes | None) -> set[int]:
    return set(memoryview(fingerprint or b"").cast("H"))


def temporary_target(result: Result) -> str | None:
    """Where a temporary redirect leads, or a page that refreshes at once."""
    if isinstance(result, Redirect):
        return None if result.code in _PERMANENT else result.target
    return result.reading.refresh_to if isinstance(result, Body) and result.reading else None


def is_diverted(page: Page) -> bool:
    """Whether a page's last answer was a temporary redirect, or a refresh at once."""
    return page.redirect_id is not None and page.http_code not in _PERMANENT


def place_of(target: str) -> str:
    """A target without its query and its tokens, which may differ for each request."""
    path = urls.split(target)[2].partition("?")[0]
    return urls.origin(target) + without_random_names(path)


def record_of(page: Page, site: int, kind: DoubtKind, result: Result, notice: Gist | None) -> Doubt:
    """An answer as it is kept beside its page."""
    reading, gist = reading_of(result), ""
    if target := result.target if isinstance(result, Redirect) else temporary_target(result):
        gist = place_of(target)
        shows = f"a redirect to {gist}"
    elif reading:
        said = page_content.unpack(reading.content)
        gist = str(notice or Gist.of(page.url, said.title, said.text))[:MOST_CHARACTERS]
        shows = name_of(said) if kind is DoubtKind.NOTICE else _opening(said)
        shows = shows or ("a damaged file" if kind is DoubtKind.DAMAGED else "a blank page")
    elif isinstance(result, Refused):
        is_large = result.reason == Reason.SIZE
        shows = "more than -size_limit" if is_large else f"a file of type {result.content_type}"
    else:
        assert isinstance(result, Gone)
        shows = f"the status {result.code}"
    cache_file, built_file = (reading.cache_file, reading.built_file) if reading else (None, None)
    return Doubt(page.url_id, site, kind, gist, shows, cache_file, built_file, as_json(result))


def name_of(notice: Content) -> str:
    """What messages call a notice: its title, or else its first words, in quotes."""
    return _opening(Content(notice.title) if notice.title else notice)


def _opening(said: Content) -> str:
    """A page's title and first words, in quotes."""
    text = said.text.removeprefix(said.title)[:_LONGEST_LINE]
    parts = (" ".join(each.split()) for each in (said.title[:100], text))
    return ": ".join(f'"{part}"' for part in parts if part)


def as_json(result: Result) -> str:
    # The headers of a refused body may hold a session's cookie.
    left_out = ("reading", "headers") if isinstance(result, Refused) else ("reading",)
    names = (each.name for each in fields(result) if each.name not in left_out)
    return json.dumps({"is": type(result).__name__} | {key: getattr(result, key) for key in names})


def answer_of(kept: Doubt, reading: Reading | None = None) -> Result:
    """The result that was kept, with the reading of its body if it has one."""
    labels = json.loads(kept.answer)
    if kept.cache_file:
        labels["reading"] = reading
    answer: Result = _ANSWERS[labels.pop("is", "Body")](**labels)
    return answer


def is_same(earlier: Doubt | None, later: Doubt) -> bool:
    """Whether a later answer repeats the one in doubt, so that its 24 hours go on.

    An equal title is enough, since a rebuilt page may well be edited again within the day.
    """
    if earlier is None or earlier.kind != later.kind:
        return False
    if later.cache_file is None or later.kind == DoubtKind.DIVERTED:
        return earlier.shows == later.shows
    one, other = Gist.parse(earlier.gist), Gist.parse(later.gist)
    return (bool(one.title) and one.title == other.title) or one.is_like(other)


def doubts_robots(stored: bytes, visit: RobotsVisit) -> bool:
    """Whether a robots.txt that had rules is now refused, or has turned into HTML."""
    if visit.body is None or not _ROBOTS_RULE.search(stored) or _ROBOTS_RULE.search(visit.body):
        return False
    is_refused = visit.status.startswith("4") and visit.status not in ("404", "410")
    return is_refused or bool(re.match(rb"(?:\xef\xbb\xbf)?\s*<", visit.body))
