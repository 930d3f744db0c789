"""Search by meaning. Only `setup.py` can be imported without the extra `meaning`."""
