"""Search by meaning. Only `setup` and `reader` can be imported without the extra `meaning`."""
