"""A query as `find` has understood it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from indexer_hooks.engines.query import Query


@dataclass(frozen=True, slots=True)
class Word:
    """A word of the query, with its stem in each language of the index."""

    text: str
    stems: Mapping[str, str]
    """By language. It has none in a language where it is a stop word, and is skipped there."""


@dataclass(frozen=True, slots=True)
class Wording:
    """One way for a page to meet a concept: by having all these words, in any of their forms."""

    words: tuple[Word, ...]
    weight: float = 1.0
    is_phrase: bool = False
    """The words must instead stand next to each other, exactly as they are."""


@dataclass(frozen=True, slots=True)
class Concept:
    """One thing that the visitor asks for. A page scores by its best wording."""

    wordings: tuple[Wording, ...]
    pages: int = 1
    """About how many pages meet it."""
    prefix: str | None = None
    """Any word that starts so meets it too. The wordings are the commonest of those."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """By language, what a compound that meets it has inside."""
    times: int = 1
    """How often the query asks for it."""
    is_minor: bool = False
    """It adds to a page's score, but makes no page a hit: a stop word of some other pages."""


@dataclass(frozen=True, slots=True)
class QueryIntent:
    """What a query asks for: the concepts that score, and the terms that bind."""

    text: str
    """The query, with its unknown words mended."""
    binding: Query
    """The phrases, filters and exclusions, which every hit meets."""
    concepts: tuple[Concept, ...]
    compounds: tuple[tuple[str, ...], ...] = ()
    """Words that were typed as one, such as `os.path.join` or a run of Chinese."""
    neighbours: tuple[tuple[str, ...], ...] = ()
    """Words that were typed next to each other."""
    is_optional: bool = False
    """A page that has the quoted phrase need meet no further concept."""
    is_exact: bool = False
    """The intent belongs to an exact search, and serves only to find and mark passages."""
    nearest: Mapping[str, int] = field(default_factory=dict)
    """By URL, the start of the passage that is nearest to the query in meaning."""

    @classmethod
    def exactly(cls, query: Query) -> "QueryIntent":
        """What an exact search looks for, so that its words can be marked in the same way."""
        concepts = (Concept((phrase(term.words),)) for term in query.sought)
        return cls(query.text, query, tuple(concepts), is_exact=True)


def phrase(words: tuple[str, ...]) -> Wording:
    return Wording(tuple(Word(word, {}) for word in words), is_phrase=True)
