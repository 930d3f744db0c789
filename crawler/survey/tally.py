"""What a survey makes of the URLs it meets: which to queue, and where each is counted."""

from crawler.survey.results import Results
from crawler.survey.settings import SurveySettings
from webbase import urls

_NOT_REQUESTED = "?"


class Tally:
    """Counts the links and answers of one survey. It is for one thread at a time."""

    def __init__(self, start: str, settings: SurveySettings, results: Results) -> None:
        """`start`, like every URL that is passed in as `written`, may hold `.` and `..`."""
        self._settings, self._results = settings, results
        self.start = self._identity(urls.normalize(start) or start)
        self._server = urls.server(self.start)
        self._keys = {self.start: {self._identity(start): None}}
        """The URLs met on the server, each with its keys in `track`."""
        self._codes: dict[str, int] = {}
        self._referrers: dict[str, dict[str, None]] = {}
        self._verdicts: dict[str, bool] = {}
        self._untracked: set[str] = set()
        self.queued = {self.start}
        """Admitted and not yet requested."""

    def is_on_site(self, url: str) -> bool:
        return url.startswith(("http://", "https://")) and urls.server(url) == self._server

    def _identity(self, url: str) -> str:
        return url if self._settings.use_params else url.partition("?")[0]

    def page(self, source: str, links: list[tuple[str, str]]) -> list[str]:
        """Count a page's links, and return those to follow."""
        self._results.parsed_page_count += 1
        for written, kind in links:
            if kind == "form":
                form = urls.normalize(written) or written
                self._results.forms[self._identity(form) if self.is_on_site(form) else form] += 1
        targets = dict.fromkeys(written for written, kind in links if kind != "form")
        return [url for written in targets if (url := self.link(source, written))]

    def link(self, source: str, written: str, follow: bool = True) -> str | None:
        """Count one link or redirect, and return the URL to follow, if any."""
        settings, results, url = self._settings, self._results, urls.normalize(written) or written
        if not url.startswith(("http://", "https://")):
            if settings.save_non_http:
                results.non_http[url] += 1
            return None
        if not self.is_on_site(url):
            if settings.save_offsites:
                results.offsites[url] += 1
            return None
        url, key = self._identity(url), self._identity(written)
        if settings.save_referrers:
            self._referrers.setdefault(key, {})[source] = None
        if not follow:
            return None
        self._keys.setdefault(url, {})[key] = None
        return url

    def refuses(self, url: str) -> bool:
        """The last word on a URL that the engine would queue. The first answer stands."""
        if url not in self._verdicts:
            self._verdicts[url] = self._judge(url)
        return self._verdicts[url]

    def _judge(self, url: str) -> bool:
        settings = self._settings
        path = urls.split(url)[2].partition("?")[0].lower()
        if path.endswith(settings.skip_ext) or path.partition(";")[0].endswith(settings.skip_ext):
            return True
        if settings.callback and settings.callback(url):
            self._untracked.add(url)
            return True
        if len(self.queued) >= settings.url_limit:
            self.failed(url, f"not queued, since url_limit is {settings.url_limit}")
            return True
        self.queued.add(url)
        return False

    def answered(self, url: str, code: int) -> None:
        self._codes[url] = code

    def failed(self, url: str, why: str) -> None:
        self._untracked.add(url)
        self._results.errors.append(f"{url}: {why}")

    def finish(self) -> None:
        settings, track = self._settings, self._results.track
        for url, keys in self._keys.items():
            if url in self._codes or (settings.save_skipped and url not in self._untracked):
                track |= dict.fromkeys(keys, self._codes.get(url, _NOT_REQUESTED))
        if settings.params_double_record:
            for key, code in list(track.items()):
                if track.get(bare := key.partition("?")[0], _NOT_REQUESTED) == _NOT_REQUESTED:
                    track[bare] = code
        self._results.referrers |= {key: list(own) for key, own in self._referrers.items()}
