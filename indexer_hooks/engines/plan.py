"""The index's fields, and a query as a tree over them with its ranking."""

from dataclasses import dataclass

from indexer_hooks import analysis
from indexer_hooks.hook import Document
from indexer_hooks.query import Query, Term

TITLE_WEIGHT = 3.0
TITLE_PART_WEIGHT = 2.0


@dataclass(frozen=True, slots=True)
class Words:
    """A word or phrase in `title` or `text`, scored by BM25 times the weight."""

    field: str
    words: tuple[str, ...]
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Label:
    """Pages with this label. It adds nothing to their score."""

    value: str


@dataclass(frozen=True, slots=True)
class AnyOf:
    """Pages that match at least one, scored by the sum."""

    options: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class AllOf:
    """Pages that match all that is required and nothing excluded. The rest only adds score."""

    required: tuple["Node", ...] = ()
    excluded: tuple["Node", ...] = ()
    preferred: tuple["Node", ...] = ()


Node = Words | Label | AnyOf | AllOf


def searchable(document: Document) -> dict[str, str]:
    """The fields `title` and `text`, each as words between spaces."""
    title = analysis.normalize(document.title)
    # With the title in both, a match there always adds to what a match in the text would score.
    # No query has the word between them, so no phrase runs across.
    return {"title": title, "text": f"{title} | {analysis.normalize(document.text)}"}


def plan(query: Query) -> AllOf:
    required: list[Node] = []
    excluded: list[Node] = []
    for clause in query.clauses:
        if len(clause) > 1:
            required.append(AnyOf(tuple(dict.fromkeys(map(_option, clause)))))
        else:
            (excluded if clause[0].negated else required).append(_node(clause[0]))
    # A page whose title has part of a compound, as `os.path` is of `os.path.join`, is about it.
    parts = (word for term in query.sought if len(term.words) > 1 for word in term.words)
    preferred = [Words("title", (word,), TITLE_PART_WEIGHT) for word in dict.fromkeys(parts)]
    return AllOf(
        tuple(dict.fromkeys(required)), tuple(dict.fromkeys(excluded)), tuple(preferred[:16])
    )


def _option(term: Term) -> Node:
    return AllOf(excluded=(_node(term),)) if term.negated else _node(term)


def _node(term: Term) -> Node:
    if term.scope == "label":
        return Label(term.words[0])
    title = Words("title", term.words, TITLE_WEIGHT)
    if term.scope == "title":
        return title
    text = Words("text", term.words)
    return text if term.negated else AllOf(required=(text,), preferred=(title,))
