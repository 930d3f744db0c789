import pytest

from crawler.extract.read_by_type import extract


@pytest.mark.parametrize(
    ("word", "codec", "header", "head"),
    [
        ("привет", "utf-8-sig", "cp1251", ""),
        ("привет", "utf-16", "utf-8", ""),
        ("привет", "koi8-r", "KOI8-R", "<meta charset=cp1251>"),
        ("привет", "cp1251", "nonsense", "<meta charset=nonsense><meta charset=cp1251>"),
        ("привет", "cp1251", None, "<!-- <meta charset=koi8-r> --><META CHARSET='cp1251'>"),
        ("привет", "cp1251", None, '<meta content="a; charset=cp1251" http-equiv=content-type>'),
        ("привет", "cp1251", None, '<?xml version="1.0" encoding="windows-1251"?>'),
        ("привет", "utf-8", None, ""),
        ("škoda", "cp1252", "iso-8859-1", ""),
        ("škoda", "cp1252", None, ""),
        ("①日本語", "cp932", "shift_jis", ""),
        ("日本語", "iso2022_jp", "iso-2022-jp", ""),
        ("𠀀中文", "gb18030", "gb2312", ""),
    ],
)
def test_the_bom_beats_the_header_which_beats_the_page(word, codec, header, head):
    body = f"{head}<p>{word}</p>".encode(codec)
    assert extract("http://h/", body, "text/html", header).text == word


@pytest.mark.parametrize(
    ("word", "codec", "header", "head"),
    [
        ("café", "utf-8", "iso-8859-1", "<meta charset=iso-8859-1>"),
        ("café", "cp1252", "utf-8", "<meta charset=utf-8>"),
        ("привет", "cp1251", "utf-8", "<meta charset=cp1251>"),
        ("привет", "utf-8", "utf-16", ""),
        ("привет", "utf-16-be", "utf-16", "<html><body>"),
        ("привет", "utf-16-le", None, "<html><body>"),
        ("café", "utf-8", "iso-2022-kr", ""),
    ],
)
def test_a_label_that_the_bytes_contradict_is_passed_over(word, codec, header, head):
    body = f"{head}<p>{word}</p>".encode(codec)
    assert extract("http://h/", body, "text/html", header).text == word


def test_a_stray_byte_does_not_spoil_a_utf8_page():
    body = "привет ".encode() + b"\xff"
    assert extract("http://h/", body, "text/plain", None).text == "привет \ufffd"


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Мусор вывозят по понедельникам, а стекло по пятницам.", "cp1251"),
        ("Мусор вывозят по понедельникам, а стекло по пятницам.", "koi8-r"),
        ("ごみは毎週月曜日に収集されます。分別して出してください。", "cp932"),
        ("The fee is £10 for a café.", "cp1252"),
        ("A naïve résumé", "cp1252"),
        ("Opłata skarbowa wynosi sto złotych", "cp1250"),
        ("Úřad je otevřen v pondělí", "cp1250"),
        ("Başvuru için belediyeye gidin", "cp1254"),
    ],
)
def test_a_page_with_no_label_is_left_to_the_detector(text, codec):
    assert extract("http://h/", f"<p>{text}".encode(codec), "text/html", None).text == text
