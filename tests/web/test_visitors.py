"""The search page and the widget as a visitor meets them, in Chromium."""

import contextlib
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import Web
from tests.support.harness import Crawler, Shell
from tests.support.servers import Reply, Site, article, town

pytestmark = pytest.mark.xdist_group("visitors")

MARKUP = "<img src=x onerror=go()>"
FILLER = "".join(f"<p>Paragraph {n} has nothing of note in it.</p>" for n in range(4000))
HEBREW = "שלום \u200f(עולם)\u200f 2024"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def pages():
    random = '<h2 id="random">Random numbers</h2><p>Ask the os: os.urandom returns bytes.</p>'
    sections = FILLER + random + FILLER
    more = {
        "/venv": article("Environments", "Run python3 -m venv to make one."),
        "/system": f'<html lang="en"><title>System</title><main><h1>System</h1>{sections}</main>',
        "/pottery": article("Pottery", "We have KILNS.</p><h2>Kilns</h2><p>Our kiln is hot."),
        "/hebrew": article("Greeting", HEBREW, lang="he"),
        "/long": article("Minutes of the committee " * 20, "A quorum was present."),
        "/markup": article(f"Party {MARKUP}".replace("<", "&lt;"), "🎉🎉 Balloons for all."),
        "/caf%C3%A9": "<title>Menu | Riverton &amp; Co</title><p>Espresso is served.</p>",
        "/ferry": article("Ferry", "The catamaran leaves at noon."),
        "/de/ferry": article("Fähre", "Der Catamaran legt mittags ab.", lang="de"),
        "/notes.txt": Reply("Notes on the quorum.", type="text/plain"),
    }
    found = town() | more
    return found | {"/": article("Welcome", "Choose a service.", *found)}


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """A site, and its search on another origin."""
    with contextlib.ExitStack() as stack:
        shell, site = Shell(tmp_path_factory.mktemp("visitors")), Site(pages(), "127.0.0.2")
        stack.callback(lambda: [(process.kill(), process.wait()) for process in shell.started])
        stack.callback(site.stop)
        crawler, look = Crawler(shell, None), shell.home / "look.css"
        crawler.run("-create")
        crawler.crawl(site.url())
        look.write_text(":root { --button: rgb(1, 102, 3); }")
        offer = ("-allow_origin", site.url(), "-site_name", "Riverton & Co", "-stylesheet", look)
        web = Web(crawler, "-search_only", *offer)
        # The strictest policy under which a site can have the widget.
        policy = f"default-src 'none'; script-src {web.url}; connect-src {web.url}"
        site["/embed"] = Reply(
            '<!doctype html><meta name="viewport" content="width=device-width">'
            f'<script src="{web.url}/widget.js" defer></script>'
            '<webbase-search limit="3" text-none="Nichts gefunden.">'
            f'<form action="{web.url}/"><input name="q" aria-label="Search"></form>'
            "</webbase-search>"
            '<a href="/">Home</a>',
            headers={"Content-Security-Policy": policy},
        )
        yield SimpleNamespace(site=site, web=web)


@pytest.fixture
def open_tab(browser):
    with contextlib.ExitStack() as stack:

        def open_tab(url, **device):
            tab = stack.enter_context(browser.new_context(**device)).new_page()
            tab.goto(url)
            return tab

        yield open_tab


def test_the_page_finds_and_offers_the_exact_search_beside_it(public):
    found = public.web.get("/", q="swiming pools")
    assert found.texts(".hits h2")[0] == "Swimming pool prices"
    assert found.texts(".verdict a") == ["swimming pools"]
    assert found.texts("form .switch") == ["Exact words"]
    exact = public.web.get("/", q="swimming pools", exact="true")
    assert exact.texts(".hits li") == []
    (similar,) = exact.links("main > p:not(.verdict) a")
    assert public.web.get(similar).texts(".hits h2")[0] == "Swimming pool prices"


def test_a_respelled_query_is_offered_as_it_was_typed(public):
    (typed,) = public.web.get("/", q="swiming").links(".as-typed a")
    assert public.web.get(typed).texts(".verdict") == ["No page matches."]


