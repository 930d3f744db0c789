"""Real site software on loopback, built by the scripts in `sites/`. Each says what it holds."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.mariadb import program

SCRIPTS = Path(__file__).parent / "sites"
_LONGEST_BUILD = 300
_NEEDS = {
    "wordpress": ("php", "mariadbd", "/usr/share/wordpress/wp-content/themes/twentytwentyone"),
    "mediawiki": ("php", "/usr/share/mediawiki"),
    "mkdocs": (),
    "listing": ("apache2",),
    "docsify": ("npm",),
}


class RealSite:
    def __init__(self, name, **variables):
        self._name, self._variables = name, variables

    def __enter__(self):
        advice = f"see the head of {SCRIPTS / self._name}.sh"
        for need in _NEEDS[self._name]:
            if not os.path.isdir(need):
                program(need, advice)
        self.folder = Path(tempfile.mkdtemp(prefix=f"{self._name}-"))
        self.folder.chmod(0o755)  # Apache reads as nobody.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        self._process = subprocess.Popen(
            ["bash", SCRIPTS / f"{self._name}.sh", self.folder, str(self.port)],
            env=os.environ | {"PATH": path} | self._variables,
            start_new_session=True,
        )
        try:
            assert self._comes_up(), f"{self._name} did not start: {advice}"
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait(60)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _comes_up(self):
        deadline = time.monotonic() + _LONGEST_BUILD
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True
            time.sleep(0.1)
        return False

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.port}{path}"

    def edit(self):
        """Make the changes that the head of the site's script names."""
        time.sleep(1.1)  # Last-Modified counts in seconds.
        subprocess.run(["bash", self.folder / "edit.sh"], check=True, capture_output=True)

    def log(self):
        return (self.folder / "access.log").read_text()


@pytest.fixture
def real():
    """Starts sites by the name of their script. Keywords are environment variables for it."""
    with contextlib.ExitStack() as stack:
        yield lambda name, **variables: stack.enter_context(RealSite(name, **variables))
