"""From a page's text to the words and sections that are indexed and searched."""
