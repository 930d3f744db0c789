"""The queries that only read, for reports and the dashboard."""
