"""The time that /api/find takes, with ten snippets, on one base that holds three manuals.

python -m benchmarks.search.latency QUERIES.jsonl

Each query is asked once, after other queries have warmed the server, so no cache knows it.
"""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx

from benchmarks.search import bases
from benchmarks.search.relevance import rows

WARMING = ("walrus operator", "tablespace", "amalgamaton", "how are pragmas sto")
ROUNDS = 3
STARTING_SECONDS = 60


@contextmanager
def serving(data):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    command = [bases.CRAWLER, "-dir", data, "-quiet", "-serve", address, "-search_only"]
    with subprocess.Popen(command) as server:
        try:
            with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client:
                _await_answer(client)
                yield client, server.pid
        finally:
            server.terminate()


def _await_answer(client):
    deadline = time.monotonic() + STARTING_SECONDS
    while time.monotonic() < deadline:
        try:
            client.get("/")
        except httpx.ConnectError:
            time.sleep(0.1)
        else:
            return
    raise SystemExit("the server did not start")


def milliseconds(client, route, query):
    began = time.perf_counter()
    client.get(route, params={"q": query, "limit": 10}).raise_for_status()
    return (time.perf_counter() - began) * 1000


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def main():
    parser = bases.arguments(__doc__)
    parser.add_argument("queries", type=Path)
    options = parser.parse_args()
    route = "/api/search" if options.exact else "/api/find"
    queries = [row["query"] for row in rows(options.queries)]
    with bases.workspace(options) as work:
        for index in bases.engines(options):
            data = bases.crawled(work, "manuals", index, bases.MANUALS.values(), options.meaning)
            times, memory = [], 0
            for _ in range(ROUNDS):
                with serving(data) as (client, pid):
                    for query in WARMING:
                        milliseconds(client, route, query)
                    times += [milliseconds(client, route, query) for query in queries]
                    memory = max(memory, peak_megabytes(pid))
            p95 = quantiles(times, n=20)[-1]
            print(f"{index}: {route} median {median(times):.0f} ms, p95 {p95:.0f} ms, {memory} MB")


if __name__ == "__main__":
    main()
