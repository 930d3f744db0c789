"""What makes a run ask for a look, which is exit 3."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from crawler.policy.brake import FEW


class Cause(NamedTuple):
    """One problem that a run tells its user of."""

    kind: str
    """`failing`, `held`, `unfit`, `timeouts`, `login`, `browser`, `reader` or `crash`."""
    start_id: int | None
    message: str
    """What is wrong, and what to do."""
    is_news: bool = True
    """A cause that is no news is still told, but the run exits 0."""


def reader_failed(url: str, error: str) -> Cause:
    message = (
        f"{url} could not be read, and the fault is not the page's ({error}); check the"
        " installation. The page keeps its text, and is read again"
    )
    return Cause("reader", None, message)


def crashed(url: str, error: str) -> Cause:
    message = (
        f"{url} was skipped after an error in webbase itself ({error}); please report it."
        " What was stored stands, and the other sites were crawled"
    )
    return Cause("crash", None, message)


def login_failed(start_id: int, form_url: str, why: str) -> Cause:
    message = f"the login at {form_url} failed: {why}. Nothing more was requested or removed there"
    return Cause("login", start_id, message)


def login_in_vain(start_id: int, form_url: str) -> Cause:
    message = (
        f"after the login at {form_url} every page looked as it does to a stranger;"
        " check user and password"
    )
    return Cause("login", start_id, message)


@dataclass
class Findings:
    """What the visits of a run show, and the base will not once they are recorded."""

    tried: set[int] = field(default_factory=set)
    """The home pages that were requested."""
    visits: Counter[int] = field(default_factory=Counter)
    """By home page: how many of its pages were visited."""
    were_well: Counter[int] = field(default_factory=Counter)
    """By home page: how many of its visited pages had answered well the time before."""
    now_failing: Counter[int] = field(default_factory=Counter)
    """By home page: how many of the pages in `were_well` ended in `timeout`."""
    causes: dict[tuple[str, int | None], Cause] = field(default_factory=dict)
    """The causes that a single visit shows. One of a kind for each home page is enough."""

    def note(self, cause: Cause) -> None:
        self.causes.setdefault((cause.kind, cause.start_id), cause)

    def absorb(self, other: "Findings") -> None:
        self.tried |= other.tried
        self.visits.update(other.visits)
        self.were_well.update(other.were_well)
        self.now_failing.update(other.now_failing)
        self.causes = other.causes | self.causes

    def outages(self) -> list[int]:
        """The home pages most of whose good pages have stopped answering."""
        return sorted(
            start_id
            for start_id, failing in self.now_failing.items()
            if failing > FEW and failing * 2 > self.were_well[start_id]
        )
