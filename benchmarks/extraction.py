"""Precision, recall and F1 of the text that a crawl keeps, against a benchmark's ground truth.

    python -m benchmarks.extraction FOLDER

The folder has `html/ID.html.gz`, `truth.jsonl` (`id`, `url`, `type`, `text`) and a file `metric`.
That says `words` (WCXB: bags of lower-case words, F1 averaged over pages) or `shingles`
(Scrapinghub: runs of four words, F1 of the mean precision and recall). Only loopback is crawled:
the pages' links lead out of scope.
"""

import argparse
import gzip
import json
import os
import re
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import harmonic_mean, mean
from typing import NamedTuple

import trafilatura

from crawler import Crawler
from crawler.extract.read_by_type import extract
from tests.support.servers import Reply, Site, page


class Sample(NamedTuple):
    url: str
    type: str
    body: bytes
    truth: str


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def load(folder):
    samples = []
    with (folder / "truth.jsonl").open(encoding="utf-8") as lines:
        for each in map(json.loads, lines):
            body = gzip.decompress((folder / "html" / f"{each['id']}.html.gz").read_bytes())
            samples.append(Sample(each["url"], each["type"], body, each["text"]))
    return samples


def bag(text, metric):
    if metric == "words":
        return Counter(re.findall(r"\w+", text.lower()))
    words = re.findall(r"\w+", text)
    starts = range(max(len(words) - 3, 1) if words else 0)
    return Counter(tuple(words[start : start + 4]) for start in starts)


def score(pairs, metric):
    """Of pairs of an extracted and a true text."""
    precisions, recalls = [], []
    for text, truth in pairs:
        found, true = bag(text, metric), bag(truth, metric)
        common, if_empty = (found & true).total(), 0 if found or true else 1
        if found or metric == "words":
            precisions.append(common / found.total() if found else if_empty)
        if true or metric == "words":
            recalls.append(common / true.total() if true else if_empty)
    precision, recall = mean(precisions or [0]), mean(recalls or [0])
    if metric == "words":
        each_f1 = map(harmonic_mean, zip(precisions, recalls, strict=True))
        return Score(precision, recall, mean(each_f1))
    return Score(precision, recall, harmonic_mean([precision, recall]))


def crawled(samples, content):
    """The text that the index has of each sample. One that is not indexed has none."""
    pages = {f"/{number}.html": Reply(each.body) for number, each in enumerate(samples)}
    site = Site({"/": page("", *pages), **pages}, "127.0.0.1")
    try:
        with tempfile.TemporaryDirectory() as data, Crawler(dir=data, config=os.devnull) as base:
            base.add(site.url(), depth=-1, level=2, robot_delay=0, nositemaps=True, content=content)
            # A page that says noindex still has a text to score.
            base.update(norobot_exclusion=True)
            texts = {each.url: each.text for each in base.documents()}
    finally:
        site.stop()
    return [texts.get(site.url(path), "") for path in pages]


def ours(sample, content):
    return extract(sample.url, sample.body, "text/html", "utf-8", content=content).text


def theirs(sample):
    return trafilatura.extract(sample.body, url=sample.url) or ""


def timed(read, samples):
    """The texts, and the milliseconds of CPU for each."""
    began = time.process_time()
    texts = [read(each) for each in samples]
    return texts, 1000 * (time.process_time() - began) / len(samples)


def report(name, texts, milliseconds, samples, metric):
    pairs = [(text, each.truth) for text, each in zip(texts, samples, strict=True)]
    halved = sum(1 for pair in pairs if score([pair], metric).recall < 0.5)
    print(f"\n{name}: {milliseconds:.1f} ms of CPU a page; {halved} lose over half their text")
    print("type           pages  precision  recall     F1")
    groups = {kind: [] for kind in sorted({each.type for each in samples})}
    for pair, each in zip(pairs, samples, strict=True):
        groups[each.type].append(pair)
    for kind, group in (groups | {"all": pairs}).items():
        found = score(group, metric)
        print(
            f"{kind:14} {len(group):5} {found.precision:10.3f} {found.recall:7.3f} {found.f1:6.3f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    samples, metric = load(folder), (folder / "metric").read_text().strip()
    for content in ("main", "all"):
        _, milliseconds = timed(partial(ours, content=content), samples)
        report(f"-content {content}", crawled(samples, content), milliseconds, samples, metric)
    texts, milliseconds = timed(theirs, samples)
    report(f"trafilatura {trafilatura.__version__}", texts, milliseconds, samples, metric)


if __name__ == "__main__":
    main()
