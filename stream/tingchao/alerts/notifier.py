"""The seam between the outbox and the channels that reach people."""

from typing import Any, Protocol

from pydantic import BaseModel

from tingchao.core.errors import TingchaoError


class Message(BaseModel):
    """Numbers and a link, never a quote."""

    id: str  # the same on every attempt, so that a receiver can drop repeats
    title: str
    body: str
    link: str
    facts: dict[str, Any] = {}  # the same news, for programs

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}\n{self.link}"


class Undelivered(TingchaoError):
    """The channel did not confirm. The text is its answer, and holds no secret."""

    def __init__(self, answer: str, *, retry: bool, wait_seconds: float = 0) -> None:
        super().__init__(answer)
        self.retry = retry  # False where the same message would be refused again
        self.wait_seconds = wait_seconds


class Notifier(Protocol):
    def send(self, message: Message) -> str:
        """Block until the channel confirms, and return its answer. Raises `Undelivered`."""
