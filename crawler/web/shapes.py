"""The API's answers, for the OpenAPI description. The JSON itself is that of the commands."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from crawler.reports.explain import FileRead, Verdict
from crawler.reports.status import LeftOut

Time = Annotated[str, Field(description="UTC, as YYYY-MM-DD HH:MM:SS with optional fractions.")]


class Problem(BaseModel):
    error: str


class Health(BaseModel):
    status: str


class Hit(BaseModel):
    url: str
    title: str
    snippet: str = Field(description="Plain text, never markup.")
    score: float


class Hits(BaseModel):
    total: int
    hits: list[Hit]
    suggestion: str = Field("", description="Only when there are no hits, and a respelling has.")


class Finding(Hit):
    link: str = Field(description="The URL, with the anchor of the best section.")
    section: str | None = Field(description="That section's heading.")
    highlights: list[tuple[int, int]] = Field(
        description="Where the matches start and end in the snippet, in code points."
    )
    content_type: str
    language: str | None
    changed_at: Time | None


class Findings(BaseModel):
    total: int
    hits: list[Finding]
    searched_for: str = Field(description="The query, with unknown words completed or respelled.")


class Text(BaseModel):
    url: str
    title: str
    content_type: str
    at: Time
    language: str | None
    text: str
    part: int
    parts: int


class Explanation(BaseModel):
    url: str
    status: str | None = Field(description="Null for a URL that was never admitted.")
    reason: str | None
    in_index: bool
    held: bool
    why: str
    linked_from: list[str]
    home_pages: list[Verdict]
    answers: list[tuple[Time, str]]
    checked_at: Time | None
    due_at: Time | None
    duplicate_of: str | None
    redirects_to: str | None
    read: list[FileRead] = Field(description="The scripts and data of a rendered page.")


class HomePage(BaseModel):
    id: int
    url: str
    base: str
    status: str
    tag: str | None = Field(description="The first of tags.")
    tags: list[str]
    options: dict[str, Any]
    crawled_at: Time | None
    failing: bool
    stopped_by_depth: bool
    counts: dict[str, int] = Field(description="Pages by status.")
    in_index: int
    due: int
    held: int
    next_due_at: Time | None
    freshness: float | None = Field(description="The estimated share of copies that are current.")
    left_out: list[LeftOut]
    advice: list[str]


class Status(BaseModel):
    database: str
    directory: str
    cache: str | None
    index: str
    index_lags: bool
    rebuilding: bool
    hooks: list[str]
    lagging_hooks: list[str]
    home_pages: list[HomePage]
    advice: list[str]
    total: int = Field(description="How many home pages there are.")
    counted_at: Time


class Change(BaseModel):
    url: str
    kind: str
    reason: str | None
    happened_at: Time
    run_id: int | None
