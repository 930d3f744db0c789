"""The MIME types that have a reader of their own."""

HTML = ("text/html", "application/xhtml+xml")
GOPHER_MENU = "application/gopher-menu"

PDF = "application/pdf"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
XLSM = "application/vnd.ms-excel.sheet.macroenabled.12"
XLSB = "application/vnd.ms-excel.sheet.binary.macroenabled.12"
DOC = "application/msword"
XLS = "application/vnd.ms-excel"
PPT = "application/vnd.ms-powerpoint"
ODT = "application/vnd.oasis.opendocument.text"
ODS = "application/vnd.oasis.opendocument.spreadsheet"
ODP = "application/vnd.oasis.opendocument.presentation"
RTF = "application/rtf"
EPUB = "application/epub+zip"
CSV = "text/csv"
MARKDOWN = "text/markdown"

ZIPPED = (DOCX, XLSX, PPTX, XLSM, XLSB, ODT, ODS, ODP, EPUB)
COMPOUND = (DOC, XLS, PPT)
"""The formats of Office 97 to 2003, which share one kind of container."""
DOCUMENTS = (PDF, *ZIPPED, *COMPOUND, RTF, CSV, MARKDOWN)
