"""The index in Whoosh. Its schema and files are stock, so any Whoosh program can read it."""
