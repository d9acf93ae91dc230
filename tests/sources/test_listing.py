"""The walk against a listing that grows, fails and restarts at random."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tests.factories import make_post
from tingchao.core.errors import Outage
from tingchao.ingest.sources.listing import ListingCursor, ListingPage, walk
from tingchao.ingest.sources.poll_state import Pace
from tingchao.ingest.sources.settings import RateLimit
from tingchao.ingest.sources.weibo_items import Item

# Before each request, some posts appear. Then it succeeds, fails, or is answered with an empty page.
requests = st.lists(
    st.tuples(st.integers(0, 9), st.sampled_from(["ok", "ok", "ok", "fail", "empty"])), max_size=40
)


@given(requests, st.integers(1, 5))
def test_each_post_comes_once_unless_a_gap_was_reported(script, size):
    listing, delivered, gaps = [Item(id=1)], [], []
    stored = ListingCursor(reached=1, seen={1}).model_dump_json()
    script = iter(script)

    def fetch(position):
        posted, outcome = next(script, (0, "ok"))
        listing[:0] = [Item(id=len(listing) + offset) for offset in range(posted, 0, -1)]
        if outcome == "fail":
            raise Outage
        (page,) = position or (0,)
        return ListingPage(
            [] if outcome == "empty" else listing[page * size : (page + 1) * size], (page + 1,)
        )

    for _ in range(43):
        with suppress(Outage):
            for page in walk(
                "posts", ListingCursor.model_validate_json(stored), fetch, lambda i: make_post(i.id)
            ):
                delivered += [int(post.id) for post in page.posts]
                gaps += filter(None, [page.missed])
                stored = page.cursors["posts"].model_dump_json()
    assert len(set(delivered)) == len(delivered)
    assert sorted(delivered) == list(range(2, len(listing) + 1)) or len(gaps) >= 3


def test_the_cursor_stays_small():
    progress = ListingCursor(reached=1, seen=set(range(1, 5001)), top=5000)
    progress.finish(0)
    assert (len(progress.seen), progress.floor) == (1000, 4000)
    assert not progress.is_new(Item(id=17))


@given(st.lists(st.integers(0, 50), max_size=40), st.integers(1, 20), st.integers(1, 5))
def test_no_stretch_of_time_holds_more_requests_than_the_limit(rests, spacing, burst):
    pace, limit, now, made = Pace(), RateLimit(spacing, burst), 1000.0, []
    for rest in rests:
        now += rest
        now += pace.delay(limit, now)
        pace.spend(limit, now)
        made.append(now)
        assert all(len(made) - index <= burst + (now - then) / spacing for index, then in enumerate(made))
