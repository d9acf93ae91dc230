"""From a file's bytes to its lines, within limits."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from typing import IO, Final

import chardet

from tingchao.ingest.tables.rows import BadFile, BadRow

MAX_LINE_LENGTH: Final = 1_000_000  # characters in a line, a CSV row or a JSON record
MAX_EXPANSION: Final = 500  # real exports shrink 3 to 30 times
ALWAYS_UNPACKED: Final = 4 * 2**20

TOO_LONG: Final = f"the row is longer than {MAX_LINE_LENGTH:,} characters"
UNDECODED: Final = "\udcff"  # stands for bytes that are not text; no encoding yields it
NOT_TEXT: Final = "the row holds bytes that are not text in the file's encoding. Mend it, or pass --encoding"

_ENCODINGS = ["utf-8", "utf-8-sig", "gb18030", "big5hkscs", "utf-16", "utf-32"]
_HEAD_SIZE = 2**18
_CHINESE_IN_UTF_8 = re.compile(rb"[\0-\x7f]*+(?:[\xe2-\xf0][\x80-\xbf]{2,3}+[\0-\x7f]*+){2,}+")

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
    # A row that another program appended in UTF-8 often passes for GBK, and reads as nonsense.
    may_be_mixed = codecs.lookup(encoding := getattr(text, "encoding", "utf-8")).name.startswith(
        ("gb", "big5")
    )
    while line := text.readline(MAX_LINE_LENGTH + 1):
        number += 1
        if len(line) > MAX_LINE_LENGTH and line[-1] != "\n":
            while line and line[-1] != "\n":
                line = text.readline(MAX_LINE_LENGTH)
            yield BadRow(number, TOO_LONG)
        elif may_be_mixed and _CHINESE_IN_UTF_8.fullmatch(line.encode(encoding, "replace")):
            yield number, re.sub(r"[^\0-\x7f]", UNDECODED, line)
        else:
            yield number, line.lstrip("\ufeff")  # appending to a file can leave a mark on any line


def _encoding_of(file: IO[bytes]) -> str:
    return (
        chardet.detect(
            _sample(file), include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
        )["encoding"]
        or "utf-8"
    )


def _sample(file: IO[bytes]) -> bytes:
    """One fairly long line, because one damaged character in the sample rules the right encoding out."""
    head = first_bytes(file, _HEAD_SIZE)
    lines = sorted((line for line in head.splitlines() if not line.isascii()), key=_high_bytes)
    # UTF-16 and UTF-32, which hold zero bytes, cannot be split into lines before they are decoded.
    return lines[len(lines) * 3 // 4] if lines and b"\0" not in head[:100] else head


def _high_bytes(line: bytes) -> int:
    return len(line.translate(None, bytes(range(0x80))))
