"""The CPU time and memory that meaning adds to a query, with a million random vectors.

python -m benchmarks.search.vectors [-vectors N]

It times what grows with the vectors: opening them, finding the nearest passages, and finding the
best passage of each page that is ranked. Linux only, since it reads /proc for the memory.
"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from indexer_hooks.meaning import store

DIMENSIONS = 384
PASSAGES_IN_A_PAGE = 16
NEAREST, RANKED = 2000, 130
QUERIES = 30


def fill(folder, count):
    random = np.random.default_rng(0)
    records = np.zeros(count, store.RECORD)
    records["url_id"] = np.arange(count) // PASSAGES_IN_A_PAGE + 1
    records["checksum"] = store.SKIPPED + 1
    records.tofile(folder / "passages")
    vectors = random.integers(-127, 128, (count, DIMENSIONS), np.int8)
    vectors.tofile(folder / f"{DIMENSIONS}.vectors")


def megabytes(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-vectors", type=int, default=1_000_000)
    count = parser.parse_args().vectors
    random, times = np.random.default_rng(1), []
    with tempfile.TemporaryDirectory() as name:
        # Another process writes them, so that this one's peak memory is that of the queries.
        writer = multiprocessing.Process(target=fill, args=(Path(name), count))
        writer.start()
        writer.join()
        before = megabytes("VmRSS")
        for _ in range(QUERIES):
            vector = random.integers(-127, 128, DIMENSIONS, np.int8)
            began = time.process_time()
            opened = store.Store(Path(name))
            nearest = opened.nearest(vector, NEAREST)
            opened.nearest_of(vector, [record.url_id for record, _ in nearest[:RANKED]])
            times.append((time.process_time() - began) * 1000)
        files = sum(path.stat().st_size for path in Path(name).iterdir()) / 2**20
    print(
        f"{count:,} vectors: median {median(times):.0f} ms of CPU, at most {max(times):.0f} ms;"
        f" the peak memory grew by {megabytes('VmHWM') - before:.0f} MB,"
        f" of which {files:.0f} MB are the mapped files"
    )


if __name__ == "__main__":
    main()
