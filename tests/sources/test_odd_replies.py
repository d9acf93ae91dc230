"""Whatever a server sends, a source reports a condition, and the process goes on."""

from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.sources.servers import COOKIE, TOKEN, Mastodon, WeiboApi, WeiboSite
from tingchao.ingest.sources.poll_state import resume

ODD = [None, True, -1, 0, 10**30, 1e308, "", "²", "9" * 5000, "刚刚", [], [None], {}, {"id": []}]
SOURCES = {
    WeiboSite: {"kind": "weibo", "cookie": COOKIE, "keywords": ["夜市"], "follow_comments_per_hour": 1},
    WeiboApi: {"kind": "weibo-api", "token": TOKEN, "keywords": ["夜市"], "timelines": ["home"]},
    Mastodon: {"kind": "mastodon", "hashtags": ["NightMarket"]},
}


def places(value):
    """Each (container, key) in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("service", SOURCES)
def test_one_odd_value_in_a_reply_stops_nothing(rig, time, service):
    with service(time) as server:
        rig.configure(url=server.url, **SOURCES[service])
        if service is WeiboApi:
            rig.configure(search_url=server.url, requests_per_day=10**6)
        first = server.add()
        if service is WeiboSite:
            server.add_many(3, "评论", under=first.id)
            server.add("夜市" * 100, repost_of=first)

        @settings(max_examples=25, suppress_health_check=list(HealthCheck))
        @given(st.integers(0, 8), st.integers(0, 10**6), st.sampled_from(ODD))
        def poll_with(request_number, place_number, odd):
            def spoil(request):
                answer = deepcopy(server.answer(request))
                if len(server.requests) == request_number + 1 and (found := list(places(answer.body))):
                    container, key = found[place_number % len(found)]
                    container[key] = odd
                return answer

            rig.state.remove_all("source-cursors")
            resume(rig.state, "news")
            server.requests.clear()
            server.interfere = spoil
            assert rig.poll(after=1)
            rig.poll(after=100)

        poll_with()
