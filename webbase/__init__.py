"""What is known: the database and the cache."""

from webbase.errors import UsageError, WebbaseError

__version__ = "1.1.0"
__all__ = ["UsageError", "WebbaseError", "__version__"]
