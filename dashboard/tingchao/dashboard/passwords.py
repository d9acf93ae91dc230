"""Password hashes: Argon2id, and the scrypt ones that release 0.1.0 stored."""

import hashlib
import hmac
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

# OWASP's settings. The library's own take 64 MB for each of the sign-ins that run side by side.
_ARGON2 = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_SCRYPT_PREFIX = "scrypt$"


def hash_password(password: str) -> str:
    return _ARGON2.hash(password)


def is_outdated(stored: str) -> bool:
    return stored.startswith(_SCRYPT_PREFIX) or _ARGON2.check_needs_rehash(stored)


def verify_password(password: str, stored: str | None) -> bool:
    """Always computes both kinds of hash, so that its time does not tell which names have a password."""
    is_scrypt = stored is not None and stored.startswith(_SCRYPT_PREFIX)
    by_scrypt = _matches_scrypt(password, stored if stored and is_scrypt else "scrypt$decoy$")
    by_argon2 = _matches_argon2(password, stored if stored and not is_scrypt else _argon2_decoy())
    return by_scrypt or by_argon2


def _matches_scrypt(password: str, stored: str) -> bool:
    _, salt, key = stored.split("$")
    derived = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=5, dklen=32)
    return hmac.compare_digest(key, derived.hex())


def _matches_argon2(password: str, stored: str) -> bool:
    try:
        return _ARGON2.verify(stored, password)
    except VerificationError:
        return False


@cache
def _argon2_decoy() -> str:
    return hash_password(secrets.token_hex(32))
