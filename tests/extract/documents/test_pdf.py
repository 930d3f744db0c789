"""Forms, accents, right-to-left text, gibberish and scans."""

import pytest

from crawler.extract.detect.mime_types import PDF
from crawler.extract.documents.pdf import ocr
from crawler.extract.read_by_type import extract
from tests.support.documents import pdf, scan

COURIER = "/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding"
WITHOUT_LETTERS = (
    "/Subtype/Type0/BaseFont/Lost/Encoding/Identity-H/DescendantFonts[<</Type/Font/BaseFont/Lost"
    "/Subtype/CIDFontType2/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]"
)
SENTENCE = "The council met on Monday to agree the budget"


def stream(data):
    return f"<</Length {len(data)}>>stream\n{data}\nendstream"


def one_page(drawing, *more, font=COURIER, catalog="", page=""):
    """The further objects are numbered from 5. PDFium makes the missing table of objects."""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]/MediaBox[0 0 400 200]>>",
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<<{font}>>>>>>{page}>>",
        stream(f"BT/F 10 Tf 20 100 Td {drawing} ET"),
        *more,
    ]
    listed = "".join(f"{number} 0 obj {each} endobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{listed}trailer<</Root 1 0 R>>".encode("latin-1")


def drawn(*glyphs, before=""):
    """These glyphs from left to right. Each is a character, or those of a ligature."""
    codes = {glyph: f"{code:02X}" for code, glyph in enumerate(dict.fromkeys(glyphs), 65)}
    rows = "".join(f"<{code}><{glyph.encode('utf-16-be').hex()}>" for glyph, code in codes.items())
    table = stream(f"begincmap {len(codes)} beginbfchar {rows} endbfchar endcmap")
    drawing = f"{before}<{''.join(map(codes.get, glyphs))}>Tj"
    return one_page(drawing, table, font=f"{COURIER}/ToUnicode 5 0 R")


def read(body, url="http://h/a.pdf", **options):
    return extract(url, body, PDF, None, **options)


def test_a_form_gives_what_it_shows():
    entries = [
        "/Subtype/Widget/Parent 5 0 R",
        "/Subtype/Widget/FT/Ch/Ff 131072/T(ward)/V(Harbour)",
        "/Subtype/FreeText/Contents(typed over)",
        "/Subtype/Widget/FT/Tx/T(hidden)/V(internal)/F 2",
        "/Subtype/Widget/FT/Tx/T(password)/V(secret)/Ff 8192",
        "/Subtype/Widget/FT/Btn/T(box)/V/Off",
    ]
    notes = " ".join(f"{number} 0 R" for number in range(6, 12))
    body = one_page(
        "(Works:)Tj",
        "<</FT/Tx/T(works)/V<FEFF00430061006600E9>/Kids[6 0 R]>>",
        *(f"<<{entry}/Rect[0 0 9 9]>>" for entry in entries),
        catalog="/AcroForm<</Fields[5 0 R 7 0 R 9 0 R 10 0 R 11 0 R]>>",
        page=f"/Annots[{notes}]",
    )
    assert read(body).text == "Works:\nCafé\nHarbour\ntyped over"


def test_a_form_that_only_asks_for_a_viewer_has_its_name_for_a_text():
    catalog = "/NeedsRendering true/AcroForm<</Fields[]/XFA 5 0 R>>"
    body = one_page("(Bitte Adobe Reader installieren)Tj", stream("<xdp/>"), catalog=catalog)
    found = read(body, "http://h/dog-licence.pdf")
    assert (found.title, found.text, found.problem) == ("dog licence",) * 2 + ("needs_viewer",)
    assert read(pdf("Please wait for your turn")).problem is None


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ("(Geb\xa8)600(uhr der \xb4)600(Ecole)", "Gebühr der École"),
        ("(garc)600(\xb8on)", "garçon"),
        ("(it\xb4s `ls`)", "it´s `ls`"),
    ],
)
def test_an_accent_joins_the_letter_that_it_stands_on(pieces, text):
    assert read(one_page(f"[{pieces}]TJ")).text == text


@pytest.mark.parametrize("before", ["", "0 1 -1 0 50 20 Tm"], ids=["level", "upright"])
@pytest.mark.parametrize(
    ("glyphs", "text"),
    [
        ([*"سرام 15 موي"], "يوم 15 مارس"),
        (["ب", "لا", "ط"], "طلاب"),
        ([*"ةنيدملا Post Office بتكم يف"], "في مكتب Post Office المدينة"),
        ([*"they say םלוע םולש there"], "they say שלום עולם there"),
    ],
)
def test_right_to_left_text_is_stored_as_it_is_read(glyphs, text, before):
    assert read(drawn(*glyphs, before=before)).text == text


def test_gibberish_is_left_out_and_has_a_reason():
    numbers = "".join(f"{ord(letter) - 29:04x}" for letter in SENTENCE)
    private = (letter if letter == " " else chr(0xE000 + ord(letter)) for letter in SENTENCE)
    for body in (one_page(f"<{numbers}>Tj", font=WITHOUT_LETTERS), drawn(*private)):
        found = read(body)
        assert (found.text, found.problem) == ("", "gibberish")
        assert found.metadata.pages_without_text == 1


def test_bullets_leaders_and_fonts_numbered_as_ascii_are_no_gibberish():
    numbered = one_page(f"<{SENTENCE.encode('utf-16-be').hex()}>Tj", font=WITHOUT_LETTERS)
    assert read(numbered).text == SENTENCE
    assert read(drawn(*"\uf0b7 Fees", *"\ufffd" * 30, "3")).problem is None


def test_a_cover_and_a_stamp_hide_no_scan():
    body = scan("The tenant owes compen-\nsation", cover="Annex", stamp="Received")
    found = read(body)
    assert (found.metadata.page_count, found.metadata.pages_without_text) == (2, 1)
    found = read(body, ocr="eng")
    assert found.text.startswith("Annex\nThe tenant owes compensation\nReceived\n")
    assert [heading.anchor for heading in found.outline] == ["page=1", "page=2"]


@pytest.mark.parametrize("limit", ["FILE_SECONDS", "PAGE_SECONDS"])
def test_what_ocr_has_no_time_for_leaves_the_rest(monkeypatch, limit):
    monkeypatch.setattr(ocr, "check", lambda languages: None)
    monkeypatch.setattr(ocr, limit, -1 if limit == "FILE_SECONDS" else 0)
    found = read(scan("minutes", cover="Annex"), ocr="eng")
    assert (found.text, found.problem) == ("Annex", "too_slow")


def test_a_missing_language_or_tesseract_is_not_blamed_on_the_file(monkeypatch):
    with pytest.raises(ValueError, match="no language 'elvish'"):
        read(scan("minutes"), ocr="eng+elvish")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ValueError, match="needs a working Tesseract"):
        read(scan("minutes"), ocr="eng")
