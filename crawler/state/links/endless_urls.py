"""Finding where a site's patterns of URLs end, and marking the members beyond that for the gate."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from crawler.extract.detect import mime_types
from crawler.policy.traps import filters, interlinked_patterns, pattern_cutoff
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger
from crawler.state.session import Session
from webbase.db.transaction import Tx, chunks
from webbase.pages import lessons, links, members, pages, sitemaps, texts
from webbase.pages.lessons import Lesson, LessonKind
from webbase.records import LinkKind, Member, Page, Reason, Status

UNNAMED = "unnamed"
"""Stands for a site's filters and families of patterns, which are not known until a review."""
_FOLLOWED = (LinkKind.LINK, LinkKind.REDIRECT)


class _PatternFamily:
    """Patterns that are judged together, and the members that have one of them."""

    def __init__(
        self, patterns: frozenset[str], own: list[tuple[Member, interlinked_patterns.Node]]
    ) -> None:
        self.patterns = patterns
        own.sort(key=lambda pair: (pair[0].level, pair[1].url))
        self.members = {member.url_id: member for member, _ in own}
        """In the order of level and URL."""
        self.nodes = {member.url_id: node for member, node in own}

    def is_long_enough_to_end(self) -> bool:
        """Whether one pattern has enough pages, or a chain enough levels, to be worth reading."""
        inner = [member for member in self.members.values() if member.parent_id in self.members]
        by_pattern = Counter(self.nodes[member.url_id].pattern for member in inner)
        most = max(len({member.level for member in inner}), *by_pattern.values(), 0)
        return most >= pattern_cutoff.PATIENCE


def review(session: Session, home: Home, subjects: Collection[str]) -> bool:
    """Exclude the URLs beyond these patterns' ends, and no others. Returns whether any changed."""
    found = session.db.read(_families, home, subjects)
    changed = [family for family in found if _review_family(session, home, family)]
    return bool(changed)


def _families(tx: Tx, home: Home, subjects: Collection[str]) -> list[_PatternFamily]:
    found = lessons.members_like(tx, home.id, [])
    wanted = set(subjects) - {UNNAMED}
    if UNNAMED in subjects:
        wanted |= filters.find(found).patterns
    known_filters = filters.among(home.endless | wanted)
    nodes, by_pattern = {}, defaultdict(list)
    for member, url in found:
        pattern = pattern_cutoff.pattern_of(url, known_filters)
        if "*" in pattern and (member.reason is None or _is_marked(home, member, url)):
            node = nodes[member.url_id] = interlinked_patterns.Node(url, pattern, member.parent_id)
            by_pattern[pattern].append((member, node))
    groups = interlinked_patterns.find(nodes) | {
        frozenset([each]) for each in wanted - by_pattern.keys()
    }
    return [
        _PatternFamily(group, [pair for pattern in group for pair in by_pattern[pattern]])
        for group in sorted(groups, key=min)
        if group & wanted or (len(group) > 1 and UNNAMED in subjects)
    ]


def _is_marked(home: Home, member: Member, url: str) -> bool:
    """Whether an earlier review excluded a member, and no other rule does."""
    return member.reason == Reason.TRAP and not (
        home.scope.refusal(url, member.level, member.hops) or home.token_in(url)
    )


def _review_family(session: Session, home: Home, family: _PatternFamily) -> bool:
    beyond = set[int]()
    if family.is_long_enough_to_end():
        beyond = session.db.read(_beyond_the_end, home, family)
    wrong = beyond ^ {key for key, member in family.members.items() if member.reason}
    examples = dict[str, str]()
    for key, node in family.nodes.items():
        if key in beyond:
            examples.setdefault(node.pattern, node.url)
    known = home.endless & family.patterns
    if not wrong and examples.keys() == known:
        return False

    def apply(ledger: Ledger) -> None:
        tx = ledger.tx
        for pattern in known - examples.keys():
            lessons.delete(tx, home.id, pattern)
        for pattern in examples.keys() - known:
            lesson = Lesson(home.id, LessonKind.ENDLESS, pattern, examples[pattern], session.run_id)
            lessons.save(tx, lesson)
        # The walk admits the others again, once the gate no longer finds them marked.
        reasons = {key: Reason.TRAP if key in beyond else Reason.ORPHAN for key in wrong}
        current = members.of_start(tx, home.id, wrong).values()
        ledger.place([m._replace(reason=reasons[m.url_id], deferred=None) for m in current], {})
        ledger.dirty.add(home.id)
        # Lanes may have those URLs in hand.
        tx.invalidate()

    session.change(apply)
    return True


