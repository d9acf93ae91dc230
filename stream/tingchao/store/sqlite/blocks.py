"""Posts in blocks, each summarised as columns of numbers.

SQLite needs half a second to group a million rows, and a dashboard page groups them many times over.
NumPy needs hundredths. So queries read columns, which are derived from the `marks` table: a full block's
are saved beside it, and those of a block that has changed since are worked out by whoever asks.
"""

import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Final, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from tingchao.core.analysis import Stance
from tingchao.core.tasks import STANCE
from tingchao.store.encoding import chosen_labels
from tingchao.store.facts import fingerprint
from tingchao.store.sqlite.database import json_array, replace_rows
from tingchao.store.sqlite.labels import Codes, label_codes

BLOCK_SIZE = 4096
NOTHING: Final = -1  # in place of a fingerprint or a count

_CACHE_BYTES: Final = 128 * 2**20
_CACHE_ENTRIES: Final = 50_000

# A post has one entry in each plain column, and one for each of its topics and stances in the `topic.`
# and `target.` columns, where `row` says whose it is. Names are fingerprints. Each task adds a plain column
# of label codes, named `task.` and its name.
_TYPES: Final = {
    "id": "<i8",
    "at": "<f8",
    "written_at": "<f8",
    "timed": "?",
    "likes": "<i8",
    "certainty": "<f4",
    "post": "<i8",
    "platform": "<i8",
    "conversation": "<i8",
    "scored": "?",
    "topic.row": "<u2",
    "topic.name": "<i8",
    "target.row": "<u2",
    "target.name": "<i8",
    "target.stance": "u1",
    "target.taught": "?",
}
_CODE: Final = np.dtype("<u2")
STANCE_CODES: Final = {label: code for code, label in enumerate(STANCE.label_names, start=1)}

Column = NDArray[Any]


class Block(NamedTuple):
    number: int
    revision: int
    packed: bool


class Containing(NamedTuple):
    """Names the column that says which posts hold all of some folded words."""

    words: frozenset[str]


def reserve_ids(connection: sqlite3.Connection, run: str, count: int) -> list[int]:
    ids: list[int] = []
    while len(ids) < count:
        open_block = "SELECT number, filled FROM blocks WHERE run = ? AND filled < ? AND NOT packed"
        if not (found := connection.execute(open_block, (run, BLOCK_SIZE)).fetchone()):
            connection.execute("INSERT INTO blocks (run) VALUES (?)", (run,))
            continue
        number, filled = found
        end = min(BLOCK_SIZE, filled + count - len(ids))
        connection.execute("UPDATE blocks SET filled = ? WHERE number = ?", (end, number))
        ids += range(number * BLOCK_SIZE + filled, number * BLOCK_SIZE + end)
    return ids


