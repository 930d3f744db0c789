"""Engines by name. Each one's library is imported only when it is opened."""

import warnings
from importlib.util import find_spec
from pathlib import Path

from indexer_hooks.engines.base import Engine
from indexer_hooks.engines.opensearch.address import IndexAddress
from indexer_hooks.index_size_options import Tuning
from webbase.errors import UsageError, WebbaseError, install_advice

_LIBRARIES = {"whoosh": "whoosh", "tantivy": "tantivy", "opensearch": "opensearchpy"}
_LACKS = {"whoosh": (), "tantivy": ("page_size", "compress"), "opensearch": ("page_size",)}


def check(spec: str) -> None:
    """Raise unless `spec` names an engine that can be used here. Contacts no server."""
    name = _name(spec)
    if find_spec(_LIBRARIES[name]) is None:
        raise _not_installed(name)


def notices(spec: str, tuning: Tuning) -> list[str]:
    """A line for each setting that was given and that the engine does not have."""
    name = _name(spec)
    return [
        f"-hook_{setting} (wordlist_{setting}) has no effect: {name} has no such setting"
        for setting in _LACKS[name]
        if getattr(tuning, setting) is not None
    ]


def open_engine(
    spec: str, location: Path, *, tuning: Tuning | None = None, create: bool = False
) -> Engine:
    """The index at `location`, or with `create` a new and empty one in its place."""
    name = _name(spec)
    tuning = tuning or Tuning()
    try:
        if name == "tantivy":
            from indexer_hooks.engines.tantivy import TantivyEngine

            return TantivyEngine(location, tuning, create=create)
        if name == "opensearch":
            from indexer_hooks.engines.opensearch.engine import OpenSearchEngine

            return OpenSearchEngine(IndexAddress.parse(spec), location.name, tuning, create=create)
        # Whoosh's source draws warnings from today's compiler.
        with warnings.catch_warnings(action="ignore"):
            from indexer_hooks.engines.whoosh.engine import WhooshEngine

        return WhooshEngine(location, tuning, create=create)
    except ImportError as error:
        raise _not_installed(name) from error


def _name(spec: str) -> str:
    if spec in ("whoosh", "tantivy"):
        return spec
    if spec.startswith("opensearch"):
        IndexAddress.parse(spec)
        return "opensearch"
    shown = "" if "@" in spec else f" {spec[:80]!r}"
    raise UsageError(
        f"unknown -index{shown}: choose whoosh, tantivy, opensearch+http://host:port/name or none"
    )


def _not_installed(name: str) -> WebbaseError:
    advice = install_advice(None if name == "whoosh" else name)
    return WebbaseError(f"the {name} index needs its library; {advice}")
