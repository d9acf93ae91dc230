"""Builds the parts that the settings describe. Each is opened, and if slow imported, on first use."""

import secrets
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from tingchao.app.seeding import seed
from tingchao.app.settings import Settings, load_settings, settings_file
from tingchao.core.analysis import Analyzer
from tingchao.core.claims import Checker, Evidence
from tingchao.core.log import Log
from tingchao.core.state import Shelf
from tingchao.core.store import Store
from tingchao.core.topics import watched_topics
from tingchao.models import load_analyzer
from tingchao.stream.batching import CLAIM_LIMITS
from tingchao.stream.claims import ClaimLane
from tingchao.stream.dead_letters import DeadLetters
from tingchao.stream.embedded import SqliteDeadLetters, SqliteLog, advance
from tingchao.stream.failures import Process
from tingchao.stream.step import BatchStep

if TYPE_CHECKING:
    from tingchao.app.teaching.learner import Learner
    from tingchao.app.teaching.teacher import StoreTeacher
    from tingchao.models.analyzer import BundleAnalyzer
    from tingchao.models.factcheck.checker import Judge
    from tingchao.stream.kafka.producer import KafkaLog

_STORE_FILE = "store.db"


class _Secret(BaseModel):
    value: str


class Installation:
    """One process's handles on an installation, embedded or on a cluster. Use it in a `with`."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        # A process with no settings file knows nothing of topics and rules, so it must not remove any.
        self.seeds_store = bool(settings or settings_file() or self.settings.topics)
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def uses_kafka(self) -> bool:
        return bool(self.settings.kafka.bootstrap_servers)

    @property
    def has_store(self) -> bool:
        """Whether `store` would open one that exists, and not create one."""
        return bool(self.settings.elasticsearch.url) or (self.settings.home / _STORE_FILE).exists()

    @cached_property
    def home(self) -> Path:
        self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.settings.home

    @cached_property
    def store(self) -> Store:
        store = self._opened.enter_context(closing(self._open_store()))
        if self.seeds_store:
            topics = {topic.name: topic for topic in self.settings.topics}
            seed(store.state, "topics", watched_topics(store.state), topics)
        return store

    @cached_property
    def log(self) -> Log:
        return self.kafka_log if self.uses_kafka else self.embedded_log

    @cached_property
    def kafka_log(self) -> "KafkaLog":
        from tingchao.stream.kafka.producer import KafkaLog

        return self._opened.enter_context(closing(KafkaLog(self.settings.kafka)))

    @cached_property
    def embedded_log(self) -> SqliteLog:
        return self._opened.enter_context(closing(SqliteLog(self.home / "log.db")))

    @cached_property
    def dead_letters(self) -> DeadLetters:
        if not self.uses_kafka:
            return SqliteDeadLetters(self.embedded_log)
        from tingchao.stream.kafka.dead_letters import KafkaDeadLetters

        return KafkaDeadLetters(self.kafka_log)

    @cached_property
    def model(self) -> "BundleAnalyzer":
        """The bundle alone, without what was taught."""
        model = self.settings.model
        return load_analyzer(model.bundle, backend=model.backend, threads=model.threads)

    @cached_property
    def analyzer(self) -> Analyzer:
        """The model with the taught heads, as they are at each batch."""
        from tingchao.app.teaching.analyzer import TaughtAnalyzer

        return TaughtAnalyzer(self.model, self.learner)

    @cached_property
    def learner(self) -> "Learner":
        from tingchao.app.teaching.learner import Learner

        return Learner(self.store, lambda: self.model)

    @cached_property
    def teacher(self) -> "StoreTeacher":
        """Loads the model only once there is something to learn."""
        from tingchao.app.teaching.teacher import StoreTeacher

        return StoreTeacher(self.learner, self.settings.language_model)

    @cached_property
    def step(self) -> BatchStep:
        return BatchStep(self.analyzer, self.store, self.claim_lane.refer)

    @cached_property
    def claim_lane(self) -> ClaimLane:
        """Imports and loads nothing of the checker until the library holds evidence."""
        return ClaimLane(self.store, lambda: self.log, self._checker_of)

    @cached_property
    def claim_step(self) -> Process:
        return self.claim_lane.process

    def finish_claims(self) -> None:
        """Check the posts that wait on the claims lane. With Kafka, the workers do that."""
        while not self.uses_kafka and self.embedded_log.backlog("claims"):
            advance(self.embedded_log, "claims", self.claim_step, CLAIM_LIMITS)

    @cached_property
    def voice_key(self) -> bytes:
        """From the settings, or else drawn once and shared through the store."""
        if self.settings.voice_key:
            return self.settings.voice_key.get_secret_value().encode()
        shelf = Shelf(self.store.state, "secrets", _Secret)
        return shelf.update("voice", lambda key: key or _Secret(value=secrets.token_hex(32))).value.encode()

    @cached_property
    def _judge(self) -> "Judge":
        from tingchao.models.factcheck.checker import Judge

        return Judge(self.settings.claims)

    def _checker_of(self, documents: Sequence[Evidence]) -> Checker:
        from tingchao.models.factcheck.checker import FactChecker

        return FactChecker(self._judge, documents)

    def _open_store(self) -> Store:
        if self.settings.elasticsearch.url:
            from tingchao.store.elastic import ElasticStore

            return ElasticStore(self.settings.elasticsearch)
        from tingchao.store.sqlite import SqliteStore

        return SqliteStore(self.home / _STORE_FILE)
