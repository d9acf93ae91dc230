"""What a bundle says about itself: everything but its weights, graphs and vocabularies."""

from typing import Any, Final, Literal

from pydantic import BaseModel, ConfigDict

from tingchao.core.tasks import BUILT_IN, Task

FORMAT: Final = 2
VECTOR: Final = "vector"
"""The output beside the heads: the mean of the last token states, which is near for texts of like meaning."""

HeadKind = Literal["plain", "cnn", "casc", "pbmsv", "iernie"]
Template = tuple[tuple[int, ...] | Literal["text", "target"], ...]
"""How a sequence is put together: runs of fixed tokens, and the places of the text and the target."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Shape(_Frozen):
    vocabulary: int
    width: int
    inner_width: int
    attention_heads: int
    layers: int
    epsilon: float
    activation: Literal["gelu", "relu"]
    mask_token: int


class Calibration(_Frozen):
    """Scores are `softmax(network * its logits + ngrams * their logits + shift)`."""

    network: float = 1.0
    ngrams: float = 0.0
    shift: tuple[float, ...] = (0.0,)
    lean: tuple[float, ...] = (0.0,)
    """Added to the log of each score before the label is picked: the decision thresholds."""
    floor: float = 0.0
    """No label is given where no score reaches this. Only `category` has one."""


class HeadSpec(_Frozen):
    task: Task
    kind: HeadKind
    calibration: Calibration = Calibration()


class Design(_Frozen):
    """One encoder and the heads that share its pass."""

    encoder: str
    shape: Shape
    template: Template
    heads: dict[str, HeadSpec]
    gives_vector: bool = True

    @property
    def takes_target(self) -> bool:
        return "target" in self.template

    @property
    def outputs(self) -> dict[str, int]:
        """The width of each."""
        widths = {name: len(head.task.labels) for name, head in self.heads.items()}
        return widths | {VECTOR: self.shape.width} if self.gives_vector else widths


class ModelEntry(_Frozen):
    design: Design
    checksum: str
    """Of the tokenizer and the graph."""
    arrays: dict[str, str]
    """The digest under which each array is stored, so that models which share one store it once."""


class Manifest(_Frozen):
    format: int = FORMAT
    version: str
    models: list[ModelEntry]


def read_manifest(fields: dict[str, Any]) -> Manifest:
    """Format 1 only named its tasks, which were all built in, and its graphs give no vector."""
    if fields["format"] == 1:
        for entry in fields["models"]:
            entry["design"]["gives_vector"] = False
            for name, head in entry["design"]["heads"].items():
                head["task"] = BUILT_IN[name]
    return Manifest.model_validate(fields)
