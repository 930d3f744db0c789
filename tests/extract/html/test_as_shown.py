"""Pages whose source is not what a browser shows."""

import pytest

from crawler.extract.read_by_type import extract

SPANISH = (
    "Las bibliotecas municipales abren todos los días por la mañana, y los vecinos pueden "
    "solicitar sus autorizaciones en la oficina del ayuntamiento sin pedir cita previa."
)
ENGLISH = "The libraries of the town are open in the morning, and you may come to them with a dog."


def read(markup, url="http://h/", content="main"):
    return extract(url, markup.encode(), "text/html", "utf-8", content=content)


def pending(number, note):
    return f'<!--$?--><template id="B:{number}"></template>{note}<!--/$-->'


@pytest.mark.parametrize("content", ["main", "all", "main, x"])
@pytest.mark.parametrize(
    ("inside", "after", "text"),
    [
        (
            f"{pending(0, '<!--$--><p>Loading</p><!--/$-->...')}end",
            f'<div hidden id="S:0"><h1>Fees</h1>{pending(1, "Wait")}</div>'
            '<div hidden id="S:1">Ten <template id="P:2"></template> each<br></div>'
            '<div hidden id="S:2">pounds</div>',
            "Fees\nTen pounds each\nend",
        ),
        (pending(0, "It never came"), "", "It never came"),
        (
            '<x-a><template shadowrootmode="open"><h2><slot name=t>None</slot></h2>'
            "<p>Ask <slot></slot> <slot name=u>today</slot></template>"
            "<b slot=t>Bins</b><i>us</i></x-a><template>Unused</template>",
            "",
            "Bins\nAsk us today",
        ),
        ('Open<i class="material-symbols-outlined">schedule</i>late', "", "Open late"),
        (
            'So <span class="katex"><span class="katex-mathml"><math><semantics><mi>π</mi>'
            "<annotation>\\pi</annotation></semantics></math></span>"
            '<span class="katex-html">π</span></span> it is',
            "",
            "So π it is",
        ),
        ("<p>a<!--googleoff: all-->b</p>c<p>d<b>e<!--googleon: all-->f</b>", "", "a\nf"),
        ("a <!--noindex-->b<!--/noindex--> c <!--noindex--> d", "", "a c d"),
        ("a <!-- noindex -->b<!-- endnoindex --> c <md-icon>home</md-icon>", "", "a c"),
        ("<!--googleoff: snippet-->a<!--googleon: snippet-->", "", "a"),
        ('a<p data-pagefind-ignore>b<p class="x nocontent">c<p class="nocontents">d', "", "a\nd"),
    ],
)
def test_the_text_is_what_a_browser_shows(inside, after, text, content):
    assert read(f"<main>{inside}</main>{after}", content=content).text == text


def test_links_count_in_what_is_not_for_search():
    page = read('a<!--noindex--><a href="/b">b</a><!--/noindex-->')
    assert (page.text, page.links) == ("a", (("http://h/b", "link"),))


def test_an_address_that_cloudflare_scrambled():
    code = bytes([7, *(byte ^ 7 for byte in b"jo@h.test")]).hex()
    page = read(
        f'Ask <a href="/cdn-cgi/l/email-protection#{code}"><span data-cfemail="{code}">[email]'
        '</span></a> <a href="/cdn-cgi/l/email-protection" data-cfemail="zz">[email]</a>'
    )
    assert (page.text, page.links) == ("Ask jo@h.test", (("mailto:jo@h.test", "link"),))


@pytest.mark.parametrize(
    ("declared", "path", "body", "language"),
    [
        ("en", "", SPANISH, "es"),
        ("en", "es/", ENGLISH, "en"),
        ("en", "it/", "Printers<p>Passwords<p>Wireless network<p>Help desk opening hours", "en"),
        ("en", "", "Giulia Rossi<p>Marco Bianchi<p>Francesca Esposito<p>" * 9, "en"),
        ("gl", "", SPANISH, "gl"),
        ("de", "es/", SPANISH, "es"),
        ("en", "a", '<link rel=alternate hreflang=es href="/a">Horario', "es"),
        ("en", "a", f'<link rel=alternate hreflang=es href="/a">{ENGLISH}', "en"),
    ],
)
def test_a_templates_language_gives_way(declared, path, body, language):
    page = read(f"<html lang={declared}><p>{body}", f"http://h/{path}")
    assert page.metadata.language == language


@pytest.mark.parametrize("control", ["\x01", "\x0c", "&#11;", "\ufffe"])
def test_a_control_character_in_text_that_is_moved_loses_no_page(control):
    shadow = f"<div><template shadowrootmode=open><p><slot></slot></template>in{control}</div>"
    main = f"<main><h1>Bins</h1>{shadow}</main>"
    markup = f"top{control}<footer>low{control}</footer>{main}end{control}"
    found = extract("http://h/", markup.encode(), "text/html", "utf-8", content="main")
    assert (found.text, set(found.aside.split())) == ("Bins\nin", {"top", "low", "end"})