def note_writes(connection: sqlite3.Connection, times: dict[int, float], written_at: float) -> None:
    """Record that the posts with these ids and creation times are new or changed."""
    by_block: dict[int, list[float]] = {}
    for post_id, at in times.items():
        by_block.setdefault(post_id // BLOCK_SIZE, []).append(at)
    for number, moments in by_block.items():
        connection.execute(
            """UPDATE blocks SET revision = revision + 1, packed = 0,
                first = min(ifnull(first, :first), :first), last = max(ifnull(last, :last), :last),
                written_at = max(ifnull(written_at, 0), :written_at)
            WHERE number = :number""",
            {"first": min(moments), "last": max(moments), "written_at": written_at, "number": number},
        )


def pack_stale(connection: sqlite3.Connection, limit: int) -> int:
    """Save the columns of up to `limit` full blocks that have changed. Returns how many."""
    # The longest untouched first: a block that every crawl changes is not worth saving yet.
    query = "SELECT number FROM blocks WHERE NOT packed AND filled = ? ORDER BY written_at LIMIT ?"
    stale = connection.execute(query, (BLOCK_SIZE, limit)).fetchall()
    for (number,) in stale:
        _pack(connection, number)
    return len(stale)


def note_deletions(connection: sqlite3.Connection, ids: Iterable[int]) -> None:
    for number in {post_id // BLOCK_SIZE for post_id in ids}:
        rebuild(connection, number)


def rebuild(connection: sqlite3.Connection, number: int) -> None:
    """Leave nothing of a block's saved columns that its marks do not bear out."""
    connection.execute("DELETE FROM columns WHERE block = ?", (number,))
    connection.execute("UPDATE blocks SET revision = revision + 1 WHERE number = ?", (number,))
    if not connection.execute(f"SELECT 1 FROM marks WHERE {in_block(number)}").fetchone():
        connection.execute("DELETE FROM blocks WHERE number = ?", (number,))
    elif connection.execute("SELECT packed FROM blocks WHERE number = ?", (number,)).fetchone()[0]:
        _pack(connection, number)


class ColumnCache:
    """The columns read most recently. An entry is for one revision of a block, so it cannot go stale."""

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[int, str | Containing], tuple[int, bytes]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()  # held while loading, so that threads share the work

    def read(self, connection: sqlite3.Connection, block: Block, name: str | Containing) -> bytes:
        key = block.number, name
        with self._lock:
            entry = self._entries.get(key)
            if entry and entry[0] == block.revision:
                self._entries.move_to_end(key)
                return entry[1]
            columns = _load(connection, block, name)
            for loaded, data in columns.items():
                _, replaced = self._entries.pop((block.number, loaded), (None, b""))
                self._entries[block.number, loaded] = (block.revision, data)
                self._bytes += len(data) - len(replaced)
            while self._bytes > _CACHE_BYTES or len(self._entries) > _CACHE_ENTRIES:
                self._bytes -= len(self._entries.popitem(last=False)[1][1])
            return columns[name]


class Frame:
    """Some blocks end to end, as one transaction sees them."""

    def __init__(self, connection: sqlite3.Connection, columns: ColumnCache, blocks: Sequence[Block]) -> None:
        self.connection = connection
        self._columns = columns
        self._blocks = blocks
        self._read: dict[str | Containing, list[bytes]] = {}

    def __len__(self) -> int:
        return sum(self._sizes)

    def __getitem__(self, name: str | Containing) -> Column:
        return np.frombuffer(
            b"".join(self._pieces(name)), "?" if isinstance(name, Containing) else _TYPES[name]
        )

    @cached_property
    def codes(self) -> Codes:
        return label_codes(self.connection)

    def labels(self, task: str) -> Column:
        """For each row, the code of its label."""
        pieces = zip(self._pieces(f"task.{task}"), self._sizes, strict=True)
        # A block in which no post has the task has no column for it.
        filled = [codes or bytes(size * _CODE.itemsize) for codes, size in pieces]
        return np.frombuffer(b"".join(filled), _CODE)

    def owners(self, link: str) -> Column:
        """For each entry of the `topic.` or `target.` columns, the frame's row of its post."""
        sizes = np.array(self._sizes, np.int64)
        entries = [len(piece) // 2 for piece in self._pieces(f"{link}.row")]
        owners: Column = np.repeat(sizes.cumsum() - sizes, entries) + self[f"{link}.row"]
        return owners

    @cached_property
    def _sizes(self) -> list[int]:
        return [len(piece) for piece in self._pieces("timed")]

    def _pieces(self, name: str | Containing) -> list[bytes]:
        if name not in self._read:
            self._read[name] = [self._columns.read(self.connection, block, name) for block in self._blocks]
        return self._read[name]


def _load(
    connection: sqlite3.Connection, block: Block, name: str | Containing
) -> dict[str | Containing, bytes]:
    if isinstance(name, Containing):
        return {name: _search(connection, block.number, name.words)}
    if block.packed:
        query = "SELECT data FROM columns WHERE block = ? AND name = ?"
        saved = connection.execute(query, (block.number, name)).fetchone()
        return {name: saved[0] if saved else b""}
    return dict([(name, b""), *_derive(connection, block.number)])


def _search(connection: sqlite3.Connection, number: int, words: frozenset[str]) -> bytes:
    holds_all = " AND ".join(["instr(folded, ?) > 0"] * len(words))
    (found,) = connection.execute(
        f"""SELECT ifnull(group_concat({holds_all}, ''), '')
        FROM (SELECT folded FROM texts WHERE {in_block(number)} ORDER BY id)""",
        [word.encode() for word in words],
    ).fetchone()
    return bytes(found.encode().translate(bytes.maketrans(b"01", b"\0\1")))


def _pack(connection: sqlite3.Connection, number: int) -> None:
    connection.execute("DELETE FROM columns WHERE block = ?", (number,))  # a task may have left the block
    saved = [(number, name, data) for name, data in _derive(connection, number) if data]
    replace_rows(connection, "columns", saved)
    connection.execute("UPDATE blocks SET packed = 1 WHERE number = ?", (number,))


def _derive(connection: sqlite3.Connection, number: int) -> list[tuple[str, bytes]]:
    item = "printf('[%d,%s,%s]', id, facts, mark)"
    rows = sorted(orjson.loads(json_array(connection, item, f"marks WHERE {in_block(number)}")))
    ids, facts, marks = zip(*rows, strict=True)
    written_at, timed, likes, certainty, posts = zip(*facts, strict=True)
    keys, at, topic_lists, conversations, _, _, layouts, choices, _, stance_lists = zip(*marks, strict=True)
    topics = [(row, topic) for row, names in enumerate(topic_lists) for topic in names]
    stances = [(row, Stance(*stance)) for row, found in enumerate(stance_lists) for stance in found]
    code_of = cache(fingerprint)
    columns: dict[str, Sequence[float]] = {
        "id": ids,
        "at": at,
        "written_at": written_at,
        "timed": timed,
        "likes": [NOTHING if count is None else count for count in likes],
        "certainty": certainty,
        "post": posts,
        "platform": [code_of(key.partition(":")[0]) for key in keys],
        "conversation": [code_of(name) if name else NOTHING for name in conversations],
        "scored": list(map(bool, layouts)),
        "topic.row": [row for row, _ in topics],
        "topic.name": [code_of(topic) for _, topic in topics],
        "target.row": [row for row, _ in stances],
        "target.name": [code_of(stance.target) for _, stance in stances],
        "target.stance": [STANCE_CODES[stance.label] for _, stance in stances],
        "target.taught": [stance.taught for _, stance in stances],
    }
    return [
        *((name, np.array(values, _TYPES[name]).tobytes()) for name, values in columns.items()),
        *_task_columns(label_codes(connection), zip(layouts, choices, strict=True)),
    ]


def _task_columns(codes: Codes, headers: Iterable[tuple[str, str]]) -> Iterator[tuple[str, bytes]]:
    # Most posts share their labels with many others, so each combination is looked up once.
    places: dict[tuple[str, str], int] = {}
    combination_of = np.array([places.setdefault(header, len(places)) for header in headers])
    combinations = [chosen_labels(*header) for header in places]
    for task, code_of in codes.items():
        found = np.array([code_of[labels[task]] if task in labels else 0 for labels in combinations], _CODE)
        yield f"task.{task}", found[combination_of].tobytes() if found.any() else b""


def in_block(number: int) -> str:
    return f"id BETWEEN {number * BLOCK_SIZE} AND {(number + 1) * BLOCK_SIZE - 1}"