def _beyond_the_end(tx: Tx, home: Home, family: _PatternFamily) -> set[int]:
    """The ids of the members to exclude."""
    allowed = {key for key, node in family.nodes.items() if home.scope.is_allowed(node.url)}
    beyond = pattern_cutoff.beyond_the_end(_entries(tx, home, family)) - allowed
    beyond -= sitemaps.listed_for(tx, home.id, beyond)
    arriving = [link for link in links.reaching(tx, beyond) if link[0] not in family.members]
    sources = members.of_start(tx, home.id, {source for source, _ in arriving})
    kept = {url_id for url_id, member in sources.items() if member.reason is None}
    beyond -= {target for source, target in arriving if source in kept}
    # What lay behind an excluded page has lost its parent. It stays, unless the end moves on.
    marked = [member for member in family.members.values() if member.reason]
    if beyond and all(member.url_id in beyond for member in marked if member.parent_id):
        beyond |= {member.url_id for member in marked} - allowed
    return beyond


def _entries(tx: Tx, home: Home, family: _PatternFamily) -> Iterator[pattern_cutoff.Entry]:
    own, nodes, filtered = family.members, family.nodes, set[int]()
    if filters.among(family.patterns):
        filtered = filters.find((own[key], node.url) for key, node in nodes.items()).url_ids
    for batch in chunks(own, 200):
        loaded = {url_id for url_id, page in pages.load(tx, batch).items() if page.is_document}
        said, deeper = texts_of(tx, loaded), _deeper_links(tx, home, own, loaded)
        to_other_patterns = [
            (source, target)
            for source, target in deeper
            if target not in own or nodes[target].pattern != nodes[source].pattern
        ]
        found = _targets(tx, {target for _, target in to_other_patterns}, own)
        further, targets = defaultdict(set), defaultdict(set)
        for source, target in deeper:
            if target in own:
                further[source].add(target)
        for source, target in to_other_patterns:
            targets[source].add(found[target])
        for key in batch:
            url, _, parent_id = nodes[key]
            yield pattern_cutoff.Entry(
                key, url, parent_id, said.get(key), further[key], targets[key], key in filtered
            )


def _deeper_links(
    tx: Tx, home: Home, own: Mapping[int, Member], source_ids: set[int]
) -> list[tuple[int, int]]:
    """The links from these members of a family to members that lie deeper, as pairs of ids."""
    leaving = [link[:2] for link in links.leaving(tx, source_ids) if link[2] in _FOLLOWED]
    target_ids = {target for _, target in leaving}
    others = members.of_start(tx, home.id, {key for key in target_ids if key not in own})
    levels = {key: member.level for key, member in others.items() if member.keeps}
    levels |= {key: own[key].level for key in target_ids if key in own}
    return [link for link in leaving if levels.get(link[1], 0) > own[link[0]].level]


def _targets(
    tx: Tx, url_ids: set[int], family: Collection[int]
) -> dict[int, pattern_cutoff.Target]:
    found = pages.load(tx, url_ids)
    # A file is worth having for its bytes, even if it has no text.
    files = {key for key, page in found.items() if page.is_document and not _is_html(page)}
    views = {key for key in found if key in family and key not in files}
    judged_by_text = views | {key for key, page in found.items() if "?" in page.url}
    # An excluded page has a copy only if the crawl happened to get there before the review.
    kept = {key for key, page in found.items() if page.status != Status.EXCLUDED}
    said = texts_of(tx, {key for key in judged_by_text & kept if found[key].is_document})
    return {
        key: pattern_cutoff.Target(page.url, _may_be_a_page(page), key in views, said.get(key))
        for key, page in found.items()
    }


def _is_html(page: Page) -> bool:
    return page.content_type in mime_types.HTML


def _may_be_a_page(page: Page) -> bool:
    """Whether a page is, or may turn out to be, worth the way there. A month's export is not."""
    is_worthless = page.status in (Status.NOT_FOUND, Status.DENIED, Status.EXCLUDED)
    return not (is_worthless or page.reason == Reason.DUPLICATE)


def texts_of(tx: Tx, url_ids: Collection[int]) -> dict[int, str]:
    """Each page's title and text."""
    found = texts.current(tx, url_ids)
    return {text.url_id: f"{text.title}\n{texts.content(text)}" for text in found}
