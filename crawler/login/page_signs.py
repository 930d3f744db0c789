"""What an answer looks like, as far as that differs between a member and a stranger."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from crawler.fetch.messages import Answer, LoginForm, Refused
from crawler.login import forms

_ALIKE = 0.8
"""The share of their words that two showings of one page have in common, at least."""
_EXIT = re.compile(r".*?(?:(?:log|sign)[-_]?(?:out|off)|abmelden|d[eé]connexion)(?!\w)", re.I)
_ENTRANCE = re.compile(r"\b((log|sign) ?(in|on)|anmeld\w+|connexion)\b", re.IGNORECASE)
# Words with digits are left out: they are dates, counters and tokens.
_WORD = re.compile(r"\b[^\W\d]+\b")
_TEXT = "//text()[not(ancestor::script or ancestor::style)]"


class Signs(NamedTuple):
    """The features of an answer that show whether it was meant for a member."""

    code: int
    content_type: str | None = None
    redirects_to: str | None = None
    title: str = ""
    asks_for_password: bool = False
    leads_to_login: bool = False
    exits: frozenset[str] = frozenset()
    """The addresses that log out, up to the word that says so. A token often follows it."""


class Look(NamedTuple):
    """An answer's signs and words, by which two answers are compared."""

    signs: Signs
    words: frozenset[str] = frozenset()

    def resembles(self, other: "Look") -> bool:
        shared, together = self.words & other.words, self.words | other.words
        return self.signs == other.signs and len(shared) >= _ALIKE * len(together)

    @property
    def is_wall(self) -> bool:
        """Whether it demands a login, where a public page at most offers one."""
        signs = self.signs
        is_sent_to_login = signs.redirects_to is not None and signs.leads_to_login
        asks = signs.asks_for_password and not signs.exits
        return asks or is_sent_to_login or signs.code in (401, 403)

    @property
    def is_notice(self) -> bool:
        """Whether it says in its title that one must log in, and shows the way."""
        return self.signs.leads_to_login and _ENTRANCE.search(self.signs.title) is not None


def could_be_notice(content_type: str | None) -> bool:
    """No site says "please log in" with a PDF."""
    kind = content_type or "text/plain"
    return kind.startswith("text/") or kind.endswith(("json", "xml"))


def look_of(url: str, answer: Answer | Refused, login: LoginForm) -> Look:
    if isinstance(answer, Answer) and answer.location:
        target, is_login = answer.location.partition("?")[0], _is_login(answer.location, login)
        return Look(Signs(answer.code, redirects_to=target, leads_to_login=is_login))
    if answer.code >= 300:
        return Look(Signs(answer.code))
    if isinstance(answer, Refused) or not could_be_notice(answer.content_type):
        return Look(Signs(answer.code, answer.content_type))
    document = forms.parse(url, answer)
    root, path = document.root, urlsplit(login.url).path.rstrip("/").rpartition("/")[2]
    links = {str(link) for link in root.xpath("//a/@href | //form/@action")}
    exits = (document.resolve(found[0]) for link in links if (found := _EXIT.match(link)))
    entrances = (document.resolve(link) for link in links if path in link)
    signs = Signs(
        code=answer.code,
        content_type=answer.content_type,
        title=" ".join(_WORD.findall(root.findtext(".//title") or "")),
        asks_for_password=_asks_for_password(document),
        leads_to_login=any(link and _is_login(link, login) for link in entrances),
        exits=frozenset(filter(None, exits)),
    )
    return Look(signs, frozenset(_WORD.findall(" ".join(root.xpath(_TEXT)))))


def _asks_for_password(document: forms.FormPage) -> bool:
    """A form that a script sends needs neither a `form` element nor names for its fields."""
    fields = [e for e in document.root.iter("input") if e.get("type", "").lower() == "password"]
    return len(fields) == 1 or (bool(fields) and forms.password_form(document) is not None)


def _is_login(url: str, login: LoginForm) -> bool:
    link, form = urlsplit(url), urlsplit(login.url)
    is_same_script = (link.netloc, link.path.rstrip("/")) == (form.netloc, form.path.rstrip("/"))
    # In `index.php?title=Special:UserLogin` it is the query that names the page.
    return is_same_script and set(parse_qsl(form.query)) <= set(parse_qsl(link.query))
