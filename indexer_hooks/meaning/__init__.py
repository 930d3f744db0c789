"""Search by meaning. Only `setup` can be imported without the extra `meaning`."""