def test_a_hit_is_in_the_preferred_language_with_its_variants_under_it(public):
    for lang, title, other in (("", "Ferry", "de"), ("en;q=0.5, de-AT", "Fähre", "/ferry")):
        found = public.web.get("/", q="catamaran", lang=lang)
        assert found.texts(".hits h2") == [title]
        assert found.texts(".variants a")[0].endswith(other)


def test_a_minus_is_explained_and_the_words_are_offered(public):
    found = public.web.get("/", q="python3 -m venv")
    assert "“m” were left out" in found.texts(".notice")[0]
    (offer,) = found.links(".notice a")
    assert public.web.get(offer).texts(".hits h2")[0] == "Environments"


def test_direction_marks_stay_and_a_long_title_ends_in_an_ellipsis(public):
    assert HEBREW in public.web.get("/", q="שלום").texts(".hits p[dir=auto]")[0]
    (title,) = public.web.get("/", q="committee").texts(".hits h2")
    assert title.endswith("…") and len(title) < 160


def test_an_error_is_in_plain_words(public):
    (line,) = public.web.get("/", 400, q="fee", page="two").texts(".verdict")
    assert line == '"page" in the address must be a whole number.'


def test_without_scripts_the_cached_text_opens_at_the_match_and_leads_back(public, open_tab):
    tab = open_tab(public.web.url, java_script_enabled=False)
    tab.fill("[name=q]", "os.urandom")
    tab.press("[name=q]", "Enter")
    expect(tab.locator(".hits h2 a").first).to_have_attribute(
        "href", public.site.url("/system#random")
    )
    tab.get_by_role("link", name="Cached text").first.click()
    expect(tab.locator("#match")).to_have_text("os.urandom")
    expect(tab.locator("#match")).to_be_in_viewport()
    expect(tab.get_by_role("link", name="Back to the results")).to_be_in_viewport()
    tab.get_by_role("link", name="Back to the results").click()
    expect(tab.locator("[name=q]")).to_have_value("os.urandom")


def test_the_cached_text_opens_at_the_passage_of_the_hit(public):
    (snippet,) = public.web.get("/", q="kilns").texts(".hits p[dir=auto]")
    text = public.web.get("/text", url=public.site.url("/pottery"), q="kilns")
    assert snippet.startswith("Our kiln is")
    assert text.texts("#match") == ["kiln"]


def test_after_back_the_form_shows_the_query_of_its_hits(public, open_tab):
    tab = open_tab(f"{public.web.url}/?q=library")
    tab.fill("[name=q]", "dogs")
    with tab.expect_navigation():
        tab.press("[name=q]", "Enter")
    tab.go_back()
    expect(tab.locator("[name=q]")).to_have_value("library")


def test_the_page_has_the_name_and_look_of_the_site_and_suits_a_finger(public, open_tab):
    tab = open_tab(f"{public.web.url}/?q=quorum", **PHONE)
    assert tab.title() == "quorum · Riverton & Co" and "webbase" not in tab.inner_text("body")
    expect(tab.locator("button")).to_have_css("background-color", "rgb(1, 102, 3)")
    expect(tab.locator("header nav a")).to_have_attribute("href", public.site.url())
    assert tab.locator("#type").bounding_box()["height"] >= 44


def test_the_widget_works_by_keyboard_and_tells_a_screen_reader(public, open_tab):
    tab, asked = open_tab(public.site.url("/embed")), []
    tab.on("request", lambda request: asked.append(request.url))
    field, options = tab.get_by_role("combobox", name="Search"), tab.get_by_role("option")
    tab.keyboard.press("Tab")
    tab.keyboard.type("council tax disc")
    expect(options.first).to_contain_text("Council tax discounts")
    expect(field).to_have_attribute("aria-expanded", "true")
    expect(tab.get_by_role("status")).to_contain_text("Results: ")
    assert all(url.startswith(f"{public.web.url}/api/find?") for url in asked)

    tab.keyboard.press("Escape")
    expect(options).to_have_count(0)
    expect(field).to_have_value("council tax disc")
    tab.keyboard.press("ArrowDown")
    expect(options.first).to_be_visible()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        tab.keyboard.press(key)
    chosen = tab.get_by_role("option", selected=True)
    expect(field).to_have_attribute("aria-activedescendant", chosen.get_attribute("id"))
    expect(field).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(public.site.url("/council-tax-discounts"))


