"""The words for deleting, and the links of a page that are labelled with one."""

import re
from typing import TYPE_CHECKING

from crawler.extract.links import Links

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

WORDS = (
    "(delete|del|remove|destroy|erase|trash|purge|discard|l(ö|oe)schen|entfernen|supprimer|effacer"
    "|eliminar|borrar|excluir|apagar|remover|elimina|verwijder(en)?|usu[nń]|smazat|radera|slett?"
    "|poista|dileu|удалить|видалити|削除|删除|刪除|삭제)"
)
_IS_LABEL = re.compile(rf"\W*{WORDS}\W*", re.IGNORECASE).fullmatch
_HAS_WORD = re.compile(r"[^\W_]").search
_NAMING = ("aria-label", "title", "alt")


def deleting_links(root: "Element", links: Links) -> tuple[str, ...]:
    """The URLs that a page links to as "Delete", and under no other label."""
    targets = ((anchor.get("href", "#"), anchor) for anchor in root.iter("a"))
    labelled = [(href, _label(anchor)) for href, anchor in targets if not href.startswith("#")]
    found = {links.target(href) for href, label in labelled if _IS_LABEL(label)}
    if found:
        # Where a script sends DELETE, the link's target is the page of the thing itself.
        found -= {links.target(href) for href, label in labelled if label and not _IS_LABEL(label)}
    return tuple(sorted(filter(None, found)))


def _label(anchor: "Element") -> str:
    """A link's text, or else what names its icon."""
    text = "".join(anchor.itertext()) if len(anchor) else anchor.text or ""
    if _HAS_WORD(text):
        return text
    names = (each.get(name, "") for each in anchor.iter("*") for name in _NAMING)
    return next(filter(_HAS_WORD, names), "")
