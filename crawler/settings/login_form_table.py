"""Reads a `login_form` table. A message may name a key, but never shows a value."""

import os
import re
from collections.abc import Mapping

from crawler.fetch.messages import LoginForm
from webbase import UsageError, urls

_KEYS = ("url", "user", "password", "password_env", "fields")


def parse_login_form(host: str, table: object) -> LoginForm:
    name = f'[hosts."{host}".login_form]'
    if not isinstance(table, Mapping):
        raise UsageError(f"{name} must be a table with url, user, and password or password_env")
    for key, value in table.items():
        if key not in _KEYS:
            raise UsageError(f"{name}: unknown key {key!r}; the keys are {', '.join(_KEYS)}")
        if key != "fields" and not (isinstance(value, str) and value):
            raise UsageError(f"{name}: {key} must be text in quotes, and not empty")
    for key in ("url", "user"):
        if key not in table:
            raise UsageError(f"{name} needs {key}")
    url = urls.normalize(table["url"].strip())
    if url is None or not url.startswith(("http://", "https://")):
        raise UsageError(f"{name}: url must be a whole address, such as https://{host}/login")
    if ("password" in table) == ("password_env" in table):
        raise UsageError(f"{name} needs either password or password_env")
    variable = table.get("password_env")
    if variable and not re.fullmatch(r"[A-Za-z_]\w*", variable):
        raise UsageError(f"{name}: password_env must be the name of a variable, without $")
    fields = table.get("fields", {})
    if not isinstance(fields, Mapping) or not all(type(v) in (str, int) for v in fields.values()):
        raise UsageError(f"{name}: fields must be a table of names, and values in quotes")
    return LoginForm(
        url=url,
        user=table["user"],
        # An unset variable is only a run's trouble: a search needs no password.
        password=os.environ.get(variable, "").rstrip("\r\n") if variable else table["password"],
        password_env=variable,
        fields={key: str(value) for key, value in fields.items()},
    )
