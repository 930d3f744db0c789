"""Whether `-forever` grows: its memory, descriptors, threads and children over many runs.

python -m benchmarks.forever [RUNS]

Every run requests a small site, and one page of it changes in every tenth run. The process does
not sleep between runs, so that a thousand take minutes.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.measure import ENVIRONMENT
from tests.support.servers import Site, page

SLEEPLESS = """
from crawler.cli import crawler
from crawler.cli.commands import forever
forever._sleep = lambda: None
crawler.main()
"""


def footprint(process):
    return {
        "megabytes": round(process.memory_info().rss / 2**20, 1),
        "descriptors": process.num_fds(),
        "threads": process.num_threads(),
        "children": len(process.children()),
    }


def watch(service, site, runs):
    done = 0
    for line in service.stdout:
        if "requests" not in json.loads(line):
            continue
        done += 1
        site.log.clear()
        if done % 10 == 0:
            site["/news"] = page(f"edition {done}")
        if done % max(1, runs // 20) == 0:
            print(json.dumps({"runs": done} | footprint(psutil.Process(service.pid))), flush=True)
        if done == runs:
            return
    sys.exit(f"the service ended after {done} runs")


def main(runs=1000):
    site = Site({"/": page("home", "/news"), "/news": page("first edition")}, "127.0.0.1")
    with tempfile.TemporaryDirectory() as folder:
        sites, config = Path(folder, "sites.toml"), Path(folder, "config.toml")
        sites.write_text(f'[[site]]\nurl = "{site.url()}"\ndepth = -1\nrobot_delay = 0\nevery = 0')
        config.touch()
        where = ["-dir", f"{folder}/data", "-config", config, "-apply", sites]
        command = [sys.executable, "-c", SLEEPLESS, "-update", "-forever", "-json", *where]
        with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as service:
            try:
                watch(service, site, runs)
            finally:
                service.terminate()
    site.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
