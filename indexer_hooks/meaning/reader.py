"""Opening a base's model and vectors for searches."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from indexer_hooks.feed.catalog import VECTORS, folder_of, named_failures
from indexer_hooks.meaning import setup
from webbase import WebbaseError
from webbase.base import Base
from webbase.registry import indexes

if TYPE_CHECKING:
    from indexer_hooks.meaning.model import Model
    from indexer_hooks.meaning.store import Store


class Reader:
    """Keeps the model loaded, and follows a change of it. Threads may share it."""

    def __init__(self, base: Base, warn: Callable[[str], None]) -> None:
        self._base, self._warn = base, warn
        self._models: dict[Path, Model] = {}
        self._warned = ""
        self._lock = threading.Lock()

    def open(self) -> "tuple[Store, Model] | None":
        """None if searches go by words alone. If that is for a failure, it is told once."""
        index = self._base.db.read(indexes.of_kind, VECTORS)
        if index is None:
            return None
        try:
            setup.check_extra()
            from indexer_hooks.meaning.model import Model
            from indexer_hooks.meaning.store import Store

            folder = folder_of(self._base, index)
            with named_failures(index), self._lock:
                store = Store(folder)
                if folder not in self._models:
                    self._models = {folder: Model(folder)}
                return store, self._models[folder]
        except WebbaseError as error:
            if self._warned != str(error):
                self._warned = str(error)
                self._warn(setup.words_alone(index.name, error))
            return None
