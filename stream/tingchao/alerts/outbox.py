"""Messages that are decided and not yet confirmed, kept in the store. Delivery is at least once."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Final, Literal

from prometheus_client import Counter
from pydantic import BaseModel

from tingchao.alerts.notifier import Message, Undelivered
from tingchao.alerts.notifiers import Channel
from tingchao.core.clock import Clock, Moment, now
from tingchao.core.state import Shelf, State

logger = logging.getLogger(__name__)

ATTEMPTS: Final = Counter("tingchao_alert_attempts", "Attempts to send a message", ["channel", "outcome"])

TRIED_FOR: Final = timedelta(days=1)
_KEPT_FOR = timedelta(days=7)
_CLAIMED_FOR = timedelta(seconds=40)  # longer than an attempt takes; then its sender counts as dead
_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 300


class Letter(BaseModel):
    channel: str
    thread: str  # letters of one thread arrive in order
    message: Message
    queued_at: Moment
    next_attempt_at: Moment
    attempts: int = 0
    travels_alone: bool = False
    outcome: Literal["waiting", "sent", "failed"] = "waiting"
    answer: str = ""  # the channel's latest

    @property
    def name(self) -> str:
        return f"{self.channel}/{self.message.id}"


class Outbox:
    def __init__(self, state: State, clock: Clock = now) -> None:
        self._state = state
        self._clock = clock
        self._waiting = Shelf(state, "outbox", Letter)
        self._settled = Shelf(state, "deliveries", Letter)

    def queue(self, channel: str, thread: str, message: Message) -> None:
        """Does nothing for a message id that the channel already has or had."""
        at = self._clock()
        letter = Letter(channel=channel, thread=thread, message=message, queued_at=at, next_attempt_at=at)
        if self._settled.get(letter.name) is None:
            self._waiting.add(letter.name, letter)

    def letters(self) -> list[Letter]:
        """Those that wait and those of the last week, newest first."""
        letters = self._waiting.all() | self._settled.all()
        return sorted(letters.values(), key=lambda letter: letter.queued_at, reverse=True)

    def deliver(self, name: str, channel: Channel) -> float | None:
        """Send one message, made of as many due letters as fit. Returns how long to rest, if any was due."""
        batch = [claimed for letter in self._next_batch(name, channel) if (claimed := self._claim(letter))]
        if not batch:
            return None
        try:
            answer = channel.notifier.send(_merged([letter.message for letter in batch]))
        except Undelivered as failure:
            ATTEMPTS.labels(name, "failed").inc()
            logger.warning("The channel %s did not take a message: %s", name, failure)
            for letter in batch:
                self._defer(letter, failure, was_merged=len(batch) > 1)
            return max(channel.rest_seconds, failure.wait_seconds)
        ATTEMPTS.labels(name, "sent").inc()
        for letter in batch:
            self._settle(letter.model_copy(update={"outcome": "sent", "answer": answer}))
        return channel.rest_seconds

    def tidy(self) -> None:
        """Forget old letters, with those that wait for a channel that no longer exists."""
        for shelf in (self._waiting, self._settled):
            for name, letter in shelf.all().items():
                if self._clock() - letter.queued_at > _KEPT_FOR:
                    shelf.remove(name)

    def _next_batch(self, name: str, channel: Channel) -> list[Letter]:
        batch: list[Letter] = []
        held_up: set[str] = set()
        room = channel.merges_bytes
        for letter in sorted(self._waiting.all(f"{name}/").values(), key=lambda letter: letter.queued_at):
            if letter.next_attempt_at > self._clock() or letter.thread in held_up:
                held_up.add(letter.thread)
                continue
            room -= len(letter.message.text.encode()) + len("\n\n")
            if batch and (room < 0 or letter.travels_alone or batch[0].travels_alone):
                break
            batch.append(letter)
        return batch

    def _claim(self, letter: Letter) -> Letter | None:
        """Of several senders, one gets the letter."""
        document = self._state.read("outbox", letter.name)
        if document is None or Letter.model_validate_json(document.body) != letter:
            return None
        if self._settled.get(letter.name):  # its sender died between the two writes of settling it
            self._waiting.remove(letter.name)
            return None
        changes = {"attempts": letter.attempts + 1, "next_attempt_at": self._clock() + _CLAIMED_FOR}
        claimed = letter.model_copy(update=changes)
        is_ours = self._state.swap("outbox", letter.name, claimed.model_dump_json(), document.revision)
        return claimed if is_ours else None

    def _defer(self, letter: Letter, failure: Undelivered, *, was_merged: bool) -> None:
        letter = letter.model_copy(update={"answer": str(failure)})
        if not failure.retry and was_merged:
            # One letter may be what the channel objects to.
            changes = {"travels_alone": True, "next_attempt_at": self._clock()}
            self._waiting.put(letter.name, letter.model_copy(update=changes))
        elif failure.retry and self._clock() - letter.queued_at < TRIED_FOR:
            backoff = min(_FIRST_RETRY_SECONDS * 2 ** (letter.attempts - 1), _LONGEST_RETRY_SECONDS)
            retry_at = self._clock() + timedelta(seconds=max(backoff, failure.wait_seconds))
            self._waiting.put(letter.name, letter.model_copy(update={"next_attempt_at": retry_at}))
        else:
            logger.error("Gave up on %s. `tingchao alerts outbox` shows why.", letter.name)
            self._settle(letter.model_copy(update={"outcome": "failed"}))

    def _settle(self, letter: Letter) -> None:
        self._settled.put(letter.name, letter)
        self._waiting.remove(letter.name)


def _merged(messages: Sequence[Message]) -> Message:
    first, last = messages[0], messages[-1]
    whole = "\n\n".join(message.text for message in messages)
    body = whole.removeprefix(f"{first.title}\n").removesuffix(f"\n{last.link}")
    return first.model_copy(update={"body": body, "link": last.link})
