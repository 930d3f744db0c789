import re
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.policy.timing.delay_by_time_of_day import Delay

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def test_a_number_holds_all_day():
    delay = Delay.parse("0.5")
    assert (delay.default, delay.has_ranges) == (0.5, False)
    assert (delay.at(time(3)), delay.pause(time(3))) == (0.5, 0)


def test_a_range_includes_both_its_minutes():
    delay = Delay.parse("60,0800-1800=120")
    clocks = time(7, 59, 59), time(8), time(18, 0, 59), time(18, 1)
    assert delay.has_ranges
    assert [delay.at(clock) for clock in clocks] == [60, 120, 120, 60]


def test_a_range_may_wrap_midnight():
    delay = Delay.parse("60,2200-0559=0")
    assert [delay.at(time(hour)) for hour in (21, 22, 0, 5, 6)] == [60, 0, 0, 0, 60]


def test_wait_pauses_until_its_last_minute_has_passed():
    delay = Delay.parse("60,0800-1800=120,1801-0759=wait")
    assert delay.pause(time(23)) == 9 * 3600
    assert delay.pause(time(7, 59, 59, 500000)) == 0.5
    assert delay.pause(time(8)) == 0
    assert delay.at(time(23)) == 60


def test_adjoining_waits_add_up():
    assert Delay.parse("1,0000-0059=wait,2300-2359=wait").pause(time(23, 30)) == 90 * 60


def test_the_more_polite_of_overlapping_ranges_holds():
    delay = Delay.parse("5,0800-1800=1,1200-1300=30,1300-1400=2,1700-1900=wait")
    assert [delay.at(time(hour)) for hour in (9, 12, 13, 14)] == [1, 30, 30, 2]
    assert delay.pause(time(17)) == 121 * 60


def test_spaces_colons_and_a_missing_default_are_understood():
    assert Delay.parse(" 08:00 - 18:00 = WAIT ") == Delay.parse("60,0800-1800=wait")


@pytest.mark.parametrize(
    "part",
    ["", "soon", "wait", "-1", "nan", "1e99", "0800-1800", "800-1800=1", "0800-2400=1",
     "0860-0900=1", "0800-1800=", "0800-1800=-5", "0800-1800=later"],
)  # fmt: skip
def test_the_bad_part_is_quoted(part):
    for spec in (part, f"60,{part},0100-0200=5"):
        with pytest.raises(ValueError, match=re.escape(repr(part))):
            Delay.parse(spec)


def test_a_decimal_comma_is_not_taken_for_no_delay():
    with pytest.raises(ValueError, match="'5'"):
        Delay.parse("0,5")


@pytest.mark.parametrize("spec", ["0000-2359=wait", "1,0800-1800=wait,1801-0759=wait"])
def test_waiting_all_day_is_refused(spec):
    with pytest.raises(ValueError, match="waits all day"):
        Delay.parse(spec)


ranges = st.builds(
    "{:%H%M}-{:%H%M}={}".format, st.times(), st.times(), st.sampled_from(["wait", "0", "2.5"])
)


@seeded
@given(st.lists(ranges, max_size=3), st.lists(st.text() | st.just("7"), max_size=1), st.times())
def test_any_spec_is_refused_in_one_line_or_has_pauses_that_end(parts, others, clock):
    try:
        delay = Delay.parse(",".join(others + parts))
    except ValueError as error:
        assert re.fullmatch("expected .*|.* waits all day.*", str(error))
    else:
        later = datetime.combine(date(2000, 1, 1), clock) + timedelta(seconds=delay.pause(clock))
        assert delay.pause(later.time()) == 0
        assert delay.at(clock) >= 0
