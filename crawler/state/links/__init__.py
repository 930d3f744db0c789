"""Which pages a home page reaches by links, and at which level."""
