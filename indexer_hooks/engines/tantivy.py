"""The index in Tantivy."""

import ctypes
import json
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import tantivy
from tantivy import Occur
from tantivy import Query as Native

from indexer_hooks.engines.base import Matches
from indexer_hooks.engines.fields import STEMMED, searchable
from indexer_hooks.engines.folder_engine import FolderEngine, checksum
from indexer_hooks.engines.query_plan import (
    AllOf,
    AnyOf,
    BestOf,
    Demoted,
    Flat,
    Infix,
    Labels,
    Node,
    Pages,
    Prefix,
    Words,
)
from indexer_hooks.hook import Document
from indexer_hooks.index_size_options import Tuning
from webbase import urls
from webbase.files import sync

# Tantivy would run in 15 MB, but then spends a third of its time merging tiny segments.
_LEAST_HEAP = 64_000_000
_MOST_HEAP = 4_000_000_000
_SLOTS = 1 << 32
_LISTED_AT_ONCE = 50_000
_MOST_WORDS = 50_000
_MOST_UNCOUNTED = 1000
_LEAST_IN_A_SET = 50
_SEGMENT_FILES = ("term", "idx", "pos", "store", "fast", "fieldnorm")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("revision", stored=True)
    # A hash of the URL, by whose ranges all documents can be listed a share at a time.
    builder.add_integer_field("slot", fast=True)
    builder.add_text_field("labels", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("title", tokenizer_name="whitespace")
    builder.add_text_field("text", tokenizer_name="whitespace")
    for field in STEMMED:
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


class TantivyEngine(FolderEngine):
    """An index in a folder, written and searched by the Tantivy library."""

    def __init__(self, location: Path, tuning: Tuning, *, create: bool) -> None:
        super().__init__(location, create=create)
        self._heap = tuning.cache_within(_LEAST_HEAP, _MOST_HEAP)
        self._opened: tantivy.Index | None = None
        self._loaded = b""
        with self._named_errors():
            if create:
                tantivy.Index(_SCHEMA, str(self._location))
                sync(self._location)
            if not self.is_outdated:
                self._index()

    def _meta(self) -> bytes:
        return (self._location / "meta.json").read_bytes()

    def _index(self) -> tantivy.Index:
        """The index as of the latest commit."""
        meta = self._meta()
        if self._opened is None:
            index = tantivy.Index.open(str(self._location))
            if index.schema != _SCHEMA:
                raise ValueError("it has other fields than this version's")
            index.config_reader("manual")
            self._opened = index
        elif meta != self._loaded:
            self._opened.reload()
        self._loaded = meta
        return self._opened

    def _begin(self) -> "_TantivyWriter":
        writer = self._index().writer(self._heap, num_threads=1)
        return _TantivyWriter(writer, self._index().searcher(), self._location)

    def _revisions(self) -> Iterator[tuple[str, int]]:
        with self._mutex:
            searcher = self._index().searcher()
        step = _SLOTS // (searcher.num_docs // _LISTED_AT_ONCE + 1)
        for low in range(0, _SLOTS, step):
            high = low + step - 1
            share = Native.range_query(_SCHEMA, "slot", tantivy.FieldType.Integer, low, high)
            if count := _count(searcher, share):
                for _, address in searcher.search(share, count, count=False).hits:
                    entry = searcher.doc(address)
                    yield entry["url"][0], entry["revision"][0]

    def _verify(self) -> None:
        while True:
            meta = self._meta()
            try:
                for name in _files(meta):
                    _check_footer(self._location / name)
            except FileNotFoundError:
                if meta == self._meta():
                    raise
            else:
                break
        self._release()
        self._index()

    def _search(self, node: Node, limit: int, offset: int) -> Matches:
        searcher = self._index().searcher()
        query = _translate(node)
        # Tantivy allocates room for limit and offset, however few pages match.
        if not limit or limit + offset > _MOST_UNCOUNTED:
            total = _count(searcher, query)
            limit = min(limit, total - offset)
            if limit <= 0:
                return Matches(total, [])
        # Counting turns off pruning, under which a score's last bit depends on the limit.
        found = searcher.search(query, limit, count=True, offset=offset)
        hits = [(searcher.doc(address)["url"][0], score) for score, address in found.hits]
        return Matches(found.count, hits)  # type: ignore[attr-defined]

    def _count(self, nodes: Sequence[Node]) -> list[int]:
        searcher = self._index().searcher()
        return [_count(searcher, _translate(node)) for node in nodes]

    def _vocabulary(self, field: str, prefix: str) -> dict[str, int]:
        return dict(self._index().searcher().terms_with_prefix(field, prefix, limit=_MOST_WORDS))

    def _neighbours(self, word: str) -> list[str]:
        return list(self._vocabulary("text", word[0]))

    def _release(self) -> None:
        self._opened = None


class _TantivyWriter:
    """One transaction on a Tantivy index. `committed` searches the index as it was before."""

    def __init__(
        self, writer: tantivy.IndexWriter, committed: tantivy.Searcher, location: Path
    ) -> None:
        self._writer, self._committed, self._location = writer, committed, location
        self._added: set[str] = set()
        self._doomed: set[str] = set()
        self._has_ended = False
        try:
            # A killed writer may have left a file with the very name that this one will choose.
            writer.garbage_collect_files()
        except BaseException:
            self.abandon()
            raise

    def put(self, document: Document) -> None:
        entry = tantivy.Document()
        entry.add_text("url", document.url)
        entry.add_integer("revision", document.revision)
        entry.add_integer("slot", int.from_bytes(urls.digest(document.url)) % _SLOTS)
        indexed = searchable(document)
        for label in indexed.labels:
            entry.add_text("labels", label)
        for field, words in indexed.words.items():
            entry.add_text(field, words)
        self._doomed.discard(document.url)
        if self._holds(document.url):
            self._writer.delete_documents_by_term("url", document.url)
        self._added.add(document.url)
        try:
            self._writer.add_document(entry)
        except ValueError:
            # This only says that the indexing thread died. Joining it tells why, and commits
            # nothing.
            self._end()
            raise

    def delete(self, url: str) -> None:
        if self._holds(url):
            self._doomed.add(url)

    def _holds(self, url: str) -> bool:
        # Tantivy replays each deletion on every segment and merge, even one that matches nothing.
        return url in self._added or bool(self._committed.doc_freq("url", url))

    def finish(self) -> None:
        if self._doomed:
            # As one query, since each deletion holds some kilobytes until the commit.
            doomed = Native.term_set_query(_SCHEMA, "url", list(self._doomed))
            self._writer.delete_documents_by_query(doomed)
        self._writer.commit()
        self._end()
        sync(self._location)

    def abandon(self) -> None:
        with suppress(ValueError, RuntimeError):
            self._end()

    def _end(self) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        # The searcher would keep the old segments in memory while they are merged.
        del self._committed, self._added, self._doomed
        # Dropping the writer instead would abandon its merges, and segments would pile up.
        self._writer.wait_merging_threads()
        # Each writer has new threads, and glibc would keep what the old ones have freed.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)


def _translate(node: Node) -> Native:
    match node:
        case Words(field, (word,), weight):
            term = Native.term_query(_SCHEMA, field, word, "freq")
            return Native.boost_query(term, weight)
        case Words(field, words, weight):
            phrase = Native.phrase_query(_SCHEMA, field, list(words))
            return Native.boost_query(phrase, weight)
        case Prefix(start):
            pattern = re.sub(r"[+#]", r"\\\g<0>", start) + ".*"
            return _unscored(Native.regex_query(_SCHEMA, "text", pattern))
        case Infix(field, part):
            return _unscored(Native.regex_query(_SCHEMA, field, f".*{part}.*"))
        case Labels(values):
            return _with_any("labels", values)
        case Pages(urls):
            return _with_any("url", urls)
        case Demoted(inner, label, factor):
            every, labelled = _translate(inner), _translate(Labels((label,)))
            demoted = Native.boolean_query([(Occur.Must, every), (Occur.Must, labelled)])
            others = Native.boolean_query([(Occur.Must, every), (Occur.MustNot, labelled)])
            return _any_of([others, Native.boost_query(demoted, factor)])
        case Flat(inner, score):
            return Native.const_score_query(_translate(inner), score)
        case BestOf(options):
            return Native.disjunction_max_query([_translate(n) for n in options])
        case AnyOf(options):
            return _any_of(map(_translate, options))
        case AllOf(required, excluded, preferred):
            kinds = (Occur.Must, required), (Occur.MustNot, excluded), (Occur.Should, preferred)
            parts = [(occur, _translate(n)) for occur, nodes in kinds for n in nodes]
            if not required:
                parts.append((Occur.Must, _unscored(Native.all_query())))
            return Native.boolean_query(parts)


def _with_any(field: str, values: Sequence[str]) -> Native:
    # A set is compiled anew for each search, which costs far more than a few single terms.
    if len(values) >= _LEAST_IN_A_SET:
        return _unscored(Native.term_set_query(_SCHEMA, field, list(values)))
    terms = (Native.term_query(_SCHEMA, field, value, "basic") for value in values)
    return _unscored(_any_of(terms))


def _any_of(options: Iterable[Native]) -> Native:
    return Native.boolean_query([(Occur.Should, option) for option in options])


def _unscored(query: Native) -> Native:
    return Native.const_score_query(query, 0)


def _count(searcher: tantivy.Searcher, query: Native) -> int:
    return int(searcher.search(query, 1).count)  # type: ignore[attr-defined]


def _files(meta: bytes) -> Iterator[str]:
    for segment in json.loads(meta)["segments"]:
        stem = segment["segment_id"].replace("-", "")
        yield from (f"{stem}.{extension}" for extension in _SEGMENT_FILES)
        if segment["deletes"]:
            yield f"{stem}.{segment['deletes']['opstamp']}.del"


def _check_footer(path: Path) -> None:
    """Tantivy ends each file with its checksum, which the Python binding has no call to check."""
    with path.open("rb") as file:
        file.seek(-8, 2)
        length, _ = struct.unpack("<II", file.read(8))
        body = file.seek(-8 - length, 2)
        footer = json.loads(file.read(length))
    if checksum(path, body) != footer["crc"]:
        raise ValueError(f"{path.name} fails its checksum")
