"""Reading bodies: titles, text and links out of pages, documents, menus and sitemaps."""