def test_the_widget_fits_a_phone_and_leads_to_all_the_results(public, open_tab):
    tab = open_tab(public.site.url("/embed"), **PHONE)
    tab.get_by_role("combobox").tap()
    tab.keyboard.type("euros")
    expect(tab.get_by_role("option")).to_have_count(4)
    expect(tab.get_by_role("listbox")).to_be_in_viewport(ratio=1)
    assert all(each.bounding_box()["height"] >= 44 for each in tab.get_by_role("option").all())
    tab.get_by_role("option", name="All results").tap()
    expect(tab).to_have_url(f"{public.web.url}/?q=euros")


def test_the_widget_keeps_text_as_text_and_counts_in_code_points(public, open_tab):
    tab = open_tab(public.site.url("/embed"))
    tab.get_by_role("combobox").fill("balloon")
    expect(tab.get_by_role("option")).to_contain_text(f"Party {MARKUP}")
    expect(tab.locator("mark")).to_have_text("Balloons")
    expect(tab.locator("img")).to_have_count(0)
    tab.get_by_role("combobox").fill("xylophone")
    expect(tab.get_by_role("status")).to_have_text("Nichts gefunden.")


def test_the_widget_says_so_on_a_site_that_is_not_allowed(public, open_tab, serve):
    tab = open_tab(serve({"/": public.site.pages["/embed"]}).url())
    with tab.expect_console_message(lambda message: "-allow_origin" in message.text):
        tab.get_by_role("combobox").fill("dogs")
    expect(tab.get_by_role("status")).to_have_text(re.compile("not available"))
    expect(tab.get_by_role("option")).to_have_count(0)


def test_titles_do_not_repeat_the_name_of_the_site(public, open_tab):
    found = public.web.get("/", q="espresso")
    assert found.texts(".hits h2, .address") == ["Menu", public.site.url("/café")]
    tab = open_tab(public.site.url("/embed"))
    tab.get_by_role("combobox").fill("espresso")
    expect(tab.locator("[part=title]")).to_have_text("Menu")


def test_the_form_inside_the_widget_stands_in_only_without_scripts(public, open_tab):
    expect(open_tab(public.site.url("/embed")).locator("[name=q]")).to_be_hidden()
    tab = open_tab(public.site.url("/embed"), java_script_enabled=False)
    tab.fill("[name=q]", "dogs")
    tab.press("[name=q]", "Enter")
    expect(tab.locator(".hits h2").first).to_have_text("Dog licences")


@pytest.mark.parametrize("lacking", ["AbortSignal.any", "HTMLElement.prototype.showPopover"])
def test_the_form_stands_in_where_the_browser_lacks_something(public, open_tab, lacking):
    tab = open_tab("about:blank")
    tab.add_init_script(f"delete {lacking}")
    tab.goto(public.site.url("/embed"))
    expect(tab.locator("input[name=q]")).to_be_visible()
    expect(tab.get_by_role("combobox")).to_have_count(0)


def held_requests(tab, pattern):
    """Those that match wait in this list until the test lets them go."""
    held = []
    tab.route(pattern, lambda route: held.append(route))
    return held


def test_the_widget_keeps_its_keys_from_the_page(public, open_tab):
    tab = open_tab(public.site.url("/embed"))
    tab.get_by_role("combobox").fill("dogs")
    expect(tab.get_by_role("option").first).to_be_visible()
    tab.evaluate("""() => {
        window.heard = [];
        for (const name of ["keydown", "keypress", "keyup"]) {
            document.addEventListener(name, (event) => heard.push(event.key), true);
        }
    }""")
    for key in ("ArrowLeft", "Backspace", "/", "Home", "ArrowDown", "Escape"):
        tab.keyboard.press(key)
    expect(tab.get_by_role("combobox")).to_have_value("do/s")
    tab.keyboard.press("Tab")
    assert set(tab.evaluate("heard")) == {"Tab"}


