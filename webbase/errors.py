"""The errors that reach users. Each message is one line that names the cause."""


class WebbaseError(Exception):
    """The job could not be done."""


class FrozenRun(WebbaseError):
    """The work is in the hands of a process that has stopped, and cannot be taken over."""


class UsageError(WebbaseError):
    """The request was wrong, and nothing was changed."""
