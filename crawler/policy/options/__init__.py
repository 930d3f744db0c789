"""The options that are stored with a home page, and the values that they take."""
