"""Commands under another clock, by Debian's libfaketime, or with shorter time limits."""

import glob


def at(offset):
    """The environment of a command whose clock is off by this much, such as "+30d"."""
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    clock = {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    return {"LD_PRELOAD": library, "FAKETIME": offset, **clock}


def run_at(crawler, offset, *words, **how):
    """A fork would keep its parent's clock, so this starts the installed script."""
    return crawler.shell.run(*crawler.command, *words, env=at(offset), **how)


def shorten(shell, limits):
    """Set constants, by their dotted names, in each Python that the shell starts from now on."""
    lines = [f"import {name.rpartition('.')[0]}; {name} = {limits[name]}" for name in limits]
    (shell.home / "limits").mkdir()
    (shell.home / "limits/sitecustomize.py").write_text("\n".join(lines))
    shell.env["PYTHONPATH"] = str(shell.home / "limits")
