"""The `Store` protocol on a search server."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from tingchao.core.clock import BEIJING, in_beijing
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.core.record import LIVE, Record
from tingchao.core.store import Grouping, Mark, Order, Span, Tally
from tingchao.store.elastic.client import CONFLICT, NOT_FOUND, Action, Client, Json, conditional_write
from tingchao.store.elastic.documents import Documents, voice_secret
from tingchao.store.elastic.indices import MAPPING_VERSION, Indices, document_id
from tingchao.store.elastic.migration import migrate
from tingchao.store.elastic.queries import BY_TIME_AND_KEY, SCORED, SORTS, query
from tingchao.store.elastic.state import ElasticState
from tingchao.store.elastic.tallies import Counting, group_field, largest_first, largest_groups
from tingchao.store.facts import MAX_PAGE_END, changes, in_chunks, moves, revisions
from tingchao.store.settings import ElasticsearchSettings

_CREATED = 201
_MOST_TERMS = 10_000
_FETCHED = "record,internal.written_at"


class ElasticStore:
    """Opening it makes no request, so a process can start while the server is down."""

    def __init__(self, settings: ElasticsearchSettings) -> None:
        self._client = Client(settings)
        self._indices = Indices(
            self._client, settings, lambda posts: migrate(self._client, posts, self.state)
        )
        self.state: ElasticState = ElasticState(self._client, self._indices)

    def setup(self) -> None:
        """Create the templates and indices that are missing, and migrate older ones. Repeatable."""
        self._indices.create()
        self._indices.migrate_posts()

    def describe(self) -> str:
        """The server and what it holds, in one line. Raises if the store is not usable. Creates nothing."""
        if missing := self._indices.missing():
            raise TingchaoError(f"{self._client.url} has no index {missing[0]}. Run `tingchao setup`.")
        nodes = self._client.request("GET", "/_cat/nodes?h=version&format=json")
        health = self._client.request("GET", f"/_cluster/health/{self._posts}")["status"]
        return (
            f"{self._client.url}, version {min(node['version'] for node in nodes)}, {len(nodes)} node(s),"
            f" health {health}, mapping {MAPPING_VERSION}, {self.count(Filter()):,} live posts"
        )

    def drop(self) -> None:
        """Delete every index and template of this prefix, with all that they hold."""
        self._indices.drop()
        vars(self).pop("_documents", None)

    def upsert(self, records: Sequence[Record], run: str = LIVE) -> int:
        new = 0
        while records:  # those that another process wrote in between go round again
            stored, documents = self._fetch([record.post.key for record in records], run)
            statuses = self._write(changes(stored, records), documents, run, time.time())
            new += sum(status == _CREATED for status in statuses.values())
            records = [record for record in records if statuses.get(record.post.key) == CONFLICT]
        return new

    def revise(self, records: Sequence[Record], run: str = LIVE) -> list[Record]:
        outdated = []
        while records:  # as in `upsert`; a deletion in between is a conflict too
            stored, documents = self._fetch([record.post.key for record in records], run)
            changed, overtaken = revisions(stored, records)
            outdated += overtaken
            statuses = self._write(changed, documents, run, None)
            records = [record for record in records if statuses.get(record.post.key) == CONFLICT]
        return outdated

    def refile(self, posts: Sequence[Post], run: str = LIVE, *, news: bool = True) -> None:
        while posts:  # as in `revise`
            stored, documents = self._fetch([post.key for post in posts], run)
            statuses = self._write(moves(stored, posts), documents, run, time.time() if news else None)
            posts = [post for post in posts if statuses.get(post.key) == CONFLICT]

    def filed_under(self, keys: Sequence[str], run: str = LIVE) -> list[Post]:
        self.refresh()
        found = []
        for chunk in in_chunks(keys, _MOST_TERMS):
            ids = {"terms": {"conversation": [key.partition(":")[2] for key in chunk]}}
            matching = query(Filter(run=run), self.state, ids)
            body = {"query": matching, "sort": ["key"], "_source": ["record"]}
            for hits in self._client.pages(self._posts, body, 2000):
                found += [record.post for record in self._documents.records(hits)]
        wanted = set(keys)
        return [p for p in found if p.conversation != p.id and f"{p.platform}:{p.conversation}" in wanted]

    def get(self, keys: Sequence[str], run: str = LIVE) -> dict[str, Record]:
        return self._fetch(keys, run)[0]

    def refresh(self) -> None:
        self._client.refresh(self._posts)

    def count(self, where: Filter) -> int:
        answer = self._search({"size": 0, "query": query(where, self.state), "track_total_hits": True})
        return int(answer["hits"]["total"]["value"])

    def span(self, where: Filter) -> Span | None:
        body = {
            "size": 0,
            "query": query(where, self.state),
            "aggs": {"at": {"stats": {"field": "internal.at"}}},
        }
        times = self._search(body)["aggregations"]["at"]
        if not times["count"]:
            return None
        return Span(*(datetime.fromtimestamp(times[end], BEIJING) for end in ("min", "max")))

    def tally(
        self,
        where: Filter,
        *,
        by: Grouping | None = None,
        every: timedelta | None = None,
        top: int | None = None,
    ) -> list[Tally]:
        if every and every < timedelta(days=1):
            where = where.but(timed=True)
        field, matching, kept = by and group_field(by, where.taught), query(where, self.state), None
        if field and top is not None:
            kept = set(largest_groups(self._client, self._posts, matching, field, top))
            matching = query(where, self.state, {"terms": {field: sorted(kept)}})
        counting = Counting(self._client, self._posts, matching, every)
        found = counting.stances(where.taught) if by == "target" else counting.labels(field)
        # The posts of the largest groups may belong to other groups as well.
        return largest_first([tally for tally in found if kept is None or tally.group in kept])

    def page(
        self, where: Filter, *, order: Order = "newest", limit: int = 50, offset: int = 0
    ) -> list[Record]:
        size = min(limit, MAX_PAGE_END - offset)
        if size <= 0:
            return []
        matching = (
            query(where, self.state, SCORED) if order in ("uncertain", "random") else query(where, self.state)
        )
        body = {"query": matching, "sort": SORTS[order], "from": offset, "size": size, "_source": ["record"]}
        return self._documents.records(self._search(body)["hits"]["hits"])

    def scan(self, where: Filter) -> Iterator[Record]:
        for hits in self._pages(where, {"_source": ["record"]}, 2000):
            yield from self._documents.records(hits)

    def marks(self, where: Filter) -> Iterator[Mark]:
        # From the column store, which spares the server from unpacking whole documents.
        for hits in self._pages(where, {"stored_fields": "_none_", "docvalue_fields": ["internal.mark"]}):
            yield from map(self._documents.mark, hits)

    def hours_written(self, since: datetime, run: str = LIVE) -> list[datetime]:
        written = {"range": {"internal.written_at": {"gte": in_beijing(since).timestamp()}}}
        matching = query(Filter(run=run), self.state, written)
        return Counting(self._client, self._posts, matching, timedelta(hours=1)).starts()

    def delete(self, where: Filter) -> int:
        self.refresh()
        deleted = 0
        for hits in self._pages(where, {"stored_fields": "_none_"}):
            ids = [document_id(where.run, hit["sort"][1]) for hit in hits]
            statuses = self._client.bulk(self._posts, (Action({"delete": {"_id": i}}) for i in ids))
            deleted += len(statuses) - statuses.count(NOT_FOUND)
        self.refresh()
        return deleted

    def close(self) -> None:
        self._client.close()

    @property
    def _posts(self) -> str:
        return self._indices["posts"]

    @cached_property
    def _documents(self) -> Documents:
        return Documents(voice_secret(self.state))

    def _fetch(self, keys: Sequence[str], run: str) -> tuple[dict[str, Record], dict[str, Json]]:
        """The records, and the documents that they were read from. Both by key."""
        records, documents = {}, {}
        for chunk in in_chunks(keys):
            found = self._client.fetch(self._posts, [document_id(run, key) for key in chunk], _FETCHED)
            for record, document in zip(self._documents.records(found), found, strict=True):
                records[record.post.key], documents[record.post.key] = record, document
        return records, documents

    def _write(
        self, records: Mapping[str, Record], read: Mapping[str, Json], run: str, written_at: float | None
    ) -> dict[str, int]:
        """The status of each write, which conflicts unless the document is still as it was read.

        With no `written_at`, each document keeps its own.
        """
        actions = []
        for key, record in records.items():
            at = written_at or read[key]["_source"]["internal"]["written_at"]
            source = self._documents.source(record, run, at)
            actions.append(conditional_write(document_id(run, key), source, read.get(key)))
        return dict(zip(records, self._client.bulk(self._posts, actions), strict=True))

    def _search(self, body: Json) -> Json:
        return self._client.search(self._posts, body)

    def _pages(self, where: Filter, fields: Json, size: int = 10_000) -> Iterator[list[Json]]:
        body = {"query": query(where, self.state), "sort": BY_TIME_AND_KEY, **fields}
        return self._client.pages(self._posts, body, size)
