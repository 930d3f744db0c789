"""TLS to the database. MySQL, MariaDB and PyMySQL each have their own words for five modes."""

import enum
import os
import ssl
from collections.abc import Mapping

from webbase.errors import UsageError

Settings = Mapping[str, str]


class Mode(enum.IntEnum):
    """How far a connection is protected, from the weakest to the strictest."""

    DISABLED = enum.auto()
    PREFERRED = enum.auto()
    REQUIRED = enum.auto()
    VERIFY_CA = enum.auto()
    VERIFY_IDENTITY = enum.auto()


_FILES = ("ssl_ca", "ssl_cert", "ssl_key", "ssl_crl")
_DEMANDS = {
    "ssl": Mode.REQUIRED,
    "ssl_verify_cert": Mode.VERIFY_CA,
    "ssl_verify_identity": Mode.VERIFY_IDENTITY,
    "ssl_verify_server_cert": Mode.VERIFY_IDENTITY,
    "ssl_check_hostname": Mode.VERIFY_IDENTITY,
}
_OTHERS = (
    "ssl_mode",
    "ssl_disabled",
    "ssl_capath",
    "ssl_cipher",
    "ssl_key_password",
    "tls_version",
)
_VERSIONS = {
    "tlsv1": ssl.TLSVersion.TLSv1,
    "tlsv1.0": ssl.TLSVersion.TLSv1,
    "tlsv1.1": ssl.TLSVersion.TLSv1_1,
    "tlsv1.2": ssl.TLSVersion.TLSv1_2,
    "tlsv1.3": ssl.TLSVersion.TLSv1_3,
}


def settings_among(options: Mapping[str, object]) -> dict[str, str]:
    """Those of the options that say how a connection is to be protected."""
    return {
        name: str(value)
        for name, value in options.items()
        if name.startswith(("ssl", "tls_version"))
        and not name.startswith(("ssl_fips", "ssl_session"))
        and value
    }


def check(settings: Settings) -> None:
    """Refuse what we cannot honour, since to pass over it might mean less protection."""
    for name, value in settings.items():
        if name not in (*_FILES, *_DEMANDS, *_OTHERS):
            raise UsageError(f"the MySQL setting {name} is not supported")
        if name in _FILES and not os.path.isfile(value):
            raise UsageError(f"the MySQL setting {name} names {value}, which is no file")
        if name == "ssl_capath" and not os.path.isdir(value):
            raise UsageError(f"the MySQL setting {name} names {value}, which is no folder")
    mode(settings)


def mode(settings: Settings) -> Mode:
    """Where settings disagree, the strictest counts."""
    demands = [demand for name, demand in _DEMANDS.items() if _switch(settings, name)]
    return max([_stated_mode(settings) or _implied_mode(settings), *demands])


def _stated_mode(settings: Settings) -> Mode | None:
    if "ssl_mode" not in settings:
        return None
    stated = Mode.__members__.get(settings["ssl_mode"].upper())
    if stated is None:
        raise UsageError(f"the MySQL setting ssl_mode takes one of {', '.join(Mode.__members__)}")
    if stated is Mode.VERIFY_CA and not _names_authority(settings):
        raise UsageError("the MySQL setting ssl_mode=VERIFY_CA needs ssl_ca or ssl_capath")
    return stated


def _implied_mode(settings: Settings) -> Mode:
    if _switch(settings, "ssl_disabled") or _switch(settings, "ssl") is False:
        return Mode.DISABLED
    if _names_authority(settings):
        return Mode.REQUIRED if _switch(settings, "ssl_verify_cert") is False else Mode.VERIFY_CA
    return Mode.REQUIRED if settings.keys() & {"ssl_cert", "ssl_cipher"} else Mode.PREFERRED


def _names_authority(settings: Settings) -> bool:
    return "ssl_ca" in settings or "ssl_capath" in settings


def _switch(settings: Settings, name: str) -> bool | None:
    if name not in settings:
        return None
    if settings[name].lower() in ("1", "on", "true", "yes"):
        return True
    if settings[name].lower() in ("0", "off", "false", "no"):
        return False
    raise UsageError(f"the MySQL setting {name} takes true or false")


def context(settings: Settings) -> ssl.SSLContext:
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    made.check_hostname = mode(settings) is Mode.VERIFY_IDENTITY
    try:
        if mode(settings) >= Mode.VERIFY_CA:
            _trust(made, settings)
        else:
            made.verify_mode = ssl.CERT_NONE
        if "ssl_cert" in settings:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            password = settings.get("ssl_key_password", "")
            made.load_cert_chain(settings["ssl_cert"], settings.get("ssl_key"), password)
        if "ssl_cipher" in settings:
            made.set_ciphers(settings["ssl_cipher"])
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot use the MySQL settings {', '.join(settings)}: {error}") from None
    if "tls_version" in settings:
        _limit_versions(made, settings["tls_version"])
    return made


def _trust(made: ssl.SSLContext, settings: Settings) -> None:
    if _names_authority(settings):
        made.load_verify_locations(settings.get("ssl_ca"), settings.get("ssl_capath"))
    else:
        made.load_default_certs()
    if "ssl_crl" in settings:
        made.load_verify_locations(settings["ssl_crl"])
        made.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF


def _limit_versions(made: ssl.SSLContext, names: str) -> None:
    try:
        versions = [_VERSIONS[name.strip().lower()] for name in names.split(",")]
    except KeyError:
        raise UsageError("the MySQL setting tls_version takes TLSv1.2, TLSv1.3 or both") from None
    made.minimum_version = max(made.minimum_version, min(versions))
    made.maximum_version = max(versions)
