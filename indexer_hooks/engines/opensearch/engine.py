"""OpenSearch as an engine."""

import os
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from opensearchpy import OpenSearch, OpenSearchException, exceptions, helpers

from indexer_hooks.engines import fields
from indexer_hooks.engines.base import Engine, IndexUnreadable, Matches, TooMuchWork
from indexer_hooks.engines.opensearch.address import CA, PASSWORD, USER, IndexAddress
from indexer_hooks.engines.opensearch.bulk import BulkWriter, document_id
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
    has_flat_score,
)
from indexer_hooks.index_size_options import Tuning
from webbase.db.transaction import chunks
from webbase.errors import UsageError, WebbaseError, one_line

_TIMEOUT = 60
_LEAST_REQUEST = 100_000
_MOST_REQUEST = 50_000_000
_WINDOW = 10_000
_MOST_WORDS = 500
_COUNTED_AT_ONCE = 20
_RATION = "2s"
_K1 = 1.2
_WORDS = {"type": "text", "analyzer": "whitespace"}
_MAPPINGS = {
    "dynamic": "strict",
    "_source": {"enabled": False},
    "properties": {
        "url": {"type": "keyword", "index": False},
        "labels": {"type": "keyword"},
        # The distinct words of `text`, since only keywords can be listed.
        "words": {"type": "keyword"},
        **dict.fromkeys(fields.EXACT, _WORDS),
        **dict.fromkeys(fields.STEMMED, _WORDS | {"index_options": "freqs"}),
    },
}

Json = dict[str, Any]


