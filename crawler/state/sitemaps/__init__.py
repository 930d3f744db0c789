"""Which sitemaps a home page reads, and what follows from reading one."""
