"""An upload on disk under no name, so that nothing of it outlives the process, however that ends."""

import io
import os
from pathlib import Path
from typing import IO, Any, Self


class NamelessFile(type(Path())):  # type: ignore[misc]  # `Path` itself takes no subclass before Python 3.12
    """Gives an open temporary file the part of a path's interface that importing reads it through."""

    _file: IO[bytes]

    @classmethod
    def called(cls, name: str, file: IO[bytes]) -> Self:
        """`name` only tells the format. The caller closes the file."""
        path: Self = cls(name)
        path._file = file
        return path

    def open(self, *_: Any, **__: Any) -> Any:
        """For reading bytes."""
        return io.BufferedReader(_Reader(self._file))

    def stat(self, **_: Any) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def exists(self, **_: Any) -> bool:
        return True

    def is_dir(self, **_: Any) -> bool:
        return False


class _Reader(io.RawIOBase):
    """Keeps a position of its own: a file is searched for its order of dates while it is being read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position
