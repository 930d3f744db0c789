"""What every search engine promises, and the part of it that they share."""

import logging
import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, Self

from indexer_hooks.engines.query import Query
from indexer_hooks.engines.query_plan import AllOf, Node, plan, restricted
from indexer_hooks.hook import Document, Hook
from webbase.errors import UsageError, WebbaseError

log = logging.getLogger("webbase.hook")


class IndexUnreadable(WebbaseError):
    """The index is missing or damaged. Making it anew is the cure."""


class IndexOutdated(WebbaseError):
    """The index was built by an older analyser, so it is neither searched nor fed."""

    def __init__(self) -> None:
        super().__init__(
            "the index was built by an older analyser;",
            command="-create or the next run rebuilds it",
        )


class TooMuchWork(UsageError):
    """A search asks for more than one visitor's share."""

    def __init__(self) -> None:
        super().__init__("this search is too large: use fewer or rarer words")


@dataclass(frozen=True, slots=True)
class Matches:
    """One page of an engine's hits, and the number of them all."""

    total: int
    hits: list[tuple[str, float]]
    """URL and score, best first."""


def check_paging(limit: int, offset: int) -> None:
    if limit < 0 or offset < 0:
        raise UsageError("a search's limit and offset cannot be negative")


class IndexWriter(Protocol):
    """One transaction on an index. It ends with `finish`, which commits, or with `abandon`."""

    def put(self, document: Document) -> None: ...

    def delete(self, url: str) -> None: ...

    def finish(self) -> None: ...

    def abandon(self) -> None:
        """Drop the uncommitted work and the write lock. Never fails."""


class Engine(Hook):
    """A hook that can be searched.

    One process writes at a time while any number read, and threads may share an instance. Only
    `WebbaseError` is raised. A write that fails drops all that was not yet committed.
    """

    def __init__(self) -> None:
        self._mutex = threading.RLock()
        self._writer: IndexWriter | None = None
        self.is_outdated = False
        """An index that an older analyser built is opened only to be erased."""

    def put(self, document: Document) -> None:
        with self._writing() as writer:
            writer.put(document)

    def delete(self, url: str) -> None:
        with self._writing() as writer:
            writer.delete(url)

    def commit(self) -> None:
        with self._mutex:
            if self._writer is not None:
                with self._writing() as writer:
                    writer.finish()
                    self._writer = None

    def revisions(self) -> Iterator[tuple[str, int]]:
        """What was committed when the first is read, in no order. Writing meanwhile is fine."""
        with self._named_errors():
            yield from self._revisions()

    def verify(self) -> None:
        """Raise `IndexUnreadable` if the index is damaged."""
        with self._mutex, self._named_errors():
            self._verify()

    @abstractmethod
    def check(self) -> None:
        """Raise `IndexUnreadable` for damage that is cheap to find, unlike a disk's silent rot."""

    def search(self, query: Query, limit: int, offset: int, scope: AllOf | None = None) -> Matches:
        """The pages in scope that hold exactly what the query says."""
        return self.rank(restricted(plan(query), scope) if query.clauses else None, limit, offset)

    def rank(self, node: Node | None, limit: int, offset: int) -> Matches:
        """One page of the hits in the latest commit, and the number of them all."""
        check_paging(limit, offset)
        if node is None:
            return Matches(0, [])
        with self._mutex, self._named_errors():
            return self._search(node, limit, offset)

    def count(self, nodes: Sequence[Node]) -> list[int]:
        """How many pages match each."""
        with self._mutex, self._named_errors():
            return self._count(nodes)

    def vocabulary(self, field: str, prefix: str) -> dict[str, int]:
        """The words of `text`, or the `labels`, with this prefix, and their numbers of pages.

        Words and numbers may include deleted pages, as may the words that `neighbours` gives.
        """
        with self._mutex, self._named_errors():
            return self._vocabulary(field, prefix)

    def neighbours(self, word: str) -> list[str]:
        """Indexed words that include the near misses of this one."""
        with self._mutex, self._named_errors():
            return list(self._neighbours(word))

    def ration(self, is_rationed: bool) -> None:
        """Begin a search. If it is rationed, it raises `TooMuchWork` rather than take long."""

    def activate(self) -> None:
        """Note that this index has become the live one."""

    def close(self) -> None:
        """Drop what was not committed, and let go of files and connections."""
        with self._mutex, self._named_errors():
            self._rollback()
            self._release()

    def destroy(self) -> None:
        """Close the index and erase it."""
        with self._mutex, self._named_errors():
            self._rollback()
            self._erase()
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (WebbaseError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except BaseException as error:
            # A panic in Rust arrives as a BaseException.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            log.debug("the index failed", exc_info=True)
            raise self._explain(error) from error

    @contextmanager
    def _writing(self) -> Iterator[IndexWriter]:
        """Lend the open transaction, or begin one. Any failure abandons it."""
        with self._mutex, self._named_errors():
            try:
                if self._writer is None:
                    self._writer = self._begin()
                yield self._writer
            except BaseException:
                self._rollback()
                raise

    def _rollback(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.abandon()

    @abstractmethod
    def _begin(self) -> IndexWriter: ...

    @abstractmethod
    def _revisions(self) -> Iterator[tuple[str, int]]: ...

    @abstractmethod
    def _verify(self) -> None: ...

    @abstractmethod
    def _search(self, node: Node, limit: int, offset: int) -> Matches: ...

    @abstractmethod
    def _count(self, nodes: Sequence[Node]) -> list[int]: ...

    @abstractmethod
    def _vocabulary(self, field: str, prefix: str) -> dict[str, int]: ...

    @abstractmethod
    def _neighbours(self, word: str) -> Iterable[str]: ...

    @abstractmethod
    def _release(self) -> None: ...

    @abstractmethod
    def _erase(self) -> None: ...

    @abstractmethod
    def _explain(self, error: BaseException) -> WebbaseError:
        """A library's exception as one of ours."""
