"""The shortcuts of an election give what the rule gives when it is shown every page."""

import random

from crawler.policy import duplicates
from tests.support.harness import Crawler
from tests.support.servers import hub
from webbase.pages import pages


def test_any_series_of_changes_ends_as_a_full_count_would(shell, serve):
    crawler = Crawler(shell, None, fork=True)
    crawler.crawl(serve(hub(11)).url())
    ids = [row["url_id"] for row in crawler.sql("SELECT url_id FROM fetches")]
    texts, dice = [None, b"a" * 16, b"a" * 16, b"b" * 16, b"c" * 16], random.Random(1)

    def change(ledger):
        chosen = dice.sample(ids, dice.choice([1, 1, 2, 4]))
        ledger.load(chosen)
        for url_id in chosen:
            canonical_id = dice.choice([None, None, None, 999, *dice.sample(ids, 2)])
            page = ledger.pages[url_id]._replace(canonical_id=canonical_id)
            ledger.put(page._replace(text_hash=dice.choice([page.text_hash, *texts])))

    with crawler.library() as library:
        session = library._workspace.session()

        def story(tx):
            for _ in range(600):
                session.change(change)
                found = [page for page in pages.load(tx, ids).values() if page.text_key]
                stored = {page.url_id: page.duplicate_of for page in found}
                assert stored == duplicates.originals(found)

        session.db.rehearse(story)
