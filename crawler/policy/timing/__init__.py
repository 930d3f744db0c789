"""When a page is due, and how long to wait between requests."""
