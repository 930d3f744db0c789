import pickle

import pytest

from crawler.policy.reasons import WORDINGS, describe, in_words
from webbase import WebbaseError
from webbase.records import NOINDEX, Page, Reason, Status, utcnow

PAGE = Page(1, 1, utcnow(), Status.TIMEOUT)


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"reason": "type", "content_type": "image/png"}, "-accept (image/png)"),
        ({"reason": "robots_unreachable", "detail": "503"}, "could not be read: 503"),
        ({"reason": "noindex", "marks": NOINDEX}, "robots meta tag"),
        ({"reason": "noindex"}, "it matches -noindex"),
        ({"reason": "encrypted", "status": "loaded"}, "no text could be read from it (encrypted)"),
        ({"reason": "dns", "detail": "no address"}, "no answer came (dns): no address"),
        ({"http_code": 503}, "it answered 503"),
    ],
)
def test_a_stored_reason_is_told_with_its_particulars(facts, words):
    assert words in describe(PAGE._replace(**facts))


def test_a_reason_that_the_table_lacks_is_shown_as_stored():
    assert in_words("encrypted") == "encrypted"


def test_a_program_can_bring_its_own_words():
    wordings = {**WORDINGS, Reason.SIZE: "it is huge"}
    assert describe(PAGE._replace(reason="size"), wordings) == "it is huge"


def test_an_advised_command_can_name_its_base_after_crossing_processes():
    error = pickle.loads(pickle.dumps(WebbaseError("it is lost;", command="-create makes it")))
    assert str(error) == "it is lost; crawler -create makes it"
    assert error.worded_for("crawler -dir d") == "it is lost; crawler -dir d -create makes it"
