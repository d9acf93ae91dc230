"""Settings, from `tingchao.toml` and `TINGCHAO_*` variables, which win."""

import os
import tomllib
from pathlib import Path
from typing import Literal, Self

import platformdirs
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from tingchao.alerts.settings import AlertSettings
from tingchao.app.teaching.settings import LanguageModelSettings
from tingchao.core.errors import TingchaoError, explain
from tingchao.core.topics import Topic
from tingchao.dashboard.kibana.settings import KibanaSettings
from tingchao.dashboard.settings import DashboardSettings
from tingchao.ingest.sources.settings import SourceSettings
from tingchao.models.factcheck.settings import ClaimSettings
from tingchao.store.settings import ElasticsearchSettings
from tingchao.stream.batching import BatchLimits
from tingchao.stream.settings import KafkaSettings, MetricsSettings

FILE_NAME = "tingchao.toml"


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    bundle: Path | None = None  # the shipped model, where none is named
    backend: Literal["auto", "onnx", "torch"] = "auto"
    threads: int | None = Field(default=None, ge=1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TINGCHAO_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("tingchao", appauthor=False))
    voice_key: SecretStr | None = Field(default=None, min_length=16)
    retention_days: int | None = Field(default=None, ge=1)
    topics: list[Topic] = []
    sources: list[SourceSettings] = []
    model: ModelSettings = ModelSettings()
    language_model: LanguageModelSettings = LanguageModelSettings()
    batch: BatchLimits = BatchLimits()
    claims: ClaimSettings = ClaimSettings()
    alerts: AlertSettings = AlertSettings()
    dashboard: DashboardSettings = DashboardSettings()
    metrics: MetricsSettings = MetricsSettings()
    kafka: KafkaSettings = KafkaSettings()
    elasticsearch: ElasticsearchSettings = ElasticsearchSettings()
    kibana: KibanaSettings = KibanaSettings()

    @field_validator("home")
    @classmethod
    def _expanded(cls, home: Path) -> Path:
        return home.expanduser()

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        for kind, names in (
            ("topics", [topic.name for topic in self.topics]),
            ("sources", [source.name for source in self.sources]),
        ):
            if len(set(names)) < len(names):
                raise ValueError(f"two {kind} are named {max(names, key=names.count)!r}")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def settings_file() -> Path | None:
    """The file that `TINGCHAO_CONFIG` names, or the one in the working folder, or the one at home."""
    if named := os.environ.get("TINGCHAO_CONFIG"):
        return Path(named).expanduser()
    home = os.environ.get("TINGCHAO_HOME") or platformdirs.user_data_path("tingchao", appauthor=False)
    return next(
        (path for path in (Path(FILE_NAME), Path(home).expanduser() / FILE_NAME) if path.exists()), None
    )


def load_settings() -> Settings:
    path = settings_file()
    try:
        # Windows editors put a byte order mark first, which TOML does not allow.
        return Settings(**(tomllib.loads(path.read_text("utf-8-sig")) if path else {}))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TingchaoError(f"{path} is not valid TOML in UTF-8: {error}") from error
    except (ValidationError, SettingsError) as error:
        fault = explain(error) if isinstance(error, ValidationError) else error
        raise TingchaoError(
            f"A setting is wrong: {fault}. Check {path or FILE_NAME} and the TINGCHAO_* variables."
        ) from error
