"""The call: check the arguments, crawl, save, report."""

import re
from pathlib import Path

from crawler import scratch_crawl
from crawler.gopher import save_files
from crawler.gopher.findings import Report
from crawler.gopher.record_replies import GopherMiddleware
from crawler.policy.options import values
from crawler.settings import options
from webbase import UsageError, urls
from webbase.errors import named_errors

_LEAST_MENU_LIMIT = 1_000_000
_HOST = re.compile(r"[\w.-]+|\[[0-9a-fA-F:.]+\]")


def crawl(
    service_host: str = "127.0.0.1",
    service_port: int = 70,
    max_file_size: float = 1e6,
    download_timeout: float = 10,
    server_timeout: float = 5,
    save: bool = False,
) -> Report:
    """Crawl a Gopher server from its root menu, with no delay. Prints and returns the report.

    `download_timeout` is the seconds for a whole reply, and `server_timeout` those for connecting
    and for silence. With `save`, files go under `./artifacts`.
    """
    root = _root(service_host, service_port)
    size = int(_checked("max_file_size", "size_limit", max_file_size))
    whole = _checked("download_timeout", "timeout", download_timeout)
    silence = _checked("server_timeout", "timeout", server_timeout)
    if save not in (True, False):
        raise UsageError(f"save: {values.expected('True or False', str(save))}")
    folder = Path("artifacts").absolute() if save else None
    if folder:
        with named_errors():
            folder.mkdir(exist_ok=True)
    middleware = GopherMiddleware(root, size, whole, keep=save)
    stored = {"size_limit": max(size, _LEAST_MENU_LIMIT), "timeout": silence}
    with scratch_crawl.crawled(root, stored, middleware, middleware.is_foreign) as base:
        report = middleware.finish()
        if folder:
            report.errors |= save_files.save(base, middleware.files, folder)
    print(report)
    return report


def _root(host: str, port: int) -> str:
    if not re.fullmatch(r"[0-9]{1,5}", str(port)) or not 0 < int(port) < 65536:
        raise UsageError(f"service_port: {values.expected('a port from 1 to 65535', str(port))}")
    name = f"[{host}]" if str(host).count(":") > 1 and "[" not in host else host
    is_host = isinstance(name, str) and _HOST.fullmatch(name)
    if not is_host or (url := urls.normalize(f"gopher://{name}:{port}/")) is None:
        raise UsageError(f"service_host: {values.expected('a host name or address', str(host))}")
    return url


def _checked(name: str, option: str, value: object) -> float:
    with values.blaming(name):
        return float(options.OPTIONS[option].parse(str(value)))
