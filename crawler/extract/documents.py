"""Reading a PDF or an office document in a process of its own, within limits."""

import json
import os
import signal
import subprocess
import sys

from crawler.extract.extraction import Extraction

MAX_SECONDS = 60.0
MAX_MEMORY = 1 << 30

# PDFium aborts when it is refused memory, and the kernel kills when there is none.
_OUT_OF_MEMORY = (signal.SIGABRT, signal.SIGTRAP, signal.SIGILL, signal.SIGKILL)
_FROM_OUTSIDE = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)


def read_document(
    body: bytes, content_type: str, *, seconds: float = MAX_SECONDS, memory: int = MAX_MEMORY
) -> Extraction:
    try:
        child = _run(body, content_type, seconds, memory)
        if -child.returncode in _FROM_OUTSIDE:
            child = _run(body, content_type, seconds, memory)
    except subprocess.TimeoutExpired:
        return Extraction(problem="too_slow")
    if child.returncode == 0:
        return Extraction(**json.loads(child.stdout))
    if child.returncode > 0:
        return Extraction(problem="unreadable")
    return Extraction(problem="too_big" if -child.returncode in _OUT_OF_MEMORY else "damaged")


def _run(
    body: bytes, content_type: str, seconds: float, memory: int
) -> "subprocess.CompletedProcess[bytes]":
    # The child watches one end of this pipe. The other closes when we die, however we die.
    watched, held = os.pipe()
    command = [sys.executable, "-P", "-m", "crawler.extract.document_process"]
    try:
        return subprocess.run(
            [*command, content_type, str(memory), str(watched)],
            input=body,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            pass_fds=[watched],
            # Otherwise a Ctrl-C at the terminal would be recorded as the document's fault.
            start_new_session=True,
        )
    finally:
        os.close(watched)
        os.close(held)
