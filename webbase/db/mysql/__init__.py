"""Reaching a MySQL server as its own client does: the option file, TLS and the connection."""
