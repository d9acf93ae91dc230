"""The two ways to run a model, and the choice between them."""

import ctypes
import os
import sys
from concurrent.futures import Executor, ThreadPoolExecutor
from importlib.util import find_spec
from typing import Literal

from tingchao.core.errors import TingchaoError
from tingchao.models.scoring import OpenBackend


def choose_backend(name: Literal["auto", "onnx", "torch"]) -> OpenBackend:
    if name == "torch" or (name == "auto" and _torch_sees_a_gpu()):
        require_extra("torch")
        from tingchao.models.backends.pytorch import TorchBackend

        return lambda model, cores: TorchBackend(model)
    from tingchao.models.backends.onnx_runtime import OnnxBackend

    return OnnxBackend


def core_pool(threads: int | None = None) -> Executor:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return ThreadPoolExecutor(threads or usable, "inference")


def require_extra(*packages: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        raise TingchaoError(
            f"This needs {', '.join(missing)}. Install tingchao with its extra, tingchao[torch]."
        )


def _torch_sees_a_gpu() -> bool:
    # Importing torch takes seconds, so the driver is looked for first.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        import torch
    except (OSError, ImportError):
        return False
    return torch.cuda.is_available()
