import gzip
import math
import random
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import freshness
from benchmarks.freshness_sites import Page, read_trace, synthetic
from crawler.policy.timing import revisit

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SECOND = 1 / 86400


def after(changes, days, history=b""):
    for changed in changes:
        history = revisit.observe(history, days, bool(changed))
    return history


def test_a_new_page_is_taken_to_change_monthly():
    assert 1 / revisit.change_rate(b"") == pytest.approx(30, rel=0.05)
    assert revisit.change_rate(b"damaged") == revisit.change_rate(b"")


@pytest.mark.parametrize("days", [0, SECOND, 1, 30])
def test_a_page_seen_to_change_more_often_is_due_sooner(days):
    records = [1, 1, 1, 1, 1, 1], [1, 0, 1, 0, 1, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 0]
    delays = [revisit.adaptive_delay(after(record, days), 0, 60) for record in records]
    assert all(delays[n] + 0.01 < delays[n + 1] for n in range(3))


@pytest.mark.parametrize("rate", [0.01, 0.2, 5])
def test_the_rate_is_found_from_uneven_visits(rate):
    rng = random.Random(0)
    history, estimates = b"", []
    for _ in range(600):
        days = rng.uniform(0.1, 2) / rate
        history = revisit.observe(history, days, rng.expovariate(rate) < days)
        estimates.append(revisit.change_rate(history))
    assert median(estimates[100:]) == pytest.approx(rate, rel=0.2)


def test_the_estimate_follows_a_page_that_wakes_up_or_settles():
    busy = after([1] * 30, 2, after([0] * 20, 60))
    assert revisit.change_rate(busy) > 1 / 2
    assert revisit.change_rate(after([0] * 12, 30, busy)) < 1 / 60


def test_a_page_is_due_when_a_visit_is_worth_the_mean_of_the_bounds():
    history = after([1, 0, 0, 1], 5)
    assert revisit.usefulness(history, revisit.adaptive_delay(history, 0.1, 40)) == pytest.approx(2)


def test_freshness_falls_from_one_at_the_rate_of_change():
    assert revisit.freshness(b"", 0) == revisit.freshness(b"", -1) == 1
    assert revisit.freshness(b"", 1 / revisit.change_rate(b"")) == pytest.approx(1 / math.e)


def test_any_page_outranks_any_other_once_it_has_waited_long_enough():
    restless, dormant = after([1] * 50, 0.01), after([0] * 50, 60)
    assert revisit.usefulness(restless, 1) > revisit.usefulness(dormant, 1)
    assert revisit.usefulness(dormant, 100) > revisit.usefulness(restless, 1)
    assert revisit.usefulness(restless, 365) > revisit.usefulness(b"", 300)


def test_a_page_that_always_changes_keeps_a_small_history_and_is_still_visited():
    history = after([1] * 4000, 1)
    assert len(history) <= 255
    assert revisit.adaptive_delay(history, 0.04, 60) < 3


spans = st.sampled_from([-1, 0, SECOND, 1, 36525]) | st.floats(0, 1000)


@seeded
@given(st.lists(st.tuples(spans, st.booleans(), st.integers(1, 30)), max_size=6), spans, spans)
def test_any_history_gives_a_delay_within_the_bounds(visits, one, other):
    history = b""
    for days, changed, times in visits:
        history = after([changed] * times, days, history)
    low, high = sorted([abs(one), abs(other)])
    assert low <= revisit.adaptive_delay(history, low, high) <= high
    assert 0 < revisit.change_rate(history) < math.inf
    assert 0 <= revisit.freshness(history, high) <= revisit.freshness(history, low) <= 1
    assert revisit.usefulness(history, low) < revisit.usefulness(history, high + 1)


def test_five_pages_are_fresher_visited_evenly_than_in_proportion_to_their_changes():
    rates = [1, 2, 3, 4, 5]
    best = freshness.optimal_visit_rates(rates, 5)
    assert best == pytest.approx([1.150, 1.358, 1.354, 1.138, 0], abs=5e-4)
    plans = [rate / 3 for rate in rates], [1] * 5, best
    figures = [freshness.expected_freshness(rates, plan) for plan in plans]
    assert figures == pytest.approx([0.3167, 0.3651, 0.3739], abs=5e-5)


def test_the_simulator_counts_from_each_change_to_the_next_visit():
    score = freshness.simulate([Page(0, 365, [4, 8, 362])], freshness.even, 10)
    assert score.requests == pytest.approx(36.5)
    assert score.freshness == pytest.approx(1 - (6 + 3) / 365)
    assert score.delay == pytest.approx((6 + 2 + 8) / 3)


def test_the_first_row_of_a_traced_document_is_no_change(tmp_path):
    path = tmp_path / "trace.csv.gz"
    path.write_bytes(gzip.compress(b"document,unix_time\na,0\na,8640000\nb,0\n"))
    pages = read_trace(path, replays=1)
    assert [(page.end, page.changes) for page in pages] == [(100, [100]), (100, [])]


@pytest.mark.parametrize(
    "rival", [(freshness.seven_thirty,), (freshness.nutch,), (freshness.even, 20)]
)
def test_adaptive_keeps_a_mixed_site_fresher_for_the_same_requests(rival):
    pages = synthetic("mixed", pages=60)
    theirs = freshness.simulate(pages, *rival)
    ours = freshness.adaptive_at(pages, theirs.requests)
    assert ours.requests == pytest.approx(theirs.requests, rel=0.005)
    assert ours.freshness > theirs.freshness
    assert ours.delay < theirs.delay
