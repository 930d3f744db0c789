"""Recognising the text of a page's picture, by Tesseract."""

import io
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import pypdfium2

from crawler.extract.result import Unreadable
from webbase.errors import install_advice

PAGE_SECONDS = 120
FILE_SECONDS = 30 * 60
_DOTS_PER_INCH = 300
_LONGEST_SIDE = 5000
"""A page larger than A3 is drawn with no more dots than this, so that it fits in memory."""


def check(languages: str) -> None:
    """Raise a `ValueError` that says what to install, unless these languages can be read."""
    if not find_spec("PIL"):
        raise ValueError(f"needs the extra ocr; {install_advice('ocr')}")
    try:
        installed = _tesseract("--list-langs").splitlines()[1:]
    except (OSError, subprocess.SubprocessError) as error:
        raise ValueError("needs a working Tesseract, such as Debian's tesseract-ocr") from error
    for language in languages.split("+"):
        if language not in installed:
            raise ValueError(f"Tesseract has no language {language!r}, only {'+'.join(installed)}")


def recognise(page: pypdfium2.PdfPage, languages: str) -> str:
    """Raises `Unreadable` if this page is too much for Tesseract."""
    scale = min(_DOTS_PER_INCH / 72, _LONGEST_SIDE / max(page.get_size()))
    picture = io.BytesIO()
    with _own_time_limit(2 * PAGE_SECONDS):
        page.render(scale, grayscale=True).to_pil().save(picture, "PPM")
        # Mode 1 also turns a page that was scanned on its side.
        options = ("-l", languages, "--psm", "1", "--dpi", str(round(72 * scale)))
        try:
            return _tesseract("stdin", "stdout", *options, picture=picture.getvalue())
        except subprocess.TimeoutExpired as error:
            raise Unreadable("too_slow") from error
        except subprocess.CalledProcessError as error:
            if error.returncode < 0:
                raise Unreadable("unreadable") from error
            raise OSError(" ".join(error.stderr.decode(errors="replace").split())) from error


def _tesseract(*arguments: str, picture: bytes = b"") -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        input=picture,
        capture_output=True,
        check=True,
        timeout=PAGE_SECONDS,
        # The workers already share out the cores.
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode(errors="replace")


@contextmanager
def _own_time_limit(seconds: int) -> Iterator[None]:
    """If the caller has set an alarm for the whole file, this block does not count toward it."""
    left = signal.alarm(0)
    signal.alarm(seconds if left else 0)
    try:
        yield
    finally:
        signal.alarm(left)
