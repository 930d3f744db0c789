"""From the name that `-hook` was given to a hook."""

import importlib
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter

from indexer_hooks.builtin import markdown, webhook
from indexer_hooks.hook import Hook
from webbase import UsageError
from webbase.base import Base
from webbase.errors import one_line

ENTRY_POINTS = "webbase.hooks"


def describe(error: Exception | SystemExit) -> str:
    """One line for whatever foreign code raised."""
    return f"it called exit({error.code!r})" if isinstance(error, SystemExit) else one_line(error)


def hook_maker(name: str, post: webhook.Post | None) -> Callable[[Base], Hook]:
    """What makes a base's hook of this name. Raises UsageError if there is none.

    `post` is for the webhook, since this package speaks no HTTP.
    """
    try:
        if name.startswith("markdown+"):
            return partial(markdown.MarkdownFolder, markdown.folder_of(name))
        if name.startswith(webhook.PREFIX) and post:
            url = webhook.url_of(name)
            return lambda _: webhook.Webhook(url, post)
        if "://" in name:
            raise ValueError("the built-in hooks are markdown+file:///DIR and webhook+https://…")
    except ValueError as error:
        without_login = re.sub(r"//[^/]*@", "//", name)
        raise UsageError(f"-hook {without_login}: {error}") from None
    try:
        found = _imported(name) if ":" in name else _entry_point(name)
    except (Exception, SystemExit) as error:
        raise UsageError(f"-hook {name}: {describe(error)}{_advice(name, error)}") from error
    lacks = isinstance(found, type) and not all(hasattr(found, m) for m in Hook.__abstractmethods__)
    if lacks or not callable(found) or getattr(found, "__abstractmethods__", None):
        raise UsageError(f"-hook {name}: it must be a class with put, delete and commit")
    return lambda _: found()


def claim_folders(base: Base, names: Iterable[str]) -> None:
    """Take the Markdown folders among these hooks for the base. Raises UsageError."""
    for name in names:
        if name.startswith(markdown.PREFIX):
            try:
                markdown.MarkdownFolder(markdown.folder_of(name), base)
            except (OSError, ValueError) as error:
                raise UsageError(f"-hook {name}: {one_line(error)}") from None


def _imported(name: str) -> object:
    module, _, attribute = name.partition(":")
    return attrgetter(attribute)(importlib.import_module(module))


def _entry_point(name: str) -> object:
    from importlib.metadata import entry_points

    for point in entry_points(group=ENTRY_POINTS, name=name):
        return point.load()
    raise LookupError(f"it is neither module:Class nor an entry point of {ENTRY_POINTS}")


def _advice(name: str, error: BaseException) -> str:
    module = name.partition(":")[0]
    is_path = "/" in module or module.endswith(".py")
    if not is_path and not isinstance(error, ModuleNotFoundError):
        return ""
    return (
        f"; {'name the module, not its file: ' if is_path else ''}"
        f"Python looks in the folders of $PYTHONPATH and among the packages of {sys.executable},"
        " not in the current folder, so install the module there or set PYTHONPATH for every run"
    )
