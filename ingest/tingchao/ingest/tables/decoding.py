"""From a file's bytes to its lines, within limits."""

import codecs
import gzip
import io
import math
from collections.abc import Iterator
from typing import IO, Final

import charset_normalizer

from tingchao.ingest.tables.rows import BadFile, BadRow

MAX_LINE_LENGTH: Final = 1_000_000  # characters in a line, a CSV row or a JSON record
MAX_EXPANSION: Final = 500  # real exports shrink 3 to 30 times
ALWAYS_UNPACKED: Final = 4 * 2**20

TOO_LONG: Final = f"the row is longer than {MAX_LINE_LENGTH:,} characters"
UNDECODED: Final = "\udcff"  # stands for bytes that are not text; no encoding yields it
NOT_TEXT: Final = "the row holds bytes that are not text in the file's encoding. Mend it, or pass --encoding"

_ENCODINGS = ["utf_8", "gb18030", "cp950", "utf_16", "utf_32"]  # likeliest first
_SAMPLE_SIZE = 2**18

codecs.register_error("tingchao.mark", lambda error: (UNDECODED, error.end))


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise BadFile(f"it unpacks to over {MAX_EXPANSION} times its size. If that is right, unpack it first")


class _Unpacking(gzip.GzipFile):
    def __init__(self, packed: IO[bytes]) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._packed = packed

    def read1(self, size: int = -1) -> bytes:
        check_expansion(self.tell(), self._packed.tell())
        return super().read1(size)


def unpacked(file: IO[bytes]) -> IO[bytes]:
    return _Unpacking(file) if first_bytes(file, 2) == b"\x1f\x8b" else file  # type: ignore[return-value]


def first_bytes(file: IO[bytes], size: int) -> bytes:
    head = file.read(size)
    file.seek(0)
    return head


def as_text(file: IO[bytes], encoding: str | None = None) -> IO[str]:
    """Only CR and LF end a line, and both read as LF. Bytes that are not text read as `UNDECODED`."""
    return io.TextIOWrapper(file, encoding or _encoding_of(file), errors="tingchao.mark")


def lines_of(text: IO[str]) -> Iterator[tuple[int, str] | BadRow]:
    """Each line with its number. An overlong one is passed over without being held."""
    number = 0
    while line := text.readline(MAX_LINE_LENGTH + 1):
        number += 1
        if len(line) > MAX_LINE_LENGTH and line[-1] != "\n":
            while line and line[-1] != "\n":
                line = text.readline(MAX_LINE_LENGTH)
            yield BadRow(number, TOO_LONG)
        else:
            yield number, line.lstrip("\ufeff")  # appending to a file can leave a mark on any line


def _encoding_of(file: IO[bytes]) -> str:
    sample = first_bytes(file, _SAMPLE_SIZE)
    if len(sample) == _SAMPLE_SIZE:
        # Cut at a low byte, which ends a character in all of these encodings.
        sample = sample[: next((end for end in range(len(sample), 0, -2) if sample[end - 1] < 0x30), None)]
    # Real posts look as messy as a wrong decoding: so no threshold, and valid UTF-8 is always believed.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    ranks = [(m.encoding != "utf_8", m.chaos, _ENCODINGS.index(m.encoding)) for m in matches]
    return _ENCODINGS[min(ranks)[-1] if ranks else 0]
