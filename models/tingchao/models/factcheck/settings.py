"""Settings of fact checking."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class ClaimSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # Without it nothing is downloaded, and only a rumour that a rebuttal quotes gets a verdict.
    neural: bool = True
    encoder: Path | None = None  # a copy of the encoder's files, for a machine that cannot download them
    threshold: float | None = Field(default=None, ge=0.5, le=1)  # the fitted one, where none is given
