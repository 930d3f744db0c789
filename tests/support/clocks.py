"""Commands under another clock, by Debian's libfaketime."""

import glob


def at(offset):
    """The environment of a command whose clock is off by this much, such as "+30d"."""
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    clock = {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    return {"LD_PRELOAD": library, "FAKETIME": offset, **clock}


def run_at(crawler, offset, *words, **how):
    """A fork would keep its parent's clock, so this starts the installed script."""
    return crawler.shell.run(*crawler.command, *words, env=at(offset), **how)
