"""A bundle: the folder that holds a model for every task. It is all data, so loading runs no code."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tingchao.core.errors import TingchaoError
from tingchao.models.manifest import FORMAT, Design, HeadSpec, Manifest, ModelEntry, read_manifest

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

    def with_heads(self, heads: Mapping[str, HeadSpec]) -> Self:
        return replace(self, design=self.design.model_copy(update={"heads": dict(heads)}))

    def with_arrays(self, arrays: Arrays) -> Self:
        return replace(self, arrays={**self.arrays, **arrays})


@dataclass(frozen=True)
class Bundle:
    version: str
    models: Sequence[Model]

    def model_for(self, task: str) -> Model:
        return next(model for model in self.models if task in model.design.heads)


def superseded(models: Sequence[Model], newer: Model) -> list[Model]:
    """The models, with `newer` taking over its tasks."""
    return [*_without(models, newer.design.heads), newer]


def load_bundle(folder: Path | None = None) -> Bundle:
    """A built-in task that the folder has no model for is left to the shipped one."""
    shipped = _read_bundle(SHIPPED)
    if not folder:
        return shipped
    own = _read_bundle(folder.expanduser())
    borrowed = _without(shipped.models, {task for model in own.models for task in model.design.heads})
    return Bundle(f"{own.version}+{shipped.version}", [*own.models, *borrowed]) if borrowed else own


def _without(models: Sequence[Model], tasks: Container[str]) -> list[Model]:
    left = (
        model.with_heads({task: head for task, head in model.design.heads.items() if task not in tasks})
        for model in models
    )
    return [model for model in left if model.design.heads]


def _read_bundle(folder: Path) -> Bundle:
    try:
        fields = json.loads((folder / _MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise TingchaoError(f"The model in {folder} was made by a newer tingchao. Upgrade to use it.")
        manifest = read_manifest(fields)
        stored = np.load(folder / _WEIGHTS, allow_pickle=False)
        models = []
        for number, entry in enumerate(manifest.models):
            tokenizer, graph = (path.read_bytes() for path in _files_of(folder, number))
            if _digest(tokenizer + graph) != entry.checksum:
                raise ValueError(f"the files of model {number} are not those in its manifest")
            arrays = _StoredArrays(folder, stored, entry.arrays)
            models.append(Model(entry.design, tokenizer.decode(), graph, arrays))
    except _UNREADABLE as error:
        raise _not_a_bundle(folder, error) from error
    return Bundle(manifest.version, models)


def save_bundle(models: Sequence[Model], folder: Path, name: str) -> Bundle:
    """The version is `name` and a digest of all that decides an answer. The manifest is written last."""
    folder.mkdir(parents=True, exist_ok=True)
    stored: dict[str, NDArray[Any]] = {}
    entries = []
    for number, model in enumerate(models):
        digests = {}
        for key, array in model.arrays.items():
            digests[key] = _digest(f"{array.dtype}{array.shape}".encode() + array.tobytes())
            stored[digests[key]] = array
        contents = model.tokenizer.encode(), model.graph
        for path, content in zip(_files_of(folder, number), contents, strict=True):
            path.write_bytes(content)
        entries.append(ModelEntry(design=model.design, checksum=_digest(b"".join(contents)), arrays=digests))
    np.savez_compressed(folder / _WEIGHTS, allow_pickle=False, **stored)
    whole = _digest("".join(entry.model_dump_json() for entry in entries).encode())
    manifest = Manifest(version=f"{name}-{whole[:8]}", models=entries)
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


def _files_of(folder: Path, number: int) -> tuple[Path, Path]:
    return folder / f"{number}.tokenizer.json", folder / f"{number}.onnx"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _not_a_bundle(folder: Path, error: Exception) -> TingchaoError:
    return TingchaoError(
        f"{folder} is not a whole model bundle ({str(error).splitlines()[0]}). "
        "Name a folder that `tingchao train` wrote, or unset model.bundle for the shipped model."
    )
