"""Encrypts the config file for one worker, since Dask's scheduler holds every task's arguments."""

import pickle

from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from crawler.settings.config import Config

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
_KEY = X25519PrivateKey.generate()
"""It never leaves this process."""


def public_key() -> bytes:
    return _KEY.public_key().public_bytes_raw()


def seal(config: Config, worker_key: bytes) -> bytes:
    return _SUITE.encrypt(pickle.dumps(config), X25519PublicKey.from_public_bytes(worker_key))


def unseal(sealed: bytes) -> Config:
    config: Config = pickle.loads(_SUITE.decrypt(sealed, _KEY))
    return config
