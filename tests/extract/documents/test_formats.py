"""Each format, from files that other programs wrote wherever one is at hand."""

import io
from datetime import date, datetime, time

import docx
import openpyxl
import pytest
import xlwt
from reportlab.pdfgen.canvas import Canvas

from crawler.extract import file_names
from crawler.extract.detect import mime_types
from crawler.extract.detect.sniff import BINARY, sniff
from crawler.extract.read_by_type import extract
from tests.support import replies
from tests.support.documents import archive

URL = "http://h/files/Annual_report-2024.pdf"


def read(body, url="http://h/get", label=BINARY, **more):
    body = body.encode() if isinstance(body, str) else body
    return extract(url, body, sniff(label, body), None, **more)


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def headings(found):
    return [(h.level, found.text[h.offset :].partition("\n")[0]) for h in found.outline]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (date(2024, 3, 15), "dd/mm/yyyy", "15/03/2024"),
        (date(2024, 3, 15), "d mmmm yyyy", "15 March 2024"),
        (datetime(2024, 3, 15, 14, 5), "m/d/yy h:mm AM/PM", "3/15/24 2:05 PM"),
        (time(9, 30), "hh:mm", "09:30"),
        (1.5, "[h]:mm", "36:00"),
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0.0%", "12.5%"),
        (1234.5, "[$£-809]#,##0.00", "£1,234.50"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
        (501, "00000", "00501"),
        (2.675, "0.00", "2.68"),
        (1e30, "dd/mm/yyyy", "1e+30"),
        (True, "General", "TRUE"),
    ],
)
def test_a_cell_is_given_as_the_sheet_shows_it(value, code, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, value).number_format = code
    assert read(saved(book)).text == shown


def test_an_old_workbook_has_its_sheets_and_formats():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Fees")
    row = [("Hearing", ""), (date(2024, 3, 15), "DD/MM/YYYY"), (0.125, "0.0%"), (0.1 + 0.2, "")]
    for column, (value, code) in enumerate(row):
        sheet.write(0, column, value, xlwt.easyxf(num_format_str=code or None))
    body = saved(book)
    found = read(body)
    assert found.text == "Fees\nHearing 2024-03-15 12.5% 0.3" and headings(found) == [(1, "Fees")]
    assert read(body[:700], label=mime_types.XLS).problem == "damaged"


def test_a_long_old_workbook_is_read_to_its_last_row():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for row in range(10_050):
        sheet.write(row, 0, f"item{row}")
    assert read(saved(book)).text.endswith("item10049")


def test_a_word_file_has_an_outline_rows_and_its_first_heading_as_title():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Riverton"
    document.add_paragraph("Draft")
    document.add_heading("Permits", 1)
    document.add_heading("Prices", 2)
    who, price = document.add_table(1, 2).rows[0].cells
    who.text, price.text = "Adult", "10"
    found = read(saved(document))
    assert (found.title, found.text) == ("Permits", "Draft\nPermits\nPrices\nAdult 10\nRiverton")
    assert headings(found) == [(1, "Permits"), (2, "Prices")]


def test_text_boxes_diagrams_and_links_are_read_once():
    box = "<w:txbxContent><w:p><w:t>boxed</w:t></w:p></w:txbxContent>"
    body = f"<w:p><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:p>"
    related = replies.links_to(
        ("diagramData", "diagrams/data1.xml"),
        ("hyperlink", "annex.pdf"),
        ("hyperlink", r"C:\Users\me\annex.pdf"),
    )
    parts = {
        "word/document.xml": f"<w:d>{body}</w:d>",
        "word/_rels/document.xml.rels": related,
        "word/diagrams/data1.xml": "<d><a:p><a:t>mayor</a:t></a:p></d>",
    }
    found = read(archive(parts))
    assert (found.text, found.links) == ("boxed\nmayor", (("http://h/annex.pdf", "related"),))


