"""The views that users query. Their names and columns are a promise; the tables are not."""

from webbase.db.conditions import IS_KEPT
from webbase.records import LinkKind

_KINDS = " ".join(f"WHEN {kind.value} THEN '{kind.name.lower()}'" for kind in LinkKind)
_REMEMBERED = "(f.removal IS NULL OR f.removal <> 'forgotten')"

DEAD_URLS = f"""
    WITH RECURSIVE dead (url_id, http_code, reason) AS (
        SELECT url_id, http_code, reason FROM fetches WHERE status = 'not_found'
        UNION
        SELECT url_id, http_code, reason FROM link_checks WHERE is_dead = 1
        UNION
        SELECT e.source_id, dead.http_code, dead.reason
        FROM dead JOIN edges e ON e.target_id = dead.url_id AND e.kind = {LinkKind.REDIRECT.value}
        UNION
        SELECT c.url_id, dead.http_code, dead.reason
        FROM dead JOIN link_checks c ON c.redirect_id = dead.url_id)
    SELECT url_id, http_code, reason FROM dead"""
"""The URLs that are dead or that redirect to a dead one, with the answer at the end."""


def views(is_mysql: bool) -> dict[str, str]:
    """The query of each view, by its name."""

    def said(name: str) -> str:
        value = f"JSON_EXTRACT(t.metadata, '$.{name}')"
        return f"JSON_UNQUOTE({value})" if is_mysql else value

    def said_time(name: str) -> str:
        return f"CAST({said(name)} AS DATETIME)" if is_mysql else said(name)

    return {
        "pages": f"""
            SELECT u.url, s.name AS host, f.status, f.reason, f.http_code, f.content_type,
                CASE WHEN f.reason = 'size' THEN NULL ELSE f.size END AS size,
                t.title, f.etag, f.first_seen_at, f.checked_at, f.changed_at, f.due_at,
                f.cache_file, d.url AS duplicate_of,
                CASE WHEN f.indexed_version IS NULL THEN 0 ELSE 1 END AS in_index,
                CASE WHEN f.removal = 'held' THEN 1 ELSE 0 END AS held,
                f.detail,
                {said("language")} AS language,
                {said("description")} AS description,
                {said_time("published_at")} AS published_at,
                COALESCE({said_time("modified_at")}, f.modified_at) AS last_modified,
                CAST({said("words")} AS SIGNED) AS words,
                f.private,
                CAST({said("page_count")} AS SIGNED) AS page_count,
                CASE WHEN {said("page_count")} IS NOT NULL
                    THEN COALESCE(CAST({said("pages_without_text")} AS SIGNED), 0)
                    END AS pages_without_text
            FROM fetches f
            JOIN urls u ON u.id = f.url_id
            JOIN servers s ON s.id = f.server_id
            LEFT JOIN texts t
                ON t.url_id = f.url_id AND t.version = COALESCE(f.indexed_version, f.version)
            LEFT JOIN urls d ON d.id = f.duplicate_of
            WHERE {_REMEMBERED}""",
        "start_pages": f"""
            SELECT members.start_id, u.url, members.level
            FROM members JOIN urls u ON u.id = members.url_id
            WHERE {IS_KEPT.compile(compile_kwargs={"literal_binds": True})}""",
        # DISTINCT keeps SQLite from merging this view into a query. Joined to itself by URL, it
        # would read all links of a page once for each link to that page.
        "links": f"""
            SELECT s.url AS source_url, t.url AS target_url, CASE e.kind {_KINDS} END AS kind
            FROM edges e JOIN urls s ON s.id = e.source_id JOIN urls t ON t.id = e.target_id
            WHERE e.kind <> {LinkKind.DELETE.value}
            UNION ALL
            SELECT DISTINCT s.url, t.url, 'sitemap'
            FROM listings l JOIN urls s ON s.id = l.sitemap_id JOIN urls t ON t.id = l.target_id""",
        "broken_links": f"""
            SELECT s.url AS source_url, t.url AS target_url, d.http_code
            FROM ({DEAD_URLS}) d
            JOIN edges e ON e.target_id = d.url_id
            JOIN fetches source ON source.url_id = e.source_id AND source.gone_since IS NULL
            JOIN urls s ON s.id = e.source_id
            JOIN urls t ON t.id = d.url_id
            WHERE e.kind <> {LinkKind.REDIRECT.value} AND NOT EXISTS (
                SELECT 1 FROM edges o
                WHERE o.source_id = e.source_id AND o.target_id = e.target_id AND o.kind < e.kind)
            UNION ALL
            SELECT s.url, t.url, d.http_code
            FROM ({DEAD_URLS}) d
            JOIN listings l ON l.target_id = d.url_id
            JOIN urls s ON s.id = l.sitemap_id
            JOIN urls t ON t.id = d.url_id""",
        "changes": """
            SELECT u.url, e.kind, e.reason, e.happened_at, e.run_id,
                (SELECT t.title FROM texts t JOIN fetches f ON f.url_id = t.url_id
                    WHERE t.url_id = e.url_id
                    AND t.version = COALESCE(f.indexed_version, f.version)) AS title
            FROM events e JOIN urls u ON u.id = e.url_id""",
        "runs": """
            SELECT id, started_at, finished_at, outcome, requests, loaded, not_modified, not_found,
                timeout, added, changed, removed, held, seconds, redirected, denied, excluded,
                moved, returned
            FROM run_log""",
        "searches": "SELECT query, day, times, hits FROM search_counts",
        "hosts": f"""
            SELECT s.name AS host,
                (SELECT COUNT(*) FROM fetches f WHERE f.server_id = s.id AND {_REMEMBERED})
                    AS pages,
                s.banner AS server_banner,
                (SELECT CAST(MAX(r.status) AS SIGNED) FROM robots r
                    WHERE r.server_id = s.id AND r.status < 'a') AS robots_status,
                s.last_request_at, s.retry_at
            FROM servers s
            WHERE EXISTS (SELECT 1 FROM fetches f WHERE f.server_id = s.id AND {_REMEMBERED})""",
    }
