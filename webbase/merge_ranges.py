"""Spans of a text or a list, each a start and an end."""

from collections.abc import Iterable


def merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The spans in order, with those that touch made one."""
    found: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            earlier_start, earlier_end = found.pop()
            start, end = earlier_start, max(end, earlier_end)
        found.append((start, end))
    return found
