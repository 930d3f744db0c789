"""A query as a tree over the index's fields, with its ranking. Each engine translates it."""

from dataclasses import dataclass, replace

from indexer_hooks.engines.query import Query, Term

TITLE_WEIGHT = 3.0
TITLE_PART_WEIGHT = 2.0


@dataclass(frozen=True, slots=True)
class Words:
    """A word or phrase in one field, scored by BM25 times the weight."""

    field: str
    words: tuple[str, ...]
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class Prefix:
    """Pages with a word that starts so. It adds nothing to their score."""

    start: str


@dataclass(frozen=True, slots=True)
class Infix:
    """Pages with this inside a word of the field. It adds nothing to their score."""

    field: str
    part: str


@dataclass(frozen=True, slots=True)
class Labels:
    """Pages with any of these labels. It adds nothing to their score."""

    values: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pages:
    """The pages with these URLs. It adds nothing to their score."""

    urls: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class BestOf:
    """Pages that match at least one, scored by the best."""

    options: tuple["Node", ...]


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

    def without(self, node: "Node") -> "AllOf":
        return replace(self, excluded=(*self.excluded, node))


@dataclass(frozen=True, slots=True)
class Demoted:
    """The pages that match. The scores of those with the label are multiplied by the factor."""

    node: "Node"
    label: str
    factor: float


@dataclass(frozen=True, slots=True)
class Flat:
    """The pages that match, all with the same score."""

    node: "Node"
    score: float


Node = Words | Prefix | Infix | Labels | Pages | AnyOf | BestOf | AllOf | Demoted | Flat


def parts(node: Node) -> tuple[Node, ...]:
    match node:
        case AnyOf(options) | BestOf(options):
            return options
        case AllOf(required, excluded, preferred):
            return required + excluded + preferred
        case Demoted(inner) | Flat(inner):
            return (inner,)
    return ()


def leaves(node: Node) -> int:
    return sum(map(leaves, parts(node))) or 1


def has_flat_score(node: Node) -> bool:
    return isinstance(node, Flat) or any(map(has_flat_score, parts(node)))


def plan(query: Query) -> AllOf:
    required: list[Node] = []
    excluded: list[Node] = []
    for clause in query.clauses:
        if len(clause) > 1:
            required.append(AnyOf(tuple(dict.fromkeys(map(_option, clause)))))
        else:
            (excluded if clause[0].negated else required).append(_node(clause[0]))
    # A page whose title has part of a compound, as `os.path` is of `os.path.join`, is about it.
    pieces = (word for term in query.sought if len(term.words) > 1 for word in term.words)
    preferred = [Words("title", (word,), TITLE_PART_WEIGHT) for word in dict.fromkeys(pieces)]
    return AllOf(
        tuple(dict.fromkeys(required)), tuple(dict.fromkeys(excluded)), tuple(preferred[:16])
    )


def restricted(node: Node, scope: AllOf | None) -> Node:
    """The pages that match and are in the scope, which adds nothing to their score."""
    if scope is None:
        return node
    return AllOf((node, *scope.required), scope.excluded)


def _option(term: Term) -> Node:
    return AllOf(excluded=(_node(term),)) if term.negated else _node(term)


def _node(term: Term) -> Node:
    if term.scope == "label":
        each = tuple(Labels((label,)) for label in term.words)
        return each[0] if len(each) == 1 else AllOf(each)
    title = Words("title", term.words, TITLE_WEIGHT)
    if term.scope == "title":
        return title
    text = Words("text", term.words)
    return text if term.negated else AllOf(required=(text,), preferred=(title,))
