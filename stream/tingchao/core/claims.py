"""The analyst's evidence, and what it says of the claims that posts make."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Final, Literal, NamedTuple, Protocol, get_args

from pydantic import BaseModel, ConfigDict, StringConstraints

from tingchao.core.clock import Moment, floor_time, in_beijing
from tingchao.core.post import MAX_NAME_LENGTH, Post
from tingchao.core.record import LIVE
from tingchao.core.state import Shelf, State
from tingchao.core.store import Store

MAX_EVIDENCE_LENGTH: Final = 1_000_000

Label = Literal["supported", "refuted", "not_enough_info"]
VERDICTS: Final[tuple[Label, ...]] = get_args(Label)
REVERSED: Final[dict[Label, Label]] = {
    "supported": "refuted",
    "refuted": "supported",
    "not_enough_info": "not_enough_info",
}
# What a post does with the claim that it holds.
Role = Literal["spreads", "debunks", "asks"]

_HOUR = timedelta(hours=1)
_KEYS_AT_ONCE = 1000


class Evidence(BaseModel):
    """A document of the library or, where it is cited, one sentence of that document."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]
    title: Annotated[str, StringConstraints(max_length=1000)] = ""
    text: Annotated[str, StringConstraints(min_length=1, max_length=MAX_EVIDENCE_LENGTH)]


class Finding(BaseModel):
    """What the evidence says of one claim."""

    verdict: Label = "not_enough_info"
    scores: dict[Label, float] = {}
    evidence: tuple[Evidence, ...] = ()  # the most telling first; never empty if supported or refuted


class Verdict(BaseModel):
    """A finding about the claim in one post. Kept apart from the post, so that no redelivery erases it."""

    run: str
    post: str  # the post's key
    created_at: Moment  # the post's
    topics: tuple[str, ...] = ()
    conversation: str | None = None
    claim: str
    role: Role
    verdict: Label  # of the claim, whatever the post does with it
    confidence: float
    evidence: tuple[Evidence, ...]
    subject: str  # the id of the leading source, which all wordings of one rumour share
    subject_title: str
    model: str
    checked_at: Moment

    @property
    def name(self) -> str:
        return verdict_name(self.run, self.created_at, self.post)

    @property
    def spreads_refuted(self) -> bool:
        return self.verdict == "refuted" and self.role == "spreads"


class Statement(NamedTuple):
    """A claim as a post holds it."""

    claim: str
    role: Role
    reported: bool  # worded as what others say, so it cannot be the writer's own correction


class Checker(Protocol):
    """Checks claims against one edition of the library."""

    @property
    def version(self) -> str:
        """Names the weights and the settings that shape a finding."""

    def statement_in(self, text: str) -> Statement | None:
        """The claim in a post that most resembles the library, if any does. Cheap: no model runs."""

    def check(self, claim: str) -> Finding:
        """Blocks. Raises `Outage` while the model cannot be fetched."""


class _Edition(BaseModel):
    tag: str


class Library:
    """The evidence that every process of an installation shares."""

    def __init__(self, state: State) -> None:
        self._documents = Shelf(state, "evidence", Evidence)
        self._edition = Shelf(state, "evidence-edition", _Edition)

    def edition(self) -> str | None:
        """Changes whenever the library does. None until evidence is first added. One small read."""
        edition = self._edition.get("current")
        return edition.tag if edition else None

    def documents(self) -> list[Evidence]:
        return list(self._documents.all().values())

    def add(self, documents: Iterable[Evidence]) -> None:
        """A document replaces the one that has its id."""
        self._documents.put_all({document.id: document for document in documents})
        self._announce()

    def remove(self, ids: Iterable[str]) -> list[str]:
        """The ids that were there."""
        removed = [name for name in ids if self._documents.remove(name)]
        if removed:
            self._announce()
        return removed

    def _announce(self) -> None:
        self._edition.put("current", _Edition(tag=secrets.token_hex(8)))


def verdicts(state: State) -> Shelf[Verdict]:
    """By `verdict_name`."""
    return Shelf(state, "verdicts", Verdict)


def findings(state: State) -> Shelf[Finding]:
    """Claims already checked, named by a hash, so that none is checked twice. Safe to empty."""
    return Shelf(state, "findings", Finding)


def verdict_name(run: str, created_at: datetime, key: str) -> str:
    # The hour is in the name so that a window can be read without reading all of history.
    return _hour_prefix(run, created_at) + key


def verdicts_between(
    state: State, run: str = LIVE, since: datetime | None = None, until: datetime | None = None
) -> list[Verdict]:
    """One verdict a post created in [since, until), oldest first."""
    prefixes = [f"{run}/"]
    if since and until and until - since <= 48 * _HOUR:
        start = floor_time(since, _HOUR)
        prefixes = [_hour_prefix(run, start + n * _HOUR) for n in range((until - start) // _HOUR + 1)]
    found = [verdict for prefix in prefixes for verdict in verdicts(state).all(prefix).values()]
    # A post whose time was corrected has been checked under two names.
    latest = {verdict.post: verdict for verdict in sorted(found, key=lambda verdict: verdict.checked_at)}
    return sorted(
        (
            verdict
            for verdict in latest.values()
            if (since is None or verdict.created_at >= since)
            and (until is None or verdict.created_at < until)
        ),
        key=lambda verdict: (verdict.created_at, verdict.post),
    )


def verdict_fields(verdict: Verdict | None) -> dict[str, Any]:
    """A post's verdict as `export` and the API spell it. `verdict` judges what the post itself says."""
    if verdict is None:
        return {"verdict": None, "claim": None}
    by_role: dict[Role, Label] = {
        "spreads": verdict.verdict,
        "debunks": REVERSED[verdict.verdict],
    }
    claim = verdict.model_dump(mode="json", include={"role", "verdict", "confidence", "evidence", "model"})
    return {
        "verdict": by_role.get(verdict.role, "not_enough_info"),
        "claim": {"text": verdict.claim, **claim},
    }


def forget_orphans(store: Store, run: str = LIVE) -> int:
    """Remove the verdicts whose posts are gone. Call it after deleting posts. Returns how many."""
    shelf = verdicts(store.state)
    stored = shelf.all(f"{run}/")
    keys = [verdict.post for verdict in stored.values()]
    alive = {post.key for post in stored_posts(store, keys, run)}
    removed = sum(shelf.remove(name) for name, verdict in stored.items() if verdict.post not in alive)
    if removed:
        findings(store.state).remove_all()
    return removed


def stored_posts(store: Store, keys: Sequence[str], run: str) -> Iterator[Post]:
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        yield from (record.post for record in store.get(keys[start : start + _KEYS_AT_ONCE], run).values())


def _hour_prefix(run: str, moment: datetime) -> str:
    return f"{run}/{in_beijing(moment):%Y%m%d%H}/"
