"""What is known: the database and the cache."""

from webbase.errors import UsageError, WebbaseError

__version__ = "2.0.0"
__all__ = ["UsageError", "WebbaseError", "__version__"]
