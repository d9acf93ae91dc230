"""Polls one source when it is due, and keeps its cursors, rate limit and health in the store."""

import json
import logging
import shlex
import threading
import uuid
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from typing import Final

from prometheus_client import Counter
from pydantic_core import to_json

from tingchao.core.clock import Clock, now
from tingchao.core.errors import TingchaoError
from tingchao.core.log import Log
from tingchao.core.source import Page, Refused, Throttled
from tingchao.core.state import State, hold_lease
from tingchao.core.topics import watched_topics
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.sources.context import Context, fingerprint
from tingchao.ingest.sources.fetching import Fetcher
from tingchao.ingest.sources.kinds import open_source
from tingchao.ingest.sources.poll_state import PollState, poll_states
from tingchao.ingest.sources.reporting import HealthReporter
from tingchao.ingest.sources.secret import Secret
from tingchao.ingest.sources.settings import SourceSettings

logger = logging.getLogger(__name__)

LEASE: Final = timedelta(seconds=60)

_LONGEST_SLEEP = 30  # for the rate limit; a longer wait ends the poll, and the lease with it
_CURSORS = "source-cursors"
_POSTS = Counter("tingchao_source_posts", "Posts that a source put in the log", ["source"])
_REJECTS = Counter("tingchao_source_rejects", "Fetched records that were unusable", ["source"])
_REQUESTS = Counter("tingchao_source_requests", "HTTP requests of a source", ["source"])


@dataclass(slots=True)
class PollResult:
    """What came of one poll."""

    posts: int = 0
    rejected: int = 0


class _Interrupted(TingchaoError):
    """The process is stopping, or another one has taken over. Nothing is wrong with the source."""


class Crawler:
    """Safe to run for one source in several processes: they take turns under a lease."""

    def __init__(
        self,
        settings: SourceSettings,
        state: State,
        log: Log,
        voice_key: bytes,
        stop: threading.Event,
        clock: Clock = now,
    ) -> None:
        self.settings = settings
        self._state = state
        self._log = log
        self._voice_key = voice_key
        self._stop = stop
        self._clock = clock
        self._health = HealthReporter(state, settings.name, settings.interval_seconds, clock)
        self._holder = uuid.uuid4().hex
        self._renew_at = clock()
        self._poll_state = PollState()

    def poll(self, *, early_seconds: float = 0.0) -> PollResult | None:
        """None unless it was this process's turn, or nearly so. Raises `Outage` only for the store."""
        setup = fingerprint(self._voice_key, _spelled_out(self.settings))
        if not self._is_due(setup, early_seconds) or not self._hold_lease(LEASE):
            return None
        try:
            # Another process may have finished a poll between the two steps above.
            return self._take_turn(setup) if self._is_due(setup, early_seconds) else None
        finally:
            self._hold_lease(timedelta(0))

    def _is_due(self, setup: str, early_seconds: float) -> bool:
        self._poll_state = poll_states(self._state).get(self.settings.name) or PollState()
        return self._poll_state.is_due(setup, self._now() + early_seconds)

    def _take_turn(self, setup: str) -> PollResult:
        result, poll_state, started = PollResult(), self._poll_state, self._now()
        poll_state.setup = setup
        try:
            with closing(Fetcher(self._await_turn)) as http:
                self._gather(self._context(http), result)
        except _Interrupted:
            return result
        except Refused as refusal:
            poll_state.refused_setups.append(setup)
            command = f"tingchao crawl --resume {shlex.quote(self.settings.name)}"
            self._health.report("blind", f"{refusal}. Stopped until its settings change, or `{command}`")
        except TingchaoError as failure:
            self._back_off(failure)
        else:
            self._poll_state = PollState(
                pace=poll_state.pace, due_at=started + self.settings.interval_seconds
            )
            self._health.report("capped" if poll_state.missed else "ok", poll_state.missed or "")
        self._save_poll_state()
        return result

    def _context(self, http: Fetcher) -> Context:
        return Context(
            anonymiser=Anonymiser(self._voice_key, source=self.settings.name, topic=self.settings.topic),
            http=http,
            clock=self._clock,
            watched_topics=lambda: watched_topics(self._state).all().values(),
            key=self._voice_key,
        )

    def _gather(self, context: Context, result: PollResult) -> None:
        prefix = f"{self.settings.name}/"
        stored = self._state.read_all(_CURSORS, prefix)
        cursors = {name.removeprefix(prefix): json.loads(body)["at"] for name, body in stored.items()}
        try:
            for page in open_source(self.settings, context).poll(cursors):
                self._commit(page, stored)
                result.posts += len(page.posts)
                self._poll_state.missed = self._poll_state.missed or page.missed
                if self._stop.is_set():
                    raise _Interrupted
        finally:
            result.rejected = context.rejected.total()
            _REJECTS.labels(self.settings.name).inc(result.rejected)
            for reason, count in context.rejected.most_common(3):
                logger.warning("%s set aside %d: %s", self.settings.name, count, reason)
        if result.rejected > result.posts and not self._poll_state.missed:
            self._poll_state.missed = (
                f"most of what came is unusable: {context.rejected.most_common(1)[0][0]}"
            )

    def _commit(self, page: Page, stored: dict[str, str]) -> None:
        """Posts first, cursors second: a crash in between repeats a page, and never skips one."""
        if page.posts:
            self._log.append(page.posts)
            _POSTS.labels(self.settings.name).inc(len(page.posts))
        self._keep_lease()
        changed = {}
        for name, cursor in page.cursors.items():
            key = f"{self.settings.name}/{name}"
            if cursor is None:
                if stored.pop(key, None):
                    self._state.remove(_CURSORS, key)
            elif stored.get(key) != (body := to_json({"at": cursor}).decode()):
                changed[key] = stored[key] = body
        if changed:
            self._state.write(_CURSORS, changed)
        self._health.note_progress(max((post.created_at for post in page.posts), default=None))

    def _await_turn(self) -> None:
        pace, limit = self._poll_state.pace, self.settings.rate_limit
        delay = pace.delay(limit, self._now())
        if delay > _LONGEST_SLEEP:
            raise Throttled("it is waiting out its rate limit", delay)
        if self._stop.wait(delay):
            raise _Interrupted
        self._keep_lease()
        pace.spend(limit, self._now())
        self._save_poll_state()  # before the request, which counts even if this process dies during it
        _REQUESTS.labels(self.settings.name).inc()

    def _back_off(self, failure: TingchaoError) -> None:
        pause = self._poll_state.pause_after(failure, self.settings.interval_seconds)
        self._poll_state.due_at = self._now() + pause
        if isinstance(failure, Throttled):
            self._poll_state.pace.pause_until(self.settings.rate_limit, self._poll_state.due_at)
        self._health.report("throttled" if isinstance(failure, Throttled) else "blind", str(failure), pause)

    def _hold_lease(self, duration: timedelta) -> bool:
        self._renew_at = self._clock() + duration / 6
        return hold_lease(self._state, f"source/{self.settings.name}", self._holder, duration, self._clock)

    def _keep_lease(self) -> None:
        if self._clock() >= self._renew_at and not self._hold_lease(LEASE):
            raise _Interrupted

    def _save_poll_state(self) -> None:
        poll_states(self._state).put(self.settings.name, self._poll_state)

    def _now(self) -> float:
        return self._clock().timestamp()


def _spelled_out(settings: SourceSettings) -> str:
    try:
        return repr([value.reveal() if isinstance(value, Secret) else value for _, value in settings])
    except TingchaoError as unreadable:
        return str(unreadable)  # the poll reports it
