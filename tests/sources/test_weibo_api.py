import pytest

from tests.sources.servers import TOKEN, Answer, WeiboApi, api_error


@pytest.fixture
def api(rig, time):
    with WeiboApi(time) as server:
        rig.configure(kind="weibo-api", url=server.url, search_url=server.url, token=TOKEN)
        rig.configure(timelines=["home"], requests_per_day=100_000)
        yield server


def test_a_timeline_is_read_past_short_pages_and_a_failure(rig, api):
    api.add_many(10)
    rig.poll()
    entries = api.add_many(230)
    api.hidden = {entry.id for entry in entries[100:110]}
    api.fail(api_error(10001), after=2)
    rig.poll()
    assert rig.is_("blind", "error 10001")
    api.recover()
    api.add_many(7)
    rig.poll()
    assert rig.ids() == [post_id for post_id in api.ids() if post_id not in api.hidden]
    assert rig.is_("ok")


def test_comments_name_their_post(rig, api):
    post = api.add()
    rig.configure(timelines=[], posts=[post.id])
    comments = api.add_many(120, under=post.id, ago=10**6)
    rig.poll()
    assert rig.ids() == [comment.id for comment in comments]
    assert {(comment.kind, comment.conversation) for comment in rig.log.posts} == {("comment", post.id)}


def test_search_goes_past_a_thousand_copies_of_one_sentence(rig, api, time):
    rig.configure(timelines=[], keywords=["夜市"])
    api.add(ago=7200)
    rig.poll()
    for how_many in (*[7] * 140, 160):
        api.add_many(how_many)
        time.wait(1)
    rig.poll()
    assert rig.ids() == api.ids()
    assert rig.is_("ok")


def test_the_default_quota_is_never_passed_however_often_it_restarts(rig, api):
    del rig.settings["requests_per_day"]
    api.calls_a_day = 100
    post = api.add()
    rig.configure(interval_seconds=1, posts=[post.id])
    for _ in range(160):
        api.add()
        api.add(under=post.id)
        rig.poll(after=600)
    assert "10023" not in str(rig.health.stretches)
    assert rig.is_("throttled", "waiting out its rate limit")
    rig.poll(after=10_000)
    rig.poll(after=10_000)
    assert rig.ids() == api.ids()


def test_one_listing_fits_the_default_quota(rig, api):
    del rig.settings["requests_per_day"]
    for _ in range(30):
        api.add_many(3)
        rig.poll()
    assert (len(api.requests), rig.health.stretches) == (30, ())


@pytest.mark.parametrize(
    ("answer", "condition", "goes_on"),
    [
        (api_error(10022), "throttled", True),
        (api_error("10024"), "throttled", True),
        (api_error(10009), "blind", True),
        (Answer(b"Bad Gateway", 502), "blind", True),
        (Answer({"items": []}), "blind", True),
        (api_error(21327), "blind", False),
        (api_error("10014"), "blind", False),
        (api_error(20101), "capped", True),
        (Answer([]), "ok", True),
    ],
)
def test_each_error_gets_its_own_response(rig, api, answer, condition, goes_on):
    api.add()
    api.fail(answer, times=1)
    rig.poll()
    assert rig.is_(condition)
    rig.poll()
    assert bool(rig.ids()) == goes_on


def test_a_post_that_is_gone_does_not_hold_up_the_others(rig, api):
    post = api.add()
    comment = api.add(under=post.id)
    rig.configure(timelines=[], posts=["5900016300311131", post.id])
    rig.poll()
    assert rig.ids() == [comment.id]
    assert rig.is_("capped", "5900016300311131")


def test_a_server_that_ignores_paging_ends_the_walk(rig, api):
    shown = [api.shown(entry) for entry in api.add_many(3)[::-1]]
    api.fail(Answer({"statuses": shown}))
    rig.poll()
    assert (len(api.requests), rig.ids()) == (2, api.ids())


def test_the_token_stays_out_of_addresses(rig, api):
    rig.poll()
    assert TOKEN not in str([request.query for request in api.requests])
