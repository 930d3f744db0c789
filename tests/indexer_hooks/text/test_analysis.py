import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer_hooks.text.analysis import MAX_WORD, locate, words

seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)
TRICKY = st.text("cC+# 1_.é\u0301\u00adß東か\u3099がｶﾞ한\u0e33\u0e01½™")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("To be, or NOT", "to be or not"),
        ("Café Cafe\u0301 CAFÉ", "cafe cafe cafe"),
        ("Straße Łódź Ærø İstanbul ﬁne", "strasse lodz aero istanbul fine"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("hy\u00adphen zero\u200bwidth", "hyphen zero width"),
        ("Ｐｙｔｈｏｎ３ Java™", "python3 java"),
        ("os.path.join(__file__)", "os path join file"),
        ("C++11, c#, g++ and F#.", "c++ 11 c# g++ and f#"),
        ("count++ a+b a#b #tag", "count a b a b tag"),
        ("用Python写", "用 python 写"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("٤٢ ४२ ๔๒", "42 42 42"),
        ("ज़रूर हँसी", "जरूर हंसी"),
        ("کتابی مَدْرَسَة", "كتابي مدرسه"),
        ("a\0b\ud800c", "a b c"),
    ],
)
def test_text_becomes_words(text, expected):
    assert words(text) == expected.split()


def test_voiced_kana_match_in_any_spelling_but_not_the_unvoiced():
    assert words("ガ") == words("カ\u3099") == words("ｶﾞ") != words("カ")
    assert len(words("ガイド")) == 3


def test_hangul_matches_composed_or_not():
    assert words(unicodedata.normalize("NFD", "도서관" * 30)) == list("도서관" * 30)


def test_an_overlong_word_is_cut():
    assert words("a " + "é" * 500 + " b") == ["a", "e" * MAX_WORD, "b"]


@seeded
@given(st.text() | TRICKY)
def test_located_words_are_the_indexed_words(text):
    text = unicodedata.normalize("NFC", text)
    located = list(locate(text))
    assert [word for word, _, _ in located] == words(text)
    assert all(0 <= start < end <= len(text) for _, start, end in located)
