"""When the next request to a server may start."""

from datetime import datetime, time, timedelta
from time import monotonic

from crawler.fetch.messages import Answer, Failed, FetchResult
from crawler.policy.options.stored_options import Rules
from crawler.policy.visit_results import is_transient
from webbase.records import Reason, Server, utcnow

LONGEST_RETRY_WAIT = 300
_SHAKY, _DEAD = 8, 30
"""Strikes in a row. An error page is one, and no answer at all is three."""
_SHAKY_PAUSE = 0.1
_MARGIN = 0.02
"""Added to a delay, so that it holds by the server's clock too, whatever the network does."""


class Pace:
    """What a server's requests and answers so far mean for the next one."""

    def __init__(self, server: Server) -> None:
        self.server = server
        """The server's row, as it should be stored."""
        self._sent = self._retry = float("-inf")
        if server.last_request_at:
            self._sent = min(_to_monotonic(server.last_request_at), monotonic())
        if server.retry_at:
            self._retry = _to_monotonic(server.retry_at)
        self._last_delay = 0.0
        self._before_turn = self._sent
        self._strikes = 0
        self._was_challenged = False
        self.clock_offset: timedelta | None = None
        """How far the server's time of day is ahead of ours, if it has told us."""

    @property
    def is_shaky(self) -> bool:
        return self._strikes >= _SHAKY

    @property
    def is_dead(self) -> bool:
        return self._strikes >= _DEAD

    @property
    def retry_wait(self) -> float:
        return self._retry - monotonic()

    @property
    def last_word(self) -> Failed:
        """The result of the jobs that are left once the server is dead."""
        if self._was_challenged:
            detail = "not requested, since the server kept sending a bot check"
            return Failed(Reason.CHALLENGE, detail)
        return Failed(Reason.SERVER_DOWN, "not requested, since the server kept failing")

    def delay(self, rules: Rules, crawl_delay: float | None) -> float:
        """The seconds between requests now."""
        clock = self._clock(rules)
        own = rules.delay.default if clock is None else rules.delay.at(clock)
        return max(own, crawl_delay or 0)

    def pause(self, rules: Rules) -> float:
        """The seconds for which no request may be sent."""
        clock = self._clock(rules)
        return 0 if clock is None else rules.delay.pause(clock)

    def _clock(self, rules: Rules) -> time | None:
        """The server's time of day, if it is known and the delay depends on it."""
        offset = self.clock_offset
        if rules.delay_offset is not None:
            offset = timedelta(hours=rules.delay_offset)
        if not rules.delay.has_ranges or offset is None:
            return None
        return (datetime.now() + offset).time()

    def wait(self, delay: float) -> float:
        """Seconds until the next turn. A page with a longer delay is followed by that too."""
        delay = max(delay, self._last_delay, _SHAKY_PAUSE if self.is_shaky else 0)
        return self._sent + delay + _MARGIN - monotonic() if delay else 0

    def begin(self, delay: float) -> None:
        self._before_turn = self._sent
        self._last_delay = delay
        self.sent()

    def take_back(self) -> None:
        """The last turn sent nothing, so the next need not wait for it."""
        self._sent = self._before_turn

    def sent(self) -> None:
        self._sent = monotonic()
        self.server = self.server._replace(last_request_at=utcnow())

    def learn(self, result: FetchResult, tells_of_server: bool = True) -> None:
        if isinstance(result, Failed):
            if result.server_down and tells_of_server:
                self._strikes += 3
            return
        self._was_challenged = result.is_challenge
        # A plain 202 may be a slow page of a healthy server, and is no strike.
        is_error = is_transient(result.code) or (result.is_challenge and result.code != 202)
        self._strikes = self._strikes + 1 if is_error and tells_of_server else 0
        if result.banner and result.banner != self.server.banner:
            self.server = self.server._replace(banner=result.banner[:255])
        if isinstance(result, Answer) and result.retry_after and result.code >= 300:
            self._retry = max(self._retry, monotonic() + result.retry_after)
            retry_at = utcnow() + timedelta(seconds=self.retry_wait)
            self.server = self.server._replace(retry_at=retry_at)


def _to_monotonic(moment: datetime) -> float:
    return monotonic() + (moment - utcnow()).total_seconds()
