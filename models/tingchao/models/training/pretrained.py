"""Start a network from a Hugging Face encoder of the BERT family."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from tingchao.core.errors import TingchaoError
from tingchao.core.tasks import BUILT_IN
from tingchao.core.text import fold
from tingchao.models.batching import POSITIONS
from tingchao.models.heads.pbmsv import LABEL_WORDS, PROMPT, Pbmsv
from tingchao.models.manifest import Design, HeadKind, HeadSpec, Shape, Template
from tingchao.models.network import Network

FAMILY = ("bert", "ernie", "roberta", "xlm-roberta")
LAYER_PARTS = {
    "merge": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


def from_pretrained(name: str, heads: Mapping[str, HeadKind], layers: int | None = None) -> Network:
    """The first `layers` layers of the encoder that a hub name or folder names, under new heads."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    prompted = "pbmsv" in heads.values()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        _require_family(name, config)
        vocabulary = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        loader = transformers.AutoModelForMaskedLM if prompted else transformers.AutoModel
        model = loader.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise TingchaoError(
            f"Cannot load the encoder {name}: {str(error).splitlines()[0]} "
            "Check the name, or download the model and give its folder."
        ) from error

    tokenizer = Tokenizer.from_str(vocabulary.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    depth = min(layers or config.num_hidden_layers, config.num_hidden_layers)
    weights = _encoder_weights(model.base_model.state_dict(), config, depth)
    shape = Shape(
        vocabulary=len(weights["words.weight"]),
        width=config.hidden_size,
        inner_width=config.intermediate_size,
        attention_heads=config.num_attention_heads,
        layers=depth,
        epsilon=config.layer_norm_eps,
        activation=config.hidden_act,
        mask_token=vocabulary.mask_token_id or 0,
    )
    design = Design(
        encoder=Path(name).name if Path(name).is_dir() else name,
        shape=shape,
        template=_template(heads.get("stance"), vocabulary),
        heads={task: HeadSpec(task=BUILT_IN[task], kind=kind) for task, kind in heads.items()},
    )
    network = Network(design, tokenizer.to_str())
    network.encoder.load_state_dict(weights)
    for head in network.heads.values():
        if isinstance(head, Pbmsv):
            _copy_language_head(head, model, vocabulary, name)
    return network


def _require_family(name: str, config: Any) -> None:
    if config.model_type not in FAMILY or config.hidden_act not in ("gelu", "relu"):
        raise TingchaoError(
            f"{name} is a {config.model_type} model. "
            f"Choose an encoder laid out like BERT: {', '.join(FAMILY)}."
        )


def _encoder_weights(source: Mapping[str, Tensor], config: Any, depth: int) -> dict[str, Tensor]:
    first_position = config.pad_token_id + 1 if "roberta" in config.model_type else 0
    positions = source["embeddings.position_embeddings.weight"][first_position:][:POSITIONS]
    # Segment and task are always the first, so their vectors are folded into the positions.
    for constant in ("token_type", "task_type"):
        if (table := source.get(f"embeddings.{constant}_embeddings.weight")) is not None:
            positions = positions + table[0]
    weights = {"words.weight": source["embeddings.word_embeddings.weight"], "positions.weight": positions}
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = source[f"embeddings.LayerNorm.{kind}"]
        for n in range(depth):
            theirs = f"encoder.layer.{n}"
            weights[f"layers.{n}.query_key_value.{kind}"] = torch.cat(
                [source[f"{theirs}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            )
            for ours, part in LAYER_PARTS.items():
                weights[f"layers.{n}.{ours}.{kind}"] = source[f"{theirs}.{part}.{kind}"]
    return weights


def _template(stance_head: HeadKind | None, vocabulary: Any) -> Template:
    start, end = (vocabulary.cls_token_id,), (vocabulary.sep_token_id,)
    if stance_head is None:
        return start, "text", end
    if stance_head != "pbmsv":
        return start, "target", end, "text", end
    slots: dict[str, Any] = {"{text}": "text", "{target}": "target", "{mask}": (vocabulary.mask_token_id,)}
    # BERT's Chinese vocabulary has no curly quotation marks.
    pieces = re.split(r"(\{\w+\})", re.sub("[“”]", '"', fold(PROMPT)))
    prompt = (
        slots.get(piece) or tuple(vocabulary.encode(piece, add_special_tokens=False)) for piece in pieces
    )
    return start, *prompt, end


def _copy_language_head(head: Pbmsv, model: Any, vocabulary: Any, name: str) -> None:
    spelled = [vocabulary.encode(word, add_special_tokens=False) for word in LABEL_WORDS]
    if not hasattr(model, "cls") or any(len(tokens) != 2 for tokens in spelled):
        raise TingchaoError(
            f"PBMSV needs a masked-language head and one token a character, which {name} lacks. "
            "Use google-bert/bert-base-chinese or an ERNIE, or the plain head."
        )
    theirs = model.cls.predictions
    head.transform[0].load_state_dict(theirs.transform.dense.state_dict())
    head.transform[2].load_state_dict(theirs.transform.LayerNorm.state_dict())
    for fill, tokens in zip(head.characters, zip(*spelled, strict=True), strict=True):
        fill.load_state_dict(
            {"weight": theirs.decoder.weight[list(tokens)], "bias": theirs.bias[list(tokens)]}
        )
