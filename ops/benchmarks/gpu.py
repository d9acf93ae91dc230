"""The torch back end against tuned `transformers` on the same weights, text in and labels out.

It first checks that the torch back end's labels agree with the CPU's. With no GPU, both run on the CPU in
float32, which checks this script and the parity but says nothing of speed on a GPU.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers

from tingchao.core.analysis import Analysis, Analyzer, Passage
from tingchao.models import load_analyzer
from tingchao.models.analyzer import readable
from tingchao.models.batching import POSITIONS, Sequencer, pad
from tingchao.models.bundle import load_bundle
from tingchao.models.network import Network
from tingchao.models.training.pretrained import LAYER_PARTS

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH_SIZES = (128, 512, 2048) if DEVICE == "cuda" else (16,)
POSTS_A_CALL = 8192
CALLERS = 2  # as in the stream
LEAST_AGREEMENT = 0.99


def agreement(one: Analyzer, other: Analyzer, texts: Sequence[str]) -> dict[str, float]:
    def labels(found: Analysis) -> list[str]:
        return [
            *(found.label_of(task) or "" for task in ("bullying", "ethics", "category")),
            found.stance[0].label,
        ]

    passages = [Passage(text, ("预制菜",)) for text in texts]
    ours, theirs = (np.array([labels(found) for found in each.analyze(passages)]) for each in (one, other))
    return dict(zip(("bullying", "ethics", "category", "stance"), (ours == theirs).mean(0), strict=True))


def with_tingchao(analyzer: Analyzer, texts: Sequence[str]) -> None:
    def call(start: int) -> int:
        return len(analyzer.analyze([Passage(text) for text in texts[start : start + POSTS_A_CALL]]))

    with ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(call, range(0, len(texts), POSTS_A_CALL)))


class Baseline:
    """The post model as a `BertModel` under the same heads: half precision, SDPA, length-sorted batches.

    It does less than tingchao: no n-grams, no calibrated scores, and only the start of a long text.
    """

    def __init__(self) -> None:
        model = load_bundle().model_for("bullying")
        network = Network.restored(model).eval()
        precision = torch.float16 if DEVICE == "cuda" else torch.float32
        self.sequencer = Sequencer(model.tokenizer, model.design.template)
        self.bert = as_bert(network).to(DEVICE, precision).eval()
        self.heads = network.heads.to(DEVICE, precision)

    @torch.inference_mode()
    def labels(self, texts: Sequence[str], batch_size: int) -> list[list[int]]:
        sequences = self.sequencer([readable(text) for text in texts], [""] * len(texts))
        order = np.argsort([len(sequence) for sequence in sequences])
        labels = []
        for start in range(0, len(order), batch_size):
            batch = [sequences[i] for i in order[start : start + batch_size]]
            ids, mask = (torch.from_numpy(array).to(DEVICE) for array in pad(batch, len(batch[-1])))
            states = self.bert(input_ids=ids, attention_mask=mask).last_hidden_state
            labels.append(
                torch.stack([head(states, states, ids, mask).argmax(1) for head in self.heads.values()], 1)
            )
        return torch.cat(labels).cpu()[np.argsort(order)].tolist()


def as_bert(network: Network) -> torch.nn.Module:
    shape = network.design.shape
    config = transformers.AutoConfig.for_model(
        "bert",
        vocab_size=shape.vocabulary,
        hidden_size=shape.width,
        intermediate_size=shape.inner_width,
        num_attention_heads=shape.attention_heads,
        num_hidden_layers=shape.layers,
        max_position_embeddings=POSITIONS,
        layer_norm_eps=shape.epsilon,
    )
    bert: torch.nn.Module = transformers.AutoModel.from_config(  # type: ignore[no-untyped-call]
        config, attn_implementation="sdpa", add_pooling_layer=False
    )
    ours = network.encoder.state_dict()
    weights = {
        "embeddings.word_embeddings.weight": ours["words.weight"],
        "embeddings.position_embeddings.weight": ours["positions.weight"],
        "embeddings.token_type_embeddings.weight": torch.zeros(2, shape.width),
    }
    for kind in ("weight", "bias"):
        weights[f"embeddings.LayerNorm.{kind}"] = ours[f"norm.{kind}"]
        for n in range(shape.layers):
            thirds = ours[f"layers.{n}.query_key_value.{kind}"].chunk(3)
            for part, third in zip(("query", "key", "value"), thirds, strict=True):
                weights[f"encoder.layer.{n}.attention.self.{part}.{kind}"] = third
            for name, part in LAYER_PARTS.items():
                weights[f"encoder.layer.{n}.{part}.{kind}"] = ours[f"layers.{n}.{name}.{kind}"]
    bert.load_state_dict(weights)
    return bert


def rate(count: int, work: Callable[..., object], *arguments: object) -> float:
    """Of the second run: the first captures graphs and picks kernels."""
    work(*arguments)
    started = time.perf_counter()
    work(*arguments)
    return count / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path, help="JSON Lines with a `text` field, repeated to fill --size")
    parser.add_argument("--size", type=int, default=200_000 if DEVICE == "cuda" else 500)
    options = parser.parse_args()
    known = [json.loads(line)["text"] for line in options.posts.read_bytes().splitlines()]
    texts = [known[n % len(known)] for n in range(options.size)]

    analyzer = load_analyzer(backend="torch")
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "no GPU: float32 on the CPU")
    shares = agreement(analyzer, load_analyzer(backend="onnx"), texts[:5000])
    for task, share in shares.items():
        print(f"{task + ' labels as in ONNX':<32}{share:>10.1%}")
    baseline = Baseline()
    theirs, size = max((rate(len(texts), baseline.labels, texts, size), size) for size in BATCH_SIZES)
    ours = rate(len(texts), with_tingchao, analyzer, texts)
    print(f"{f'transformers, batches of {size}':<32}{theirs:>10,.0f} posts/s")
    print(f"{'tingchao':<32}{ours:>10,.0f} posts/s  {ours / theirs:.1f}×")
    if min(shares.values()) < LEAST_AGREEMENT:
        sys.exit(f"The back ends agree on less than {LEAST_AGREEMENT:.0%} of some labels.")


if __name__ == "__main__":
    main()