def test_a_book_is_read_in_the_order_of_its_spine():
    items = '<item id="a" href="a.xhtml"/><item id="b" href="b%201.xhtml"/>'
    spine = '<itemref idref="b"/><itemref idref="a"/>'
    parts = {
        "mimetype": mime_types.EPUB,
        "META-INF/container.xml": '<c><rootfile full-path="O/book.opf"/></c>',
        "O/book.opf": f"<p><dc:title>Plan</dc:title>{items}{spine}</p>",
        "O/a.xhtml": "<html><body><p>last</p></body></html>",
        "O/b 1.xhtml": '<html><body><h1>First</h1><a href="a.xhtml">on</a></body></html>',
    }
    found = read(archive(parts), label=mime_types.EPUB)
    assert (found.title, found.text, found.links) == ("Plan", "First\non\nlast", ())
    del parts["O/a.xhtml"]
    found = read(archive(parts), label=mime_types.EPUB)
    assert (found.text, found.problem) == ("First\non", "damaged")


def test_rtf_keeps_its_code_page_boxes_and_cells():
    box = r"{\shp{\*\shpinst{\sp{\sn fill}{\sv 1}}{\shptxt boxed\par}}}"
    source = r"{\rtf1\ansi\ansicpg1251 \'e4\'e0\par " + box + r"a\cell b\cell\row}"
    assert read(source).text == "да\nboxed\na b"
    assert read(source[:40]).problem == "damaged"


@pytest.mark.parametrize(
    "body",
    [
        'name,sum\n"Müller, A",5\n'.encode(),
        "name;sum\r\nMüller, A;5\r\n".encode("utf-8-sig"),
        "name\tsum\r\nMüller, A\t5".encode("utf-16"),
        "sep=|\rname|sum\r\rMüller, A|5".encode(),
    ],
    ids=["commas", "semicolons", "tabs", "hint"],
)
@pytest.mark.parametrize("label", [mime_types.CSV, mime_types.XLS, BINARY])
def test_a_table_reads_the_same_however_it_was_saved_and_labelled(body, label):
    found = read(body, "http://h/Spend_2024.CSV", label)
    assert (found.title, found.text) == ("Spend 2024", "name sum\nMüller, A 5")


@pytest.mark.parametrize("label", [mime_types.MARKDOWN, "text/plain", BINARY])
def test_markdown_is_read_as_the_page_that_it_stands_for(label):
    source = "---\r\ntitle: Audit\r\n---\r\n## Findings\r\n\r\nSee **the** [annex](a.pdf).\r\n"
    found = read(source, "http://h/notes.md", label)
    assert (found.title, found.text) == ("Audit", "Findings\nSee the annex.")
    assert headings(found) == [(2, "Findings")] and found.links == (("http://h/a.pdf", "related"),)


def test_a_word_broken_at_a_lines_end_is_kept_in_both_spellings():
    file = io.BytesIO()
    canvas = Canvas(file)
    for number, line in enumerate(["a third-", "party owes compen-", "sation to a third-party"]):
        canvas.drawString(40, 800 - 14 * number, line)
    canvas.save()
    found = read(file.getvalue())
    assert found.text == "a third-party owes compensation to a third-party\ncompen-sation"


@pytest.mark.parametrize(
    ("declared", "line", "name", "title"),
    [
        ("Minutes", "Budget", None, "Minutes"),
        ("untitled", "Budget", None, "Budget"),
        ("draft3.doc", "Budget", None, "Budget"),
        ("", "12", None, "Annual report 2024"),
        ("", "12", "Road_plan.pdf", "Road plan"),
    ],
)
def test_a_title_is_the_declared_one_the_first_line_or_the_name(declared, line, name, title):
    assert read(replies.pdf(line, title=declared).body, URL, file_name=name).title == title


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ('attachment; filename="C:\\\\tmp\\\\Road plan.pdf"', "Road plan.pdf"),
        ("attachment; filename=a.pdf; filename*=UTF-8''Geb%C3%BChr.pdf", "Gebühr.pdf"),
        ("inline", None),
    ],
)
def test_the_name_of_a_download(header, name):
    assert file_names.disposition_name(header) == name


def test_a_cached_body_is_read_as_what_it_is_whatever_type_was_stored():
    assert extract(URL, rb"{\rtf1{\fonttbl{\f0 Arial;}}words}", "text/plain", None).text == "words"
