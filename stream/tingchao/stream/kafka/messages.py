"""What a record on a lane holds: one post, as versioned JSON."""

from typing import Final, Self

from pydantic import BaseModel, ValidationError, model_validator

from tingchao.core.errors import BadRecord, explain
from tingchao.core.filter import RunName
from tingchao.core.post import MAX_NAME_LENGTH, MAX_TEXT_LENGTH, Post

VERSION: Final = 1


class Versioned(BaseModel):
    version: int

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()

    @classmethod
    def decode(cls, value: bytes | None) -> Self:
        """Raises `BadRecord`, whose reason quotes nothing: anyone may have written the bytes."""
        try:
            if (version := Versioned.model_validate_json(value or b"").version) > VERSION:
                raise BadRecord(f"written by a newer tingchao (version {version}): upgrade, then retry")
            return cls.model_validate_json(value or b"")
        except ValidationError as error:
            raise BadRecord(f"not a tingchao message: {explain(error)[:300]}") from None
        except OverflowError:
            raise BadRecord("not a tingchao message: a time is out of range") from None


class Message(Versioned):
    run: RunName
    post: Post

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        post = self.post
        if len(post.text) > MAX_TEXT_LENGTH:
            raise ValueError(f"the text is longer than {MAX_TEXT_LENGTH:,} characters")
        if not all(0 < len(name) <= MAX_NAME_LENGTH for name in (post.id, post.platform, *post.topics)):
            raise ValueError(f"an id, platform or topic is empty or longer than {MAX_NAME_LENGTH} characters")
        return self
