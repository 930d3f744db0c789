"""Usage: fill.py TOPICS FOLDER. Writes 15 PDFs, 10 DOCX, 5 XLSX and five odd files."""

import sys
import zipfile
from pathlib import Path

import docx
import openpyxl
from PIL import Image, ImageDraw
from reportlab.pdfgen.canvas import Canvas


def write_pdf(path, number, title, body):
    """Two in three have a title that some program made up. The body is on the last page."""
    pdf = Canvas(f"{path}.pdf")
    pdf.setTitle([title, "untitled", f"Microsoft Word - draft{number}.doc"][number % 3])
    for page in range(number + 1):
        pdf.drawString(40, 800, title)
        pdf.drawString(40, 770, body if page == number else f"Clause {page}")
        pdf.showPage()
    pdf.save()


def write_docx(path, number, title, body):
    document = docx.Document()
    document.add_heading(title)
    document.add_paragraph(body)
    document.save(f"{path}.docx")


def write_xlsx(path, number, title, body):
    book = openpyxl.Workbook()
    book.active.append([title, body])
    book.save(f"{path}.xlsx")


def write_odd_files(folder):
    scan = Image.new("RGB", (600, 200), "white")
    ImageDraw.Draw(scan).text((20, 20), "Signed minutes", "black")
    scan.save(folder / "Signed minutes.pdf")
    (folder / "spend.csv").write_text("supplier,amount\nAcme Asphalt,5000\n")
    (folder / "contract.rtf").write_text(r"{\rtf1\ansi Standard contract terms}")
    (folder / "notes.md").write_text("# Audit notes\n")
    zipfile.ZipFile(folder / "archive.zip", "w").close()


def main(topics, root):
    writers = (write_pdf, write_pdf, write_pdf, write_docx, write_docx, write_xlsx)
    for number, line in enumerate(topics.read_text().splitlines()):
        title, category, body = line.split("|")
        (root / category).mkdir(parents=True, exist_ok=True)
        writers[number % len(writers)](root / category / f"{title} 2024", number, title, body)
    write_odd_files(root / "Money")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
