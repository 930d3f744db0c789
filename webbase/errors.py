"""The errors that reach users. Each message is one line that names the cause."""


class WebbaseError(Exception):
    """The job could not be done."""


class UsageError(WebbaseError):
    """The request was wrong, and nothing was changed."""
