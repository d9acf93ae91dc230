from pydantic import BaseModel


class KafkaSettings(BaseModel):
    bootstrap_servers: str | None = None


class MetricsSettings(BaseModel):
    port: int | None = None
