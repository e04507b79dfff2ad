"""Secrets, of which only hashes are stored."""

import hashlib
import secrets

from pwdlib import PasswordHash

passwords = PasswordHash.recommended()


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """For random secrets, which unlike passwords need no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
