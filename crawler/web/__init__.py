"""The search page, the dashboard and the API of `-serve`. All of it only reads."""
