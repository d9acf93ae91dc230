"""A bundle: the folder that holds a model for every task. It is all data, so loading runs no code."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tingchao.core.analysis import Task
from tingchao.core.errors import TingchaoError
from tingchao.models.manifest import FORMAT, Design, Entry, HeadSpec, Manifest

SHIPPED = Path(__file__).parent / "shipped"
_MANIFEST = "manifest.json"
_WEIGHTS = "weights.npz"
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Model:
    """The ONNX graph holds no weights: both back ends take theirs from `arrays`."""

    design: Design
    tokenizer: str
    graph: bytes
    arrays: Arrays

    def with_heads(self, heads: Mapping[Task, HeadSpec]) -> Self:
        return replace(self, design=self.design.model_copy(update={"heads": dict(heads)}))

    def with_arrays(self, arrays: Arrays) -> Self:
        return replace(self, arrays={**self.arrays, **arrays})


@dataclass(frozen=True)
class Bundle:
    version: str
    models: Sequence[Model]

    def model_for(self, task: Task) -> Model:
        return next(model for model in self.models if task in model.design.heads)


def superseded(models: Sequence[Model], newer: Model) -> list[Model]:
    """The models, with `newer` taking over its tasks."""
    older = (
        model.with_heads({t: head for t, head in model.design.heads.items() if t not in newer.design.heads})
        for model in models
    )
    return [*(model for model in older if model.design.heads), newer]


def load_bundle(folder: Path | None = None) -> Bundle:
    folder = folder.expanduser() if folder else SHIPPED
    try:
        fields = json.loads((folder / _MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise TingchaoError(f"The model in {folder} was made by a newer tingchao. Upgrade to use it.")
        manifest = Manifest.model_validate(fields)
        stored = np.load(folder / _WEIGHTS, allow_pickle=False)
        models = [
            Model(
                entry.design,
                (folder / f"{number}.tokenizer.json").read_text(encoding="utf-8"),
                (folder / f"{number}.onnx").read_bytes(),
                _StoredArrays(folder, stored, entry.arrays),
            )
            for number, entry in enumerate(manifest.models)
        ]
    except _UNREADABLE as error:
        raise _not_a_bundle(folder, error) from error
    return Bundle(manifest.version, models)


def save_bundle(models: Sequence[Model], folder: Path, name: str) -> Bundle:
    """The version is `name` and a digest of all that decides an answer. The manifest is written last."""
    folder.mkdir(parents=True, exist_ok=True)
    stored: dict[str, NDArray[Any]] = {}
    entries = []
    whole = hashlib.sha256()
    for number, model in enumerate(models):
        digests = {}
        for key, array in model.arrays.items():
            digests[key] = hashlib.sha256(
                f"{array.dtype}{array.shape}".encode() + array.tobytes()
            ).hexdigest()[:16]
            stored[digests[key]] = array
        entries.append(Entry(design=model.design, arrays=digests))
        (folder / f"{number}.tokenizer.json").write_text(model.tokenizer, encoding="utf-8")
        (folder / f"{number}.onnx").write_bytes(model.graph)
        whole.update(f"{entries[-1].model_dump_json()}{model.tokenizer}".encode())
    np.savez_compressed(folder / _WEIGHTS, allow_pickle=False, **stored)
    manifest = Manifest(version=f"{name}-{whole.hexdigest()[:8]}", models=entries)
    (folder / _MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return Bundle(manifest.version, models)


class _StoredArrays(Arrays):
    """Unpacks an array when it is asked for, so that a model which is never used costs nothing."""

    def __init__(self, folder: Path, stored: Arrays, digests: Mapping[str, str]) -> None:
        self._folder, self._stored, self._digests = folder, stored, digests

    def __getitem__(self, name: str) -> NDArray[Any]:
        digest = self._digests[name]
        try:
            return self._stored[digest]
        except _UNREADABLE as error:
            raise _not_a_bundle(self._folder, error) from error

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


def _not_a_bundle(folder: Path, error: Exception) -> TingchaoError:
    return TingchaoError(
        f"{folder} is not a whole model bundle ({str(error).splitlines()[0]}). "
        "Name a folder that `tingchao train` wrote, or unset model.bundle for the shipped model."
    )
