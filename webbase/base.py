"""A base: the database together with its one data directory."""

import contextlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from webbase.cache import Cache, open_cache
from webbase.db import migrate, schema
from webbase.db.base_location import Address
from webbase.db.database import Database
from webbase.db.schema import fetches, meta
from webbase.db.transaction import Tx
from webbase.directory_ownership import id_in, put_id, shut_out_others
from webbase.errors import UsageError, WebbaseError

_FOLDERS = ("cache", "index")


class MissingBase(WebbaseError):
    """No base has been created at the address."""


class Base:
    """An open base: its database, and its data directory and cache once they are needed."""

    def __init__(self, address: Address) -> None:
        """Open a base that exists. An older one on SQLite is migrated now."""
        self.address, self.db = address, Database(address)
        revision = migrate.revision_of(self.db)
        if revision not in (None, schema.REVISION):
            if address.is_mysql:
                self.db.close()
                raise WebbaseError(
                    f"{address} has an older schema; stop its other runs, and upgrade it with",
                    command="-create",
                )
            migrate.upgrade(self.db)
        row = revision and self.db.read(_meta)
        if not row:
            self.db.close()
            advice = "-create makes it"
            if id_in(directory := address.directory or address.default_directory):
                advice += f" with an empty -dir, since {directory} belongs to another base"
            raise MissingBase(f"{address} does not exist;", command=advice)
        self.id: str = row.base_id
        self.cache_url: str | None = row.cache_url
        self.named_directory: Path = address.directory or Path(row.data_dir)
        self._protect()

    def _protect(self) -> None:
        """Shut other users out. An older release or a restored backup may have let them in."""
        if not self.address.is_mysql:
            file = self.address.url.database
            shut_out_others(*(Path(f"{file}{end}") for end in ("", "-wal", "-shm")))
        folder = self.named_directory
        # A directory that cannot be read is reported by the commands that need it.
        with contextlib.suppress(WebbaseError):
            if id_in(folder) == self.id:
                shut_out_others(folder, *(folder / name for name in _FOLDERS))

    @cached_property
    def directory(self) -> Path:
        """The data directory, once it is known to be ours."""
        found = id_in(self.named_directory)
        if found != self.id:
            state = "belongs to another base" if found else "is missing or empty"
            raise WebbaseError(
                f"the data directory {self.named_directory} of {self.address} {state};"
                " name the right one with -dir, or adopt one with -create -dir PATH"
            )
        return self.named_directory

    @cached_property
    def cache(self) -> Cache:
        return open_cache(self.directory, self.cache_url)

    def close(self) -> None:
        self.db.close()


def create(
    address: Address, cache_url: str | None = None, is_private: migrate.IsPrivate | None = None
) -> Base:
    """Make the base or upgrade it, and bind it to its directory. Never drops data."""
    db = Database(address)
    try:
        row = db.read(_meta) if migrate.revision_of(db) else None
        directory = address.directory or (Path(row.data_dir) if row else address.default_directory)
        found = id_in(directory)
        if found and found != (row.base_id if row else None):
            raise WebbaseError(
                f"the data directory {directory} belongs to another base than {address};"
                " name an empty one with -dir"
            )
        if row and not found and not address.directory:
            raise WebbaseError(
                f"the data directory {directory} of {address} is missing or empty;"
                " adopt a moved or empty one with -create -dir PATH"
            )
        if row and cache_url and cache_url != row.cache_url and db.read(_has_copies):
            raise UsageError(f"-cache: {address} already has pages in its present cache")
        for name in _FOLDERS:
            (directory / name).mkdir(parents=True, exist_ok=True)
        migrate.upgrade(db, is_private)
        base_id = db.read(_bind, directory)
        if not found:
            put_id(directory, base_id)
        if cache_url:
            open_cache(directory, cache_url).check()
            db.read(Tx.run, meta.update().values(cache_url=cache_url))
    except OSError as error:
        raise WebbaseError(f"cannot make {error.filename}: {error.strerror}") from error
    finally:
        db.close()
    return Base(address)


def _meta(tx: Tx) -> Any:
    """The row of `meta`, or None. It reads only columns that a base has before it is migrated."""
    query = sa.select(meta.c.base_id, meta.c.data_dir, meta.c.cache_url)
    return next(iter(tx.rows(query)), None)


def _has_copies(tx: Tx) -> bool:
    """Whether any page is cached. It reads only columns that a base has before it is migrated."""
    return bool(tx.rows(sa.select(fetches.c.url_id).where(fetches.c.is_document).limit(1)))


def _bind(tx: Tx, directory: Path) -> str:
    first = meta.insert().prefix_with("IGNORE" if tx.is_mysql else "OR IGNORE")
    counters = {"last_revision": 0, "last_url_id": 0, "generation": 0}
    tx.run(first, {"id": 1, "base_id": os.urandom(16).hex(), "data_dir": "", **counters})
    tx.run(meta.update(), {"data_dir": str(directory)})
    return str(_meta(tx).base_id)
