"""A set of ids at one bit each, for work that must remember every page of a large base."""

from collections.abc import Iterator

_PAGE = 1 << 13


class IdSet:
    """A set of positive integers, as pages of bits that are made when first needed."""

    def __init__(self) -> None:
        self._pages: dict[int, bytearray] = {}

    def add(self, key: int) -> bool:
        """Add the id, and say whether it was new."""
        number, offset = divmod(key, _PAGE)
        page = self._pages.get(number)
        if page is None:
            page = self._pages[number] = bytearray(_PAGE // 8)
        bit = 1 << (offset & 7)
        if page[offset >> 3] & bit:
            return False
        page[offset >> 3] |= bit
        return True

    def copy(self) -> "IdSet":
        twin = IdSet()
        twin._pages = {number: page.copy() for number, page in self._pages.items()}
        return twin

    def __contains__(self, key: int) -> bool:
        number, offset = divmod(key, _PAGE)
        page = self._pages.get(number)
        return page is not None and bool(page[offset >> 3] & 1 << (offset & 7))

    def __iter__(self) -> Iterator[int]:
        for number, page in sorted(self._pages.items()):
            for position, byte in enumerate(page):
                if byte:
                    first = number * _PAGE + position * 8
                    yield from (first + bit for bit in range(8) if byte >> bit & 1)
