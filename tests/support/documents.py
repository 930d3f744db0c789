"""Small PDF and office files, made in memory."""

import io
import zipfile


def archive(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return file.getvalue()


def pdf(*pages, title="", locked=False):
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>"
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 600 800]>>",
        f"<</Title({title})>>",
        f"<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>",
    ]
    for words in pages:
        drawing = f"BT/F 10 Tf 50 700 Td({words})Tj ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    file, offsets = "%PDF-1.7\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(f"{len(file):010} 00000 n \n")
        file += f"{number} 0 obj {content} endobj\n"
    size, lock = len(objects) + 1, "/Encrypt 4 0 R/ID[<01><01>]" if locked else ""
    return (
        f"{file}xref\n0 {size}\n{0:010} 65535 f \n{''.join(offsets)}"
        f"trailer<</Size {size}/Root 1 0 R/Info 3 0 R{lock}>>\nstartxref\n{len(file)}\n%%EOF"
    ).encode()


def scan(*pages, cover=None, stamp="", turned=False):
    """A PDF whose pages are pictures of these words, with a `stamp` of real text on each."""
    from PIL import Image, ImageDraw, ImageFont
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO(), pagesize=(300, 300), invariant=True)
    if cover:
        canvas.drawString(20, 200, cover)
        canvas.showPage()
    for words in pages:
        picture = Image.new("L", (900, 900), 255)
        ImageDraw.Draw(picture).text((50, 50), words, font=ImageFont.load_default(36), spacing=16)
        canvas.drawImage(ImageReader(picture.rotate(90 * turned)), 0, 0, 300, 300)
        canvas.drawString(20, 10, stamp)
        canvas.showPage()
    canvas.save()
    return file.getvalue()
