"""The `[language_model]` settings."""

from typing import Self

from pydantic import Field, model_validator

from tingchao.core.endpoint import Endpoint


class LanguageModelSettings(Endpoint):
    """An OpenAI-compatible endpoint. Without a `url`, no post is ever sent to one."""

    model: str | None = None
    json_schema: bool = False  # holds answers to the labels, but not every server takes one
    timeout_seconds: float = Field(default=60, gt=0)
    max_posts: int = Field(default=300, ge=1, le=5000)  # in all, for one task or target

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.url and not self.model:
            raise ValueError("`url` needs `model`, the name that the server knows its model by")
        return self

    def authorization(self) -> dict[str, str]:
        if self.api_key:
            return {"authorization": f"Bearer {self.api_key.get_secret_value()}"}
        return super().authorization()
