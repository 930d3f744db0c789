"""Reading HTML: its tree, text, links and metadata. Start at `page.read_html`."""
