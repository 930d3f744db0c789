"""How advice names an option: as it is typed, or as a line of the sites file."""

import shlex

import tomli_w


def advised(sites_file: str | None, name: str, value: object) -> str:
    """For a home page that a sites file lists it is TOML, since -apply would undo a -set."""
    if sites_file is None:
        several = value if isinstance(value, list) else [value]
        return " ".join(f"-{name} {shlex.quote(str(each))}" for each in several)
    return f"`{toml_line(name, value)}` in {sites_file}"


def toml_line(name: str, value: object) -> str:
    # The library spreads a list over several lines.
    return " ".join(map(str.strip, tomli_w.dumps({name: value}).splitlines()))
