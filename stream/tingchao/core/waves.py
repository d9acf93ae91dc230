"""Copy-paste waves: near-identical words from many voices. A signal, and never a duplicate."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from zlib import crc32

from tingchao.core.post import Post
from tingchao.core.text import fold

# Hashtags, emoticons, handles, links, digits and punctuation are what copiers vary.
_DECORATION = re.compile(r"#[^#]{1,64}#|\[[^\[\]]{1,12}\]|@用户|https?://[!-~]+|[\W\d_]")
_FEWEST_DISTINCT_CHARACTERS = 4  # anyone may write 哈哈哈哈 or 支持 unprompted
_LONGEST_COMPARED = 280
_LEAST_SIMILARITY = 0.6
_SKETCH_SIZE = 4
_RIVALS_TRIED = 8  # for each hash of the sketch, which keeps the work linear


@dataclass(frozen=True, slots=True)
class Wave:
    posts: tuple[Post, ...]  # oldest first

    @property
    def text(self) -> str:
        return self.posts[0].own_text

    @property
    def voices(self) -> int:
        return len({post.voice or post.key for post in self.posts})

    @property
    def first_at(self) -> datetime:
        return self.posts[0].created_at

    @property
    def last_at(self) -> datetime:
        return self.posts[-1].created_at


def find_waves(posts: Iterable[Post], min_voices: int = 3) -> list[Wave]:
    """The waves among the posts, largest first, whatever order the posts come in."""
    copies: dict[str, list[Post]] = {}
    for post in posts:
        wording = _DECORATION.sub("", fold(post.own_text[:_LONGEST_COMPARED]))
        if len(set(wording)) >= _FEWEST_DISTINCT_CHARACTERS:
            copies.setdefault(wording, []).append(post)

    # The commonest wording leads its wave. Similar wordings share their smallest trigram hashes.
    clusters: list[list[Post]] = []
    leaders: dict[int, list[tuple[set[str], list[Post]]]] = {}
    for wording in sorted(copies, key=lambda wording: (-len(copies[wording]), wording)):
        pairs = _grams(wording, 2)
        sketch = sorted(crc32(gram.encode()) for gram in _grams(wording, 3))[:_SKETCH_SIZE]
        rivals = (rival for value in sketch for rival in leaders.get(value, ())[:_RIVALS_TRIED])
        cluster = next((members for theirs, members in rivals if _are_alike(pairs, theirs)), None)
        if cluster is None:
            clusters.append(cluster := [])
            for value in sketch:
                leaders.setdefault(value, []).append((pairs, cluster))
        cluster.extend(copies[wording])

    waves = (
        Wave(tuple(sorted(cluster, key=lambda post: (post.created_at, post.key))))
        for cluster in clusters
        if len(cluster) >= min_voices
    )
    return sorted((wave for wave in waves if wave.voices >= min_voices), key=lambda wave: -len(wave.posts))


def _grams(text: str, size: int) -> set[str]:
    return {text[start : start + size] for start in range(len(text) - size + 1)}


def _are_alike(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return shared >= _LEAST_SIMILARITY * (len(one) + len(other) - shared)
