"""What is known: the database and the cache."""

from webbase.errors import UsageError, WebbaseError
from webbase.version import __version__

__all__ = ["UsageError", "WebbaseError", "__version__"]
