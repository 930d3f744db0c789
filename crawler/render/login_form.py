"""Filling in a login form that scripts have built."""

import json
import re
from collections.abc import Awaitable, Callable

from playwright.async_api import Locator, Page

from crawler.fetch.messages import LoginForm
from crawler.render.messages import PageFailed

_PASSWORD = "input[type=password]:visible"
_TYPED_IN = "input:is([type=text], [type=email], [type=tel], :not([type])):visible"
_NAMES_USER = ", ".join(
    f"[{attribute}*={word} i]"
    for attribute in ("name", "id", "type", "autocomplete")
    for word in ("user", "login", "mail", "account")
)
_BUTTONS = ":is(button, [type=submit], [type=button], [role=button]):visible"
_PLACES = """(some, one) => {
  const {shownIn} = __webbase, order = new Map();
  const visit = node => { order.set(node, order.size); [...shownIn(node)].forEach(visit) };
  visit(document.body);
  return some.map(each => order.get(each) - order.get(one) || 0);
}"""
"""How far each element comes after one, through shadow trees, which XPath does not enter."""
_LABEL = """button => {
  const {shownIn} = __webbase;
  const text = node => node instanceof Text ? node.data : [...shownIn(node)].map(text).join("");
  return button.localName === "input" ? button.value : text(button);
}"""
_OTHER_ERRAND = re.compile(r"cancel|forgot|reset|regist|sign.?up|create|back|show|hide|^\s*$", re.I)

Settle = Callable[[], Awaitable[int]]
"""Waits until the page is quiet. Returns how many requests it has made so far."""


async def fill_in(page: Page, form: LoginForm, settle: Settle) -> None:
    """Type and submit, once. Some sites ask for the user first, and the password after."""
    passwords, texts = page.locator(_PASSWORD), page.locator(_TYPED_IN)
    if not await passwords.count() and await texts.count():
        user = await _type_user(await texts.all(), form)
        await _submit(user, settle, is_done=passwords.count)
    elif await passwords.count():
        # The user's field comes before the password, and a search box may come before both.
        before, after = await _around(passwords.first, texts)
        if before or after:
            await _type_user(before or after, form)
    if not await passwords.count():
        raise PageFailed("login", "its scripts built no form with a password")
    await passwords.first.fill(form.password)
    for name, value in form.fields.items():
        await _set(page.locator(f"[name={json.dumps(name, ensure_ascii=False)}]"), name, value)
    await _submit(passwords.first, settle)
    # A form that is still there means a refusal, but many pages only hide theirs.
    hidden = page.locator("input[type=password]:not(:visible)")
    await hidden.evaluate_all("all => all.forEach(each => each.remove())")


async def _around(one: Locator, others: Locator) -> tuple[list[Locator], list[Locator]]:
    """Those of the others that are shown before the one, and those after it."""
    places = await others.evaluate_all(_PLACES, await one.element_handle())
    in_order = sorted(range(len(places)), key=places.__getitem__)
    return (
        [others.nth(index) for index in in_order if places[index] < 0],
        [others.nth(index) for index in in_order if places[index] > 0],
    )


async def _type_user(fields: list[Locator], form: LoginForm) -> Locator:
    free = [each for each in fields if await each.get_attribute("name") not in form.fields]
    named = [each for each in free if await each.and_(each.page.locator(_NAMES_USER)).count()]
    field = (named or free or fields)[-1]
    await field.fill(form.user)
    return field


async def _set(fields: Locator, name: str, value: str) -> None:
    if not await fields.count():
        raise PageFailed("login", f"its form has no field named {name}")
    field = fields.first
    match await field.evaluate("field => field.type"):
        case "select-one":
            await field.select_option(value, force=True)
        case "checkbox" | "radio":
            await fields.evaluate_all(
                "(all, value) => { const one = all.find(each => each.value == value) ?? all[0];"
                " if (!one.checked) one.click() }",
                value,
            )
        case "hidden":
            await field.evaluate("(field, value) => { field.value = value }", value)
        case _:
            await field.fill(value, force=True)


async def _submit(
    field: Locator, settle: Settle, is_done: Callable[[], Awaitable[int]] | None = None
) -> None:
    requests = await settle()
    await field.press("Enter")
    # Without a form element, Enter may do nothing. A second try could lock the account.
    if await settle() > requests or not await field.count() or (is_done and await is_done()):
        return
    _, buttons = await _around(field, field.page.locator(_BUTTONS))
    for button in buttons:
        if not _OTHER_ERRAND.search(await button.evaluate(_LABEL)):
            await button.dispatch_event("click")
            await settle()
            return
