"""The CSS selector of `-ignore_css`."""

from functools import lru_cache

from cssselect import HTMLTranslator, SelectorError
from lxml import etree


@lru_cache(maxsize=64)
def matcher(css: str) -> etree.XPath:
    """The selector as a query of a tree. ValueError, in one line, if it is bad."""
    try:
        query = etree.XPath(HTMLTranslator().css_to_xpath(css))
        # A namespace prefix only fails when it is used.
        query(etree.fromstring("<html><a/></html>"))
    except (SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{css!r} is not a usable CSS selector: {cause}") from None
    return query


def check(css: str) -> None:
    """Raise ValueError, in one line, if the selector is bad."""
    matcher(css)
