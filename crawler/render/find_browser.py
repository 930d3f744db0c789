"""Finding what rendering needs, without loading any of it."""

import os
import shutil
from importlib.util import find_spec

from crawler.render.messages import NoBrowser
from webbase.errors import install_advice

_NAMES = (
    # The shell builds a page in a fraction of the full browser's time.
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)


def find_browser(named: str | None) -> str:
    """The path of Chromium. Raises `NoBrowser`, which says what to install."""
    if not (find_spec("playwright") and find_spec("psutil")):
        raise NoBrowser(f"-render needs the extra; {install_advice('render')}")
    if named:
        if path := shutil.which(os.path.expanduser(named)):
            return path
        raise NoBrowser(f"-browser: {named} is no program; install Chromium, and name its path")
    for name in _NAMES:
        if path := shutil.which(name):
            return path
    raise NoBrowser(
        "-render needs Chromium: install it (on Debian: apt install chromium-headless-shell),"
        " or name it with -browser PATH"
    )
