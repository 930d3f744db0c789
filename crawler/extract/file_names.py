"""A document's title and its file's name."""

import re
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote, urlsplit

from crawler.extract.normalize_text import fold_title

MAX_NAME = 255
MAX_LINE = 200
"""A longer line is prose rather than a title."""

_EXTENSION = re.compile(
    r"\.(?:pdf|do[ct][xm]?|xl[st][xmb]?|pp[ts][xm]?|od[tsp]|rtf|epub|[ct]sv|md|markdown|txt"
    r"|indd|qx[dp]|pub|cdr|wpd|dvi|tex|e?ps|tiff?|jpe?g|tmp)$",
    re.IGNORECASE,
)
_MADE_UP = re.compile(
    r"""
    Microsoft\ (?:Office\ )?(?:Word|Excel|PowerPoint)(?:\ -\ .*)?
    | [a-z]:\\.* | \\\\.*
    | (?: untitled(?:\ (?:document|spreadsheet|presentation))? | no\ (?:slide\ )?title | title
        | unknown | unspecified | none | null | print | layout | scan(?:ned\ (?:document|image))?
        | (?:word\ )?do[ck]umento? | book | sheet | slide | page
        | (?:powerpoint[ -])?pr[eéä]sentation(?:\ powerpoint)? | presentación\ de\ powerpoint
        | sans\ titre | ohne\ titel | unbenannt | sin\ título | senza\ titolo | naamloos
        | classeur | feuil(?:le)? | diapositiv[ae] | mappe | tabelle | folie | hoja | foglio | blad
      ) [ -]? \d{0,3} (?:\ of\ \d+)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LETTER = re.compile(r"[^\W\d_]")


def is_telling(title: str) -> bool:
    """Whether a person chose it, rather than the program that wrote the file."""
    core = title.strip("()[]<> ")
    return bool(_LETTER.search(core)) and not (_MADE_UP.fullmatch(core) or _EXTENSION.search(core))


def disposition_name(header: str | None) -> str | None:
    """The file name in a `Content-Disposition` header, without any folder."""
    message = Message()
    message["Content-Disposition"] = fold_title(header or "")
    parameters = message.get_params([], header="Content-Disposition")
    names = [value for key, value in parameters if key == "filename"]
    if not names:
        return None
    # `filename*` is parsed into a tuple, and comes after the plain spelling that it outranks.
    name = unquote(collapse_rfc2231_value(names[-1]))
    return fold_title(re.split(r"[/\\]", name)[-1])[:MAX_NAME] or None


def name_in(url: str) -> str:
    return unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2])[:MAX_NAME]


def has_extension(name: str) -> bool:
    """Whether it names a document, and not a download script."""
    return _EXTENSION.search(name) is not None


def name_as_words(name: str) -> str:
    return fold_title(re.sub(r"[_+]|(?<!\d)-|-(?!\d)", " ", _EXTENSION.sub("", name)))
