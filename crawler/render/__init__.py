"""Pages that scripts build. Playwright is imported only once a page needs the browser."""
