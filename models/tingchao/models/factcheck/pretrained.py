"""The pretrained encoder's files: too large to ship, so fetched on first use."""

import logging
from pathlib import Path
from typing import Final

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from tingchao.core.errors import Outage, TingchaoError

logger = logging.getLogger(__name__)

NAME: Final = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
REVISION: Final = "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"  # the shipped weights fit no other
FILES: Final = ("tokenizer.json", "model.safetensors")
_WORD_VECTORS: Final = "deberta.embeddings.word_embeddings.weight"


def locate(folder: Path | None = None) -> Path:
    """The folder that holds the files. Downloads them unless it is given or they are in the hub's cache."""
    if folder:
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise TingchaoError(f"{folder} has no {missing[0]}. Copy it from huggingface.co/{NAME}.")
        return folder

    import httpx
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for name in FILES:
        path = try_to_load_from_cache(NAME, name, revision=REVISION)
        if not isinstance(path, str):
            logger.info("Downloading %s of the fact-checking encoder (570 MB in all, once)", name)
            try:
                path = hf_hub_download(NAME, name, revision=REVISION)
            except (OSError, httpx.HTTPError) as error:
                raise Outage(
                    f"The fact-checking encoder could not be downloaded ({type(error).__name__}). Go online, "
                    f"or copy {' and '.join(FILES)} from huggingface.co/{NAME} into a folder "
                    "and name it in TINGCHAO_CLAIMS__ENCODER."
                ) from error
    return Path(str(path)).parent


class Weights:
    """Read as they are asked for: most of the file is word vectors, of which few are used."""

    def __init__(self, folder: Path) -> None:
        path = folder / "model.safetensors"
        try:
            self._file = safe_open(path, "numpy")
        except SafetensorError as error:
            raise TingchaoError(f"{path} is damaged. Delete it and fetch it again.") from error

    def __getitem__(self, name: str) -> NDArray[np.float16]:
        return np.asarray(self._file.get_tensor(f"deberta.{name}"))  # type: ignore[no-untyped-call]

    def word_vectors(self, ids: NDArray[np.int64]) -> NDArray[np.float16]:
        table = self._file.get_slice(_WORD_VECTORS)  # type: ignore[no-untyped-call]
        return np.concatenate([table[token : token + 1] for token in ids.tolist()])