class OpenSearchEngine(Engine):
    """One physical index on a cluster. The name that the user chose is an alias of the live one."""

    def __init__(self, address: IndexAddress, suffix: str, tuning: Tuning, *, create: bool) -> None:
        super().__init__()
        self._address = address
        self._index = f"{address.name}-{suffix}"
        self._write_alias = f"{self._index}.write"
        self._analyser_alias = f"{self._index}.analyser-{fields.ANALYSER}"
        """An alias records the version, since aliases are asked for at each opening anyway."""
        self._is_rationed = False
        self._tuning = tuning
        with self._named_errors():
            self._client = _connect(address)
            try:
                if create:
                    self._create()
                else:
                    self._check_present()
            except BaseException:
                self._release()
                raise

    def _create(self) -> None:
        name = self._address.name
        # Otherwise only `activate` would find out, after the whole build.
        if name in self._client.indices.get_alias(index=name, ignore_unavailable=True):
            raise WebbaseError(
                f"{self._address.server} already has an index called {name},"
                " and -index needs that name for an alias: choose another"
            )
        self._erase()
        settings = {
            "auto_expand_replicas": "0-1",
            "codec": "best_compression" if self._tuning.compress is not False else "default",
            # A remembered deletion would refuse the page's return under its old revision.
            "gc_deletes": "-1",
            "refresh_interval": "-1",
            "translog.durability": "request",
        }
        aliases: Json = {self._write_alias: {}, self._analyser_alias: {}}
        body = {"settings": settings, "mappings": _MAPPINGS, "aliases": aliases}
        self._client.indices.create(index=self._index, body=body)

    def _check_present(self) -> None:
        aliases = self._client.indices.get_alias(index=self._index)[self._index]["aliases"]
        if self._write_alias not in aliases:
            raise self._missing()
        if any(".analyser-" in alias for alias in aliases):
            self.is_outdated = self._analyser_alias not in aliases
        else:
            # The first release named no analyser, and its indexes are known by their fields.
            stored = self._client.indices.get_mapping(index=self._index).get(self._index)
            self.is_outdated = (
                bool(stored) and "aside_stems" not in stored["mappings"]["properties"]
            )

    def activate(self) -> None:
        """Point the index's name at this one, in a single step."""
        name = self._address.name
        actions = [
            # Beside another action a missing alias is no error. `must_exist` would need 2.12.
            {"remove": {"index": f"{name}-*", "alias": name}},
            {"add": {"index": self._index, "alias": name}},
        ]
        with self._mutex, self._named_errors():
            self._client.indices.update_aliases(body={"actions": actions})

    def _begin(self) -> BulkWriter:
        size = self._tuning.cache_within(_LEAST_REQUEST, _MOST_REQUEST)
        return BulkWriter(self._client, self._write_alias, size, on_sent=self._refresh)

    def _refresh(self) -> None:
        _whole(self._client.indices.refresh(index=self._index))

    def _revisions(self) -> Iterator[tuple[str, int]]:
        # A writer that was killed in its commit left writes that no search has seen yet.
        self._refresh()
        body = {"version": True, "docvalue_fields": ["url"]}
        for hit in helpers.scan(self._client, body, index=self._index, size=5000, scroll="30m"):
            yield hit["fields"]["url"][0], hit["_version"]

    def check(self) -> None:
        with self._named_errors():
            self._ask({"size": 0})

    def _verify(self) -> None:
        self._check_present()
        shards = self._client.cluster.state(metric="routing_table", index=self._index)
        for number, copies in shards["routing_table"]["indices"][self._index]["shards"].items():
            for copy in copies:
                trouble = copy.get("unassigned_info", {})
                # A shard whose node is merely away also has no valid copy, but may come back.
                if copy["primary"] and "corrupt" in str(trouble).lower():
                    raise IndexUnreadable(f"shard {number} of the index {self._index} is damaged")
        self._ask({"size": 0})

    def ration(self, is_rationed: bool) -> None:
        self._is_rationed = is_rationed

    def _ask(self, body: Json) -> Json:
        if self._is_rationed:
            body = body | {"timeout": _RATION}
        # Copies of a shard can score differently, so paging keeps to one of them.
        answer = self._client.search(index=self._index, body=body, preference="webbase")
        if self._is_rationed and answer.get("timed_out"):
            raise TooMuchWork
        return _whole(answer)

    @cached_property
    def _scale(self) -> float:
        """Since version 3, BM25 lacks the factor k1 + 1, and flat scores must keep in step."""
        major, _, _ = self._client.info()["version"]["number"].partition(".")
        return 1 / (_K1 + 1) if int(major) >= 3 else 1.0

    def _search(self, node: Node, limit: int, offset: int) -> Matches:
        body = {
            "query": _translate(node, self._scale if has_flat_score(node) else 1.0),
            "sort": ["_score", "url"],
            "track_total_hits": True,
        }
        hits: list[tuple[str, float]] = []
        # One answer reaches no deeper than the window, so deeper pages are walked to.
        wanted = offset + limit if limit else 0
        if wanted <= _WINDOW:
            body["from"], wanted, offset = wanted - limit, limit, 0
        while True:
            size = min(wanted, _WINDOW)
            found = self._ask(body | {"size": size})["hits"]
            page = [hit["sort"] for hit in found["hits"]]
            hits += [(url, score) for score, url in page[offset:]]
            total = found["total"]["value"]
            if len(page) < size or wanted == size or offset >= total:
                return Matches(total, hits)
            body["search_after"] = page[-1]
            wanted, offset = wanted - size, max(offset - size, 0)

    def _count(self, nodes: Sequence[Node]) -> list[int]:
        counts = []
        for some in chunks(nodes, _COUNTED_AT_ONCE):
            filters = {"filters": {"filters": [_translate(node) for node in some]}}
            found = self._ask({"size": 0, "aggs": {"each": filters}})["aggregations"]["each"]
            counts += [bucket["doc_count"] for bucket in found["buckets"]]
        return counts

    def _vocabulary(self, field: str, prefix: str) -> dict[str, int]:
        field = "words" if field == "text" else field
        pattern = re.sub(r"[+#]", r"\\\g<0>", prefix) + ".*"
        terms = {"terms": {"field": field, "include": pattern, "size": _MOST_WORDS}}
        body = {"size": 0, "query": {"prefix": {field: prefix}}, "aggs": {"words": terms}}
        buckets = self._ask(body)["aggregations"]["words"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def _neighbours(self, word: str) -> list[str]:
        term = {"field": "text", "size": 50, "min_word_length": 3, "suggest_mode": "always"}
        body = {"size": 0, "suggest": {"near": {"text": word, "term": term}}}
        entries = self._ask(body)["suggest"]["near"]
        return [option["text"] for entry in entries for option in entry["options"]]

    def _erase(self) -> None:
        self._client.indices.delete(index=self._index, ignore_unavailable=True)

    def _release(self) -> None:
        with suppress(OpenSearchException):
            self._client.close()

    def _explain(self, error: BaseException) -> WebbaseError:
        server = self._address.server
        match error:
            case OSError():
                return WebbaseError(f"cannot hold writes for OpenSearch: {one_line(error)}")
            case exceptions.SSLError():
                advice = f"a private CA goes in ${CA}"
                return WebbaseError(f"TLS with {server} failed ({advice}): {one_line(error.error)}")
            case exceptions.ConnectionError():
                return WebbaseError(f"cannot reach {server}: {one_line(error.error)}")
            case exceptions.AuthenticationException():
                return WebbaseError(f"{server} refused the login: check ${USER} and ${PASSWORD}")
            case exceptions.TransportError() if error.error == "index_not_found_exception":
                return self._missing()
        return WebbaseError(f"{server} failed: {one_line(error)}")

    def _missing(self) -> IndexUnreadable:
        return IndexUnreadable(f"the index {self._index} is missing from {self._address.server}")


def _connect(address: IndexAddress) -> OpenSearch:
    user, password = os.environ.get(USER), os.environ.get(PASSWORD)
    if bool(user) != bool(password):
        raise UsageError(f"set both ${USER} and ${PASSWORD}, or neither")
    secure = address.scheme == "https"
    return OpenSearch(
        [{"host": address.host.strip("[]"), "port": address.port, "use_ssl": secure}],
        http_auth=(user, password) if user else None,
        ssl_context=_trust() if secure else None,
        timeout=_TIMEOUT,
        max_retries=2,
    )


def _trust() -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.environ.get(CA) or None)
    except OSError as error:
        raise UsageError(f"${CA} names no file of PEM certificates: {one_line(error)}") from error


