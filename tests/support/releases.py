"""The earlier releases, and their source."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Release(NamedTuple):
    version: str
    commit: str
    schema: str


FIRST = Release("1.0.0", "55777effe71d48ad3ac90579f7529c4f3cd2b4e3", "0001")
RELEASES = [FIRST, Release("1.1.0", "67f1b51ac7237e359bab7afc89faf2c906f108e2", "0002")]
_PYCLD2 = """
def detect(text, isPlainText):
    return True, len(text), [("ENGLISH", "en", 99, 1000.0)]
"""
"""Stands in for the language detector of 1.1.0, which on some platforms needs a compiler."""


def unpack(release, folder):
    """Put the release's source into the folder. Needs git, and the project's history."""
    git = ["git", "-C", Path(__file__).parents[2], "archive", release.commit]
    archive = subprocess.run(git, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    Path(folder, "pycld2.py").write_text(_PYCLD2)
