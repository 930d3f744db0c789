"""Which segments a commit rewrites.

Segments merge only with others of their size, so a page is rewritten a few times in its life
and a small update does not touch a large segment. A ceiling bounds the work of any one commit.
"""

import math
from collections import defaultdict
from typing import Any

_FAN_IN = 8
_SMALLEST = 20_000
_LARGEST = 30_000_000
_PAGE_COST = 50


def _size(segment: Any) -> float:
    """Roughly the work of rewriting what is left of the segment, in words."""
    words = sum(segment._fieldlengths.values())
    return float(segment.doc_count() * (_PAGE_COST + words / segment.doc_count_all()))


def to_merge(segments: list[Any]) -> list[Any]:
    tiers = defaultdict(list)
    for segment in sorted(segments, key=_size):
        if _size(segment) <= _LARGEST / _FAN_IN:
            tiers[int(math.log(max(_size(segment) / _SMALLEST, 1), _FAN_IN))].append(segment)
    for _, peers in sorted(tiers.items()):
        if len(peers) >= _FAN_IN:
            return peers[:_FAN_IN]
    wasteful = [segment for segment in segments if segment.deleted_count() > segment.doc_count()]
    return sorted(wasteful, key=_size)[:1]