def _whole(answer: Json) -> Json:
    shards = answer["_shards"]
    if shards["failed"] or not shards["successful"] or answer.get("timed_out"):
        cause = one_line(shards.get("failures", "no shard is ready"))
        raise WebbaseError(f"only part of the OpenSearch index answered: {cause}")
    return answer


def _translate(node: Node, scale: float = 1.0) -> Json:
    """Flat scores are multiplied by `scale`."""
    part = partial(_translate, scale=scale)
    match node:
        case Words(field, words, weight):
            return {"match_phrase": {field: {"query": " ".join(words), "boost": weight}}}
        case Prefix(start):
            return {"bool": {"filter": {"prefix": {"text": start}}}}
        case Infix(field, inner_part):
            return {"bool": {"filter": {"wildcard": {field: f"*{inner_part}*"}}}}
        case Labels(values):
            return {"bool": {"filter": {"terms": {"labels": values}}}}
        case Pages(urls):
            return {"bool": {"filter": {"ids": {"values": list(map(document_id, urls))}}}}
        case Demoted(inner, label, factor):
            sides = {"positive": part(inner), "negative": {"term": {"labels": label}}}
            return {"boosting": sides | {"negative_boost": factor}}
        case Flat(inner, score):
            return {"constant_score": {"filter": part(inner), "boost": score * scale}}
        case AnyOf(()):
            return {"match_none": {}}
        case BestOf(options):
            return {"dis_max": {"queries": [part(option) for option in options]}}
        case AnyOf(options):
            return {"bool": {"should": [part(option) for option in options]}}
        case AllOf(required, excluded, preferred):
            kinds = {"must": required, "must_not": excluded, "should": preferred}
            parts: Json = {kind: [part(n) for n in nodes] for kind, nodes in kinds.items()}
            if not required:
                parts["filter"] = {"match_all": {}}
            return {"bool": parts}
