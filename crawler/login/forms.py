"""Finds the login form of a page, and fills it in as a person would."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

import lxml.html
from lxml.html import HtmlElement

from crawler.extract.detect import encoding
from crawler.fetch.messages import Answer, LoginForm
from webbase import urls

MAX_PAGE_BYTES = 2 << 20

_TYPED_IN = ("text", "email", "tel", "number")
_NOT_SENT = ("submit", "image", "button", "reset", "file")
_USER = re.compile(r"user|login|e-?mail|account|identifier", re.IGNORECASE)
_OTHER_ERRAND = re.compile(r"cancel|forgot|reset|regist|sign.?up|create|back", re.IGNORECASE)
_UNSEEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


class FormPage(NamedTuple):
    """A parsed page, with what is needed to submit its forms."""

    url: str
    root: HtmlElement
    encoding: str

    def resolve(self, link: str) -> str | None:
        base = next(iter(self.root.xpath("//base/@href")), "")
        return urls.normalize(link, urls.normalize(base, self.url) or self.url)


class Submission(NamedTuple):
    """A form that has been filled in. `url` is None if its action is no URL."""

    url: str | None
    content_type: str
    body: bytes


def parse(url: str, answer: Answer) -> FormPage:
    decoded = encoding.decode(
        answer.body[:MAX_PAGE_BYTES], answer.charset, encoding.declared_in_html
    )
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True)
    # The parser refuses a page with no element.
    root = lxml.html.document_fromstring(decoded.text.encode(errors="replace") + b"<p>", parser)
    return FormPage(url, root, decoded.encoding)


class Form:
    """A form of a page, and the fields of it that a person would see."""

    def __init__(self, document: FormPage, element: HtmlElement) -> None:
        self._document, self._element = document, element
        self._controls = [
            control
            for control in document.root.iter("input", "button", "select", "textarea")
            if _belongs(control, element) and control.get("disabled") is None
        ]
        named = [control for control in self._controls if control.get("name")]
        # Fields that nobody sees are traps for robots, or decoys for a browser's autofill.
        seen = [control for control in named if not _is_unseen(control, element)]
        self.passwords = [control for control in seen if _kind(control) == "password"]
        self.texts = [control for control in seen if _kind(control) in _TYPED_IN]
        self._seen = seen

    @property
    def is_posted(self) -> bool:
        """Whether its method is POST. Any other form is most likely sent by a script."""
        return self._element.get("method", "").strip().lower() == "post"

    @property
    def sets_a_password(self) -> bool:
        """Whether it is for registering, or for changing a password."""
        return len(self.passwords) > 1

    @property
    def asks_only_who(self) -> bool:
        """Whether it is the first step of a login that asks for the password on the next page."""
        is_one_field = not self.passwords and len(self.texts) == 1
        return is_one_field and self.is_posted and _names_user(self.texts[0])

    def filled(self, login: LoginForm) -> Submission:
        typed = {control.attrib["name"]: login.password for control in self.passwords}
        if (user := self._user_field(login)) is not None:
            typed[user.attrib["name"]] = login.user
        typed |= login.fields
        button = self._button()
        given = [*self._presets(), *(_pressed(button) if button is not None else ())]
        pairs = [(name, value) for name, value in given if name not in typed] + [*typed.items()]
        action = (button is not None and button.get("formaction")) or self._element.get("action")
        url = self._document.resolve(action) if action else self._document.url
        is_utf8 = "utf" in self._element.get("accept-charset", "").lower() + self._document.encoding
        charset = "utf-8" if is_utf8 else encoding.codec(self._document.encoding).name
        encoded = [
            (name.encode(charset, "xmlcharrefreplace"), value.encode(charset, "xmlcharrefreplace"))
            for name, value in pairs
        ]
        if self._element.get("enctype", "").lower() == "multipart/form-data":
            return _multipart(url, encoded)
        return Submission(url, "application/x-www-form-urlencoded", urlencode(encoded).encode())

    def _user_field(self, login: LoginForm) -> HtmlElement | None:
        free = [control for control in self.texts if control.get("name") not in login.fields]
        if self.passwords:
            place = self._seen.index
            free = [each for each in free if place(each) < place(self.passwords[0])] or free
        marked = [control for control in free if "username" in control.get("autocomplete", "")]
        return next(iter(marked or list(filter(_names_user, free)) or free[-1:]), None)

    def _button(self) -> HtmlElement | None:
        buttons = [each for each in self._controls if _kind(each) in ("submit", "image")]
        likely = [each for each in buttons if not _OTHER_ERRAND.search(_label(each))]
        return next(iter(likely or buttons), None)

    def _presets(self) -> Iterator[tuple[str, str]]:
        for control in self._controls:
            name, kind = control.get("name"), _kind(control)
            if not name or kind in _NOT_SENT:
                continue
            if kind == "select":
                options = control.xpath(".//option[@selected]") or control.xpath(".//option")
                if options:
                    yield name, options[0].get("value", options[0].text_content().strip())
            elif kind == "textarea":
                yield name, control.text_content()
            elif kind not in ("checkbox", "radio"):
                yield name, control.get("value", "")
            elif control.get("checked") is not None:
                yield name, control.get("value", "on")


def password_form(document: FormPage) -> Form | None:
    """The form that asks for an existing password. A sign-up form asks for more than it does."""
    found = [form for form in _forms(document) if form.passwords and not form.sets_a_password]

    def oddness(form: Form) -> tuple[bool, int]:
        return form.passwords[0].get("autocomplete") == "new-password", abs(len(form.texts) - 1)

    return min(found, key=oddness, default=None)


def user_form(document: FormPage) -> Form | None:
    return next((form for form in _forms(document) if form.asks_only_who), None)


def _forms(document: FormPage) -> list[Form]:
    # Each form looks through the whole page for its fields.
    return [Form(document, element) for element in document.root.xpath("(//form)[position()<=30]")]


def _belongs(control: HtmlElement, form: HtmlElement) -> bool:
    if owner := control.get("form"):
        return owner == form.get("id")
    around = next(control.iterancestors("form"), None)
    if around is None and len(form) == 0:
        # Old pages open a form between table rows, and the parser closes it at once.
        around = next(iter(control.xpath("preceding::form[1]")), None)
    return around is form


def _kind(control: HtmlElement) -> str:
    if control.tag in ("select", "textarea"):
        return str(control.tag)
    return control.get("type", "").strip().lower() or (
        "submit" if control.tag == "button" else "text"
    )


def _is_unseen(control: HtmlElement, form: HtmlElement) -> bool:
    """The form itself may well be hidden, in a menu that a click opens."""
    for element in (control, *control.iterancestors()):
        if element is form:
            break
        if element.get("hidden") is not None or _UNSEEN.search(element.get("style", "")):
            return True
    return False


def _names_user(control: HtmlElement) -> bool:
    hints = (control.get(name, "") for name in ("name", "id", "type", "autocomplete"))
    return any(map(_USER.search, hints))


def _label(button: HtmlElement) -> str:
    return f"{button.get('name', '')} {button.get('value', '')} {button.text_content()}"


def _pressed(button: HtmlElement) -> list[tuple[str, str]]:
    name = button.get("name")
    if _kind(button) == "image":
        return [(f"{name}.{axis}" if name else axis, "1") for axis in "xy"]
    return [(name, button.get("value", ""))] if name else []


def _multipart(url: str | None, pairs: list[tuple[bytes, bytes]]) -> Submission:
    boundary = os.urandom(16).hex()
    part = b'--%b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
    parts = [part % (boundary.encode(), name.replace(b'"', b"%22"), value) for name, value in pairs]
    body = b"".join(parts) + f"--{boundary}--\r\n".encode()
    return Submission(url, f"multipart/form-data; boundary={boundary}", body)
