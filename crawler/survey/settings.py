"""The settings of a survey, and their checks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from crawler.policy.options import values
from crawler.settings import options
from crawler.survey.results import Request, Response
from webbase import UsageError

_BINARY = (
    ".7z .avi .avif .bmp .bz2 .deb .dmg .doc .docx .eot .exe .flac .gif .gz .ico .iso .jar .jpeg"
    " .jpg .m4a .mkv .mov .mp3 .mp4 .mpeg .mpg .msi .ogg .otf .pdf .png .ppt .pptx .rar .rpm .svg"
    " .swf .tar .tgz .tif .tiff .ttf .wav .webm .webp .wmv .woff .woff2 .xls .xlsx .xz .zip .zst"
)


@dataclass(frozen=True)
class SurveySettings:
    """The keyword arguments of `Survey`, checked. docs/survey.md says what each does."""

    save_cookies: bool = False
    save_offsites: bool = False
    save_referrers: bool = False
    save_non_http: bool = False
    save_skipped: bool = False
    follow_moves: bool = True
    use_params: bool = False
    params_double_record: bool = False
    reuse_cookies: bool = True
    skip_ext: tuple[str, ...] = tuple(_BINARY.split())
    callback: Callable[[str], object] | None = None
    source_callback: Callable[[Request, Response], object] | None = None
    netloc_bug: bool = True
    url_limit: int = 1000
    do_head: bool = False
    normalize_uri: bool = True
    delay: float = 0
    timeout: float = 30


def defaults() -> dict[str, Any]:
    return {each.name: each.default for each in fields(SurveySettings)} | {
        "skip_ext": _BINARY.split()
    }


def read(config: Mapping[str, Any]) -> SurveySettings:
    known, checked = defaults(), {}
    for name, value in config.items():
        if name not in known:
            near = get_close_matches(str(name), known, 1)
            hint = f": did you mean {near[0]}?" if near else ""
            raise UsageError(f"unknown setting {values.quote(str(name))}{hint}")
        with values.blaming(name):
            checked[name] = _READERS.get(name, _switch)(value)
    return SurveySettings(**checked)


def _switch(value: object) -> bool:
    if value not in (True, False):
        raise values.expected("True or False", str(value))
    return bool(value)


def _function(value: object) -> object:
    if value and not callable(value):
        raise values.expected("a function", str(value))
    return value if callable(value) else None


def _extensions(value: object) -> tuple[str, ...]:
    listed = value.replace(",", " ").split() if isinstance(value, str) else value or ()
    names = list(listed) if isinstance(listed, Iterable) else [listed]
    if not all(isinstance(name, str) for name in names):
        raise values.expected("extensions such as '.gif .zip', or a list of them", str(value))
    return tuple("." + str(name).lower().lstrip(".") for name in names)


_READERS: dict[str, Callable[[object], Any]] = {
    "skip_ext": _extensions,
    "callback": _function,
    "source_callback": _function,
    "url_limit": lambda value: values.integer(str(value), 1),
    "delay": lambda value: values.number(str(value)),
    "timeout": lambda value: options.OPTIONS["timeout"].parse(str(value)),
}
