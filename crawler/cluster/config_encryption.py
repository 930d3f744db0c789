"""Encrypts a task's argument for one worker, since it holds passwords and the scheduler sees it."""

import pickle
from typing import Any

from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
_KEY = X25519PrivateKey.generate()
"""The private key, which never leaves this process."""


def public_key() -> bytes:
    return _KEY.public_key().public_bytes_raw()


def seal(value: object, worker_key: bytes) -> bytes:
    return _SUITE.encrypt(pickle.dumps(value), X25519PublicKey.from_public_bytes(worker_key))


def unseal(sealed: bytes) -> Any:
    return pickle.loads(_SUITE.decrypt(sealed, _KEY))
