"""The yardstick for speed: one pass of bert-base-chinese, as a competent user would serve it on a CPU.

That is int8 in ONNX Runtime on all cores, length-sorted batches of 512 tokens, texts cut at 256 tokens,
tokenising included. Making the model, the first time, needs the `torch` extra and a download.
"""

import argparse
import json
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import platformdirs
from tokenizers import Tokenizer

from tingchao.models.batching import of_like_length, pad

ENCODER = "google-bert/bert-base-chinese"
BATCH_TOKENS = 512
LONGEST = 256


def posts_per_second(texts: Sequence[str], cache_dir: Path) -> float:
    model, vocabulary = cache_dir / "yardstick.onnx", cache_dir / "yardstick.tokenizer.json"
    if not model.exists():
        _make(model, vocabulary)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.enable_truncation(LONGEST)

    def classify(some: Sequence[str]) -> None:
        sequences = [found.ids for found in tokenizer.encode_batch_fast(list(some))]
        for batch in of_like_length([len(sequence) for sequence in sequences], BATCH_TOKENS):
            ids, mask = pad([sequences[i] for i in batch], len(sequences[batch[-1]]))
            session.run(None, {"ids": ids, "mask": mask.astype(np.int64)})

    classify(texts[:20])
    started = time.perf_counter()
    classify(texts)
    return len(texts) / (time.perf_counter() - started)


def _make(model: Path, vocabulary: Path) -> None:
    import torch
    import transformers
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model.parent.mkdir(parents=True, exist_ok=True)
    transformers.AutoTokenizer.from_pretrained(ENCODER).backend_tokenizer.save(str(vocabulary))
    bert = transformers.AutoModelForSequenceClassification.from_pretrained(
        ENCODER, attn_implementation="eager"
    )
    floats = model.with_suffix(".float.onnx")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            bert.eval(),
            (torch.ones(2, 4, dtype=torch.long), torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])),
            floats,
            input_names=["ids", "mask"],
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in ("ids", "mask")},
            dynamo=False,
        )
    quantize_dynamic(floats, model, weight_type=QuantType.QInt8)
    floats.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path, help="JSON Lines with a `text` field")
    parser.add_argument("--size", type=int, default=2000, help="posts to time, spread over the file")
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("tingchao"))
    options = parser.parse_args()
    texts = [json.loads(line)["text"] for line in options.posts.read_bytes().splitlines()]
    sample = texts[:: max(1, len(texts) // options.size)][: options.size]
    print(f"yardstick  {len(sample)} posts  {posts_per_second(sample, options.cache):.0f} posts/s")


if __name__ == "__main__":
    main()
