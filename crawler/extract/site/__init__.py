"""Reading the files that steer a crawl: robots.txt, sitemaps and feeds."""
