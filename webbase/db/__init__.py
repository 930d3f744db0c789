"""Connections, transactions, locks and the schema, for SQLite and MySQL alike."""