@pytest.mark.parametrize("more", ["s", " catamaran -dog"])
def test_the_widget_shows_that_it_waits_and_keeps_the_chosen_hit(public, open_tab, more):
    tab = open_tab(public.site.url("/embed"))
    tab.get_by_role("combobox").fill("dog licence")
    expect(tab.get_by_role("option").first).to_contain_text("Dog licences")
    held = held_requests(tab, "**/api/find?*")
    with tab.expect_request("**/api/find?*"):
        tab.keyboard.insert_text(more)
    expect(tab.get_by_role("status")).to_have_text("Searching…")
    expect(tab.locator(".waiting .lens")).to_be_visible()
    tab.keyboard.press("ArrowDown")
    held[-1].continue_()
    expect(tab.locator(".waiting, [aria-busy]")).to_have_count(0)
    expect(tab.get_by_role("option", selected=True)).to_contain_text("Dog licences")
    expect(tab.get_by_role("option", name="Dog licences")).to_have_count(1)


def test_the_widget_takes_over_what_was_typed_before_it_came(public, open_tab):
    tab = open_tab("about:blank")
    held = held_requests(tab, "**/widget.js")
    tab.goto(public.site.url("/embed"), wait_until="commit")
    tab.fill("[name=q]", "dog licnces")
    for _ in "nces":
        tab.keyboard.press("ArrowLeft")
    held[0].continue_()
    expect(tab.get_by_role("combobox")).to_be_focused()
    expect(tab.get_by_role("option").first).to_contain_text("Dog licences")
    tab.keyboard.type("e")
    expect(tab.get_by_role("combobox")).to_have_value("dog licences")


def luminance(colour):
    """As WCAG defines it, of a colour such as `color(srgb 0.1 0.2 0.3)`."""
    parts = map(float, re.findall(r"[\d.]+", colour))
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_the_widget_can_be_read_on_light_and_dark_pages(public, open_tab):
    tab = open_tab(public.site.url("/embed"))
    tab.get_by_role("combobox").fill("dogs")
    expect(tab.get_by_role("option").first).to_be_visible()
    tab.keyboard.press("ArrowDown")
    chosen, style = tab.get_by_role("option", selected=True), "(e, n) => getComputedStyle(e)[n]"
    for scheme in ("light", "dark"):
        tab.evaluate("scheme => document.documentElement.style.colorScheme = scheme", scheme)
        paper = luminance(chosen.evaluate(style, "backgroundColor"))
        assert (paper < 0.5) == (scheme == "dark")
        for part in (".title", ".snippet"):
            ink = luminance(chosen.locator(part).evaluate(style, "color"))
            assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5


def test_the_widget_prefers_the_language_of_its_page_and_offers_variants(public, open_tab):
    tab = open_tab(public.site.url("/embed"))
    tab.evaluate("document.documentElement.lang = 'de-AT'")
    tab.get_by_role("combobox").fill("catamaran")
    expect(tab.locator("[part=title]")).to_have_text("Fähre")
    tab.locator("webbase-search").evaluate("widget => widget.lang = 'en'")
    tab.get_by_role("combobox").fill("Catamaran")
    expect(tab.locator("[part=title]")).to_have_text("Ferry")
    expect(tab.get_by_role("group", name="Also:").get_by_role("option")).to_have_text("de")
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        tab.keyboard.press(key)
    expect(tab).to_have_url(public.site.url("/de/ferry"))


def test_the_widget_names_an_attribute_that_it_does_not_know(public, open_tab):
    tab = open_tab(public.site.url("/embed"))
    with tab.expect_console_message(lambda message: 'no attribute "tag"' in message.text):
        tab.evaluate("""document.body.innerHTML = '<webbase-search id="a" tag="law">'""")
