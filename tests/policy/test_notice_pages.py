"""Finding a notice among pages that were all rewritten."""

import random
from string import ascii_lowercase

from crawler.policy import notice_pages
from crawler.policy.notice_pages import Gist, Rewrite

NOTICE = "We are doing some work on the site, and will be back with you very soon. Thank you."


def prose(seed):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices(ascii_lowercase, k=6)) for _ in range(40))


def rewrite(number, text):
    title = prose(f"title {number}")[:13]
    before, after = (
        Gist.of("http://h/", title, f"{title} {each}") for each in (prose(number), text)
    )
    return Rewrite(number, before, after)


def rebuilt(count):
    return [rewrite(number, prose(f"new {number}")) for number in range(count)]


def test_three_pages_with_a_notice_are_found_among_hundreds_of_real_edits():
    rewrites = rebuilt(400)
    for number, ending in ((3, ""), (200, "Sorry."), (399, "Bye.")):
        rewrites[number] = rewrite(number, f"{NOTICE} {ending}")
    assert notice_pages.find(rewrites, held=[], accepted=[]).keys() == {3, 200, 399}


def test_the_comparisons_grow_with_the_pages(monkeypatch):
    compared, is_like = [], Gist.is_like
    monkeypatch.setattr(Gist, "is_like", lambda *pair: compared.append(1) or is_like(*pair))

    def comparisons(count):
        compared.clear()
        assert not notice_pages.find(rebuilt(count), held=[], accepted=[])
        return len(compared)

    assert comparisons(500) < 13 * comparisons(50)


def test_a_drawing_of_underscores_is_no_words():
    assert notice_pages.without_numbers("Log in\n __ |___| _") == ("log", "in")
