"""A setting that may be kept out of the settings file."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, SecretStr, model_validator

from tingchao.core.errors import TingchaoError


class Secret(BaseModel):
    """Written as `"value"`, `{env = "VARIABLE"}` or `{file = "path"}`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    value: SecretStr | None = None
    env: str | None = None
    file: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        return {"value": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(map(bool, (self.value, self.env, self.file))) != 1:
            raise ValueError('write it as "value", {env = "VARIABLE"} or {file = "path"}')
        return self

    def reveal(self) -> str:
        """Read at each use, so only the crawler needs it, and a file can be replaced while it runs."""
        if self.value:
            return self.value.get_secret_value().strip()
        try:
            text = self.file.expanduser().read_text("utf-8-sig") if self.file else os.getenv(self.env or "")
        except (OSError, UnicodeDecodeError):
            raise TingchaoError(f"{self.file} cannot be read as UTF-8 text") from None
        if not text or not text.strip():
            raise TingchaoError(f"{self.file or self.env} is empty or not set")
        return text.strip()
