"""The MIME types that have a reader of their own."""

HTML = ("text/html", "application/xhtml+xml")
GOPHER_MENU = "application/gopher-menu"

PDF = "application/pdf"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
ODT = "application/vnd.oasis.opendocument.text"
DOCUMENTS = (PDF, DOCX, XLSX, PPTX, ODT)
