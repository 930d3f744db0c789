"""The queries on what is known of URLs: pages, links, texts, sitemaps and history."""
