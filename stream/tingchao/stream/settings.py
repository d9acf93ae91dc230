"""Settings for Kafka and for the metrics endpoint."""

import re
from typing import Final, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

from tingchao.core.log import Lane

DEAD_LETTER_SHARE: Final = 0.1

_SERVER = r"(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?"


class KafkaSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    bootstrap_servers: str | None = None
    prefix: str = Field(default="tingchao", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")
    partitions: int = Field(default=12, ge=1, le=1000)  # a lane; also the most workers that can share it
    keep_days: float = Field(default=7, ge=0, le=3650)  # for stored posts; the others are kept until they are

    tls: bool | None = None  # on, where there is a password or a certificate
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None

    lanes: frozenset[Lane] = Field(default=frozenset(get_args(Lane)), min_length=1)  # that a worker serves
    timeout_seconds: float = Field(default=30, ge=1, le=600)
    session_seconds: float = Field(default=15, ge=1, le=60)  # how long a dead worker keeps its partitions
    stall_seconds: float = Field(default=120, ge=1)
    dead_letter_share: float = Field(default=DEAD_LETTER_SHARE, ge=0, le=1)  # the embedded log heeds it too

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not all(re.fullmatch(_SERVER, server) for server in self.servers):
            raise ValueError("`bootstrap_servers` takes host:port, with commas between several")
        if bool(self.username) != bool(self.password):
            raise ValueError("`username` and `password` go together")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        return self

    @property
    def servers(self) -> list[str]:
        return (self.bootstrap_servers or "").replace(",", " ").split()

    @property
    def uses_tls(self) -> bool:
        return bool(self.password or self.ca_file or self.cert_file) if self.tls is None else self.tls


class MetricsSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65535)
