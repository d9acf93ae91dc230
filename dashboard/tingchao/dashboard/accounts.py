"""Who may use the dashboard. The store holds only hashes of passwords, tokens and sessions."""

import hashlib
import secrets
import threading
from collections import deque
from datetime import datetime, timedelta
from typing import Final, Literal

from pydantic import BaseModel, Field

from tingchao.core.clock import Clock, Moment, now
from tingchao.core.errors import TingchaoError
from tingchao.core.state import Shelf, State
from tingchao.dashboard.passwords import hash_password, is_outdated, verify_password
from tingchao.dashboard.settings import SHORTEST_PASSWORD

# A viewer reads. An analyst also changes things. A crawler only sends posts.
AccountRole = Literal["viewer", "analyst", "crawler"]

SESSION_LENGTH: Final = timedelta(days=14)

_SESSIONS_KEPT: Final = 20
_THROTTLE_WINDOW: Final = timedelta(minutes=5)
_TRIES_AT_A_NAME: Final = 5  # from one address
_TRIES_FROM_AN_ADDRESS: Final = 20
_TRIES_IN_ALL: Final = 200


class Account(BaseModel):
    name: str = Field(pattern=r"^\w[\w.@-]{0,63}$")
    role: AccountRole
    password: str | None = None
    token: str | None = None
    sessions: dict[str, Moment] = {}  # when each ends


class Accounts:
    def __init__(self, state: State, clock: Clock = now) -> None:
        self._shelf = Shelf(state, "users", Account)
        self._clock = clock

    def all(self) -> list[Account]:
        return list(self._shelf.all().values())

    def set_password(self, name: str, password: str, role: AccountRole | None = None) -> Account:
        """Add a user, or change a password, which signs that user out everywhere."""
        if len(password) < SHORTEST_PASSWORD:
            raise TingchaoError(f"The password is too short. Use {SHORTEST_PASSWORD} characters or more.")
        return self._amend(name, role, "analyst", password=hash_password(password), sessions={})

    def issue_token(self, name: str, role: AccountRole | None = None) -> str:
        """A new API token, which replaces the account's last one and cannot be shown again."""
        token = f"tc_{secrets.token_urlsafe(32)}"
        self._amend(name, role, "viewer", token=_digest(token))
        return token

    def remove(self, name: str) -> None:
        if not self._shelf.remove(name):
            raise TingchaoError(f"There is no user named {name!r}. `tingchao users list` shows them.")

    def has_password(self, name: str, password: str) -> bool:
        """Takes as long for an unknown name as for a known one. A match renews an outdated hash."""
        account = self._shelf.get(name)
        stored = account.password if account else None
        is_right = verify_password(password, stored)
        if is_right and stored and is_outdated(stored):
            self._replace_hash(name, stored, hash_password(password))
        return is_right

    def open_session(self, name: str) -> str:
        secret = secrets.token_urlsafe(32)
        session = (_digest(secret), self._clock() + SESSION_LENGTH)

        def opened(account: Account | None) -> Account:
            account = _still_there(account, name)
            sessions = [*account.sessions.items(), session][-_SESSIONS_KEPT:]
            return account.model_copy(update={"sessions": dict(sessions)})

        self._shelf.update(name, opened)
        return secret

    def close_session(self, secret: str) -> None:
        if account := session_holder(self.all(), secret, self._clock()):
            rest = {digest: end for digest, end in account.sessions.items() if digest != _digest(secret)}
            self._amend(account.name, None, account.role, sessions=rest)

    def _replace_hash(self, name: str, old: str, new: str) -> None:
        def replaced(account: Account | None) -> Account:
            account = _still_there(account, name)
            # The password may have been changed since it was checked.
            return account.model_copy(update={"password": new}) if account.password == old else account

        self._shelf.update(name, replaced)

    def _amend(
        self, name: str, role: AccountRole | None, role_if_new: AccountRole, **changes: object
    ) -> Account:
        def amended(account: Account | None) -> Account:
            account = account or Account(name=name, role=role_if_new)
            return account.model_copy(update=changes | {"role": role or account.role})

        return self._shelf.update(name, amended)


def token_holder(accounts: list[Account], token: str) -> Account | None:
    return next((account for account in accounts if account.token == _digest(token)), None)


def session_holder(accounts: list[Account], secret: str, at: datetime) -> Account | None:
    return next((account for account in accounts if account.sessions.get(_digest(secret), at) > at), None)


class Throttle:
    """Limits guesses at passwords. A try counts from its start, so parallel ones gain nothing."""

    def __init__(self, clock: Clock = now) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._tries: deque[tuple[datetime, str, str]] = deque()

    def admit(self, address: str, name: str) -> bool:
        with self._lock:
            while self._tries and self._tries[0][0] <= self._clock() - _THROTTLE_WINDOW:
                self._tries.popleft()
            names = [tried for _, source, tried in self._tries if source == address]
            if (
                names.count(name) >= _TRIES_AT_A_NAME
                or len(names) >= _TRIES_FROM_AN_ADDRESS
                or len(self._tries) >= _TRIES_IN_ALL
            ):
                return False
            self._tries.append((self._clock(), address, name))
            return True

    def forgive(self, address: str, name: str) -> None:
        with self._lock:
            self._tries = deque(tried for tried in self._tries if tried[1:] != (address, name))


def _still_there(account: Account | None, name: str) -> Account:
    if account is None:
        raise TingchaoError(f"The user {name!r} has just been removed.")
    return account


def _digest(secret: str) -> str:
    # Tokens and sessions are random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
