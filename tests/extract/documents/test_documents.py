import pytest

from crawler.extract.detect.mime_types import DOCUMENTS, DOCX, ODT, PDF, PPTX, XLSX
from crawler.extract.read_by_type import extract
from crawler.extract.result import Extraction
from tests.support.documents import archive, pdf
from webbase.page_content import Heading, Metadata

CORE = {
    "docProps/core.xml": "<c><dc:title>Annual\n report</dc:title><dc:creator>x</dc:creator></c>"
}


def read(body, kind):
    return extract("http://h/file", body, kind, None)


def docx(content):
    return archive({"word/document.xml": f"<w:document>{content}</w:document>"})


def test_a_pdf_gives_its_title_and_the_text_of_every_page():
    body = pdf("first page", "second page", title="Minutes")
    pages = (Heading(0, 0, "page=1"), Heading(11, 0, "page=2"))
    expected = Extraction("Minutes", "first page\nsecond page", pages, Metadata(page_count=2))
    assert read(body, PDF) == expected


def test_a_word_file_joins_runs_and_leaves_out_deleted_text():
    body = (
        "<w:d><w:p><w:t>un</w:t><w:t>broken</w:t><w:tab/><w:t>é</w:t><w:delText>old</w:delText>"
        "</w:p><mc:Fallback><w:t>again</w:t></mc:Fallback><w:p><w:t>next</w:t></w:p></w:d>"
    )
    notes = "<w:n><w:p><w:t>note</w:t></w:p></w:n>"
    file = archive({"word/footnotes.xml": notes, "word/document.xml": body} | CORE)
    assert read(file, DOCX) == Extraction("Annual report", "unbroken é\nnext\nnote")


def test_a_spreadsheet_has_a_line_for_each_row():
    strings = "<sst><si><t>fee</t></si><si><r><t>to</t></r><r><t>tal</t></r></si></sst>"
    sheet = (
        '<s><row><c t="s"><v>1</v></c><c><f>SUM(A:A)</f><v>42</v></c></row>'
        '<row><c t="inlineStr"><is><t>own</t></is></c><c/><c t="s"><v>0</v></c></row></s>'
    )
    file = archive({"xl/sharedStrings.xml": strings, "xl/worksheets/sheet1.xml": sheet})
    assert read(file, XLSX).text == "total 42\nown fee"


def test_slides_are_read_in_the_order_of_their_numbers():
    slides = {f"ppt/slides/slide{n}.xml": f"<s><a:p><a:t>s{n}</a:t></a:p></s>" for n in (10, 2)}
    assert read(archive(slides), PPTX).text == "s2\ns10"


def test_an_odt_file_gives_headings_paragraphs_and_spaces():
    content = "<d><t:h>Head</t:h><t:p>a<t:s/>b<t:span>c</t:span><t:line-break/>d</t:p></d>"
    file = archive({"content.xml": content, "meta.xml": "<m><dc:title>T</dc:title></m>"})
    assert read(file, ODT) == Extraction("T", "Head\na bc\nd", (Heading(0, 1, None),))


@pytest.mark.parametrize("kind", [kind for kind in DOCUMENTS if not kind.startswith("text/")])
def test_rubbish_is_damaged(kind):
    assert read(b"%PDF-1.4 PK\3\4 rubbish", kind) == Extraction(problem="damaged")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (pdf("secret", locked=True), PDF),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), DOCX),
        (archive({"META-INF/manifest.xml": "<m><m:encryption-data/></m>", "content.xml": ""}), ODT),
    ],
    ids=["pdf", "docx", "odt"],
)
def test_a_document_that_needs_a_password_is_encrypted(body, kind):
    assert read(body, kind) == Extraction(problem="encrypted")


def test_xml_entities_are_refused():
    content = '<!DOCTYPE d [<!ENTITY e "expanded">]><d><t:p>&e;</t:p></d>'
    assert read(archive({"content.xml": content}), ODT) == Extraction(problem="damaged")


def test_a_part_that_would_inflate_past_the_limit_is_not_opened():
    file = bytearray(docx("<w:t>words</w:t>"))
    size = file.index(b"PK\1\2") + 24
    file[size : size + 4] = (2 << 30).to_bytes(4, "little")
    assert read(bytes(file), DOCX) == Extraction(problem="too_big")
