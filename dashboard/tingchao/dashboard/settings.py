"""Where the dashboard listens, and who may reach it."""

from ipaddress import ip_address
from typing import Final

from pydantic import BaseModel, ConfigDict, Field, SecretStr

SHORTEST_PASSWORD: Final = 10


class DashboardSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8080, ge=0, le=65535)
    allowed_hosts: tuple[str, ...] = ()  # the names that browsers use, such as a reverse proxy's
    # An analyst made at start-up, for a container that nobody has a shell in.
    user: str = "admin"
    password: SecretStr | None = Field(default=None, min_length=SHORTEST_PASSWORD)
    max_upload_mb: int = Field(default=1024, ge=1)

    @property
    def on_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def exposed(self) -> bool:
        """Whether other machines can reach it, directly or through a proxy."""
        return not self.on_loopback or bool(self.allowed_hosts)
