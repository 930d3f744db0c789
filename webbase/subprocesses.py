"""Starting helper processes that inherit no lock and end when their parent does."""

import os
import subprocess
import sys
from typing import Any


def start(module: str, **streams: Any) -> "subprocess.Popen[bytes]":
    """Run `serve()` of a module. It must return at the end of its standard input.

    `multiprocessing` will not do: its children outlive SIGKILL, need a `__main__` guard in the
    user's script, and are not allowed in a Dask worker.
    """
    # What the imports make is never garbage, and most of the rest goes by its reference count.
    code = (
        f"import gc; gc.disable(); from {module} import serve;"
        " gc.freeze(); gc.set_threshold(20_000); gc.enable(); serve()"
    )
    return subprocess.Popen(
        [sys.executable, "-P", "-W", "ignore", "-c", code],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
        process_group=0,
        **streams,
    )
