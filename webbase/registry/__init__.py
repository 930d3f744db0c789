"""The queries on what is configured or running: home pages, servers, indexes and runs."""
