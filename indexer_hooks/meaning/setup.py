"""The way in to search by meaning: choosing a model, making its vectors and opening them."""

import os
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from indexer_hooks.feed import rebuild
from indexer_hooks.feed.catalog import NONE, VECTORS, folder_of, named_failures
from webbase import UsageError, WebbaseError
from webbase.base import Base
from webbase.db import file_locks
from webbase.errors import install_advice
from webbase.registry import indexes

if TYPE_CHECKING:
    from indexer_hooks.meaning.model import Model
    from indexer_hooks.meaning.store import Store

_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers", "usearch")


def _check_extra() -> None:
    if not all(map(find_spec, _LIBRARIES)):
        raise WebbaseError(f"-meaning needs its libraries; {install_advice('meaning')}")


def model_name(typed: str) -> str:
    """`none`, `default`, a name on Hugging Face, or a folder's absolute path."""
    if not typed.strip():
        raise UsageError("-meaning needs default, none, a name on Hugging Face or a folder")
    if typed != NONE:
        _check_extra()
    is_folder = typed.startswith(("/", ".", "~")) or os.path.isdir(typed)
    if is_folder and typed not in (NONE, "default"):
        return os.path.abspath(os.path.expanduser(typed))
    return typed


def choose(base: Base, name: str) -> None:
    """Use this model from now on, under `rebuild.exclusively`. The same one keeps its vectors."""
    old = base.db.read(indexes.of_kind, VECTORS)
    if name == NONE:
        if old:
            base.db.write(indexes.delete, old.id)
            rebuild.destroy(base, old)
    elif old is None or old.name != name or not folder_of(base, old).exists():
        begin(base, name)


def begin(base: Base, name: str) -> None:
    """Start with no vectors, in place of any that there are, under `rebuild.exclusively`."""
    from indexer_hooks.meaning import model, store

    old, location = base.db.read(indexes.of_kind, VECTORS), indexes.new_location()
    folder = base.directory / "index" / location
    store.create(folder)
    # A mistyped name must not cost the vectors of another model, which took long to make.
    if old and old.name != name and model.is_in(folder_of(base, old)):
        try:
            model.fetch(name, folder)
        except model.NoModel as error:
            raise WebbaseError(
                f"the model {name} cannot be had, so {old.name} stays: {error}"
            ) from error
    rebuild.replace(base, VECTORS, name, location)


def embed(
    base: Base, deadline: float, show: Callable[[int, int], None], warn: Callable[[str], None]
) -> int:
    """Make the vectors that are missing, until the monotonic deadline. Returns how many are left.

    If another process is making them, the work is left to it.
    """
    index = base.db.read(indexes.of_kind, VECTORS)
    lock_file = base.directory / "locks" / "embedding"
    if index is None or file_locks.is_locked(lock_file):
        return 0
    _check_extra()
    from indexer_hooks.meaning import feeding, model

    try:
        with file_locks.Lock(lock_file), named_failures(index):
            return feeding.embed(base, index, folder_of(base, index), deadline, show)
    except model.NoModel as error:
        warn(_words_alone(index.name, error))
        return 0


class ModelLoader:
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
            _check_extra()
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
                self._warn(_words_alone(index.name, error))
            return None


def _words_alone(name: str, error: WebbaseError) -> str:
    return f"-find goes by words alone, since -meaning {name} cannot be used: {error}"
