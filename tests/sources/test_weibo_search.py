from itertools import pairwise

import pytest

from tests.sources.servers import EMPTY, MENTIONED, NAME, SIGN_IN, Answer
from tingchao.core.topics import Topic, watched_topics

SEARCH = "/api/container/getIndex"


def test_a_post_arrives_whole_and_anonymous(rig, site):
    emoticon, mention = "<img alt=[doge] />", f"<a href='/n/{MENTIONED}'>@{MENTIONED}</a>"
    original = site.add("原帖", ago=60)
    entry = site.add(f"#夜市搬迁# 支持{emoticon}//{mention}:不好", repost_of=original)
    rig.poll()
    (post,) = rig.log.posts
    assert post.text == "#夜市搬迁# 支持[doge]//@用户:不好"
    assert (post.id, post.created_at, post.kind, post.parent_id) == (
        entry.id,
        entry.at,
        "repost",
        original.id,
    )
    assert (post.topics, post.source, post.likes) == (("夜市", "夜市搬迁"), "news", 12_000)
    assert post.voice
    assert rig.health.last_post_at == entry.at


def test_nothing_is_missed_or_repeated_while_people_post_during_a_poll(rig, site):
    site.add_many(25)
    rig.poll()
    site.add_many(95)
    site.interfere = lambda request: site.add_many(3) and None
    rig.poll()
    site.recover()
    rig.poll()
    assert rig.ids() == site.ids()
    assert rig.is_("ok")


def test_a_quiet_keyword_costs_one_page(rig, site):
    rig.configure(follow_threads=0)
    site.add_many(30, ago=7200)
    rig.poll()
    site.requests.clear()
    rig.poll()
    assert len(site.requests) == 1


def test_the_first_poll_goes_back_as_far_as_it_is_told(rig, site):
    entries = [site.add(ago=60 * minutes + 30) for minutes in range(200)]
    rig.poll(after=0)
    rig.poll()
    assert rig.ids() == sorted(entry.id for entry in entries[:70])


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_pinned_old_post_stops_nothing(rig, site, is_marked):
    site.add(ago=10**7, is_pinned=True)
    if not is_marked:
        shown = site.shown
        site.shown = lambda entry: shown(entry) | {"mblogtype": 0}
    site.add_many(35)
    rig.poll()
    site.add_many(35)
    rig.poll()
    assert rig.ids() == site.ids()


def test_a_post_that_search_takes_in_late_is_found(rig, site):
    site.add_many(20)
    late = site.add(is_listed=False)
    site.add_many(4)
    for _ in range(3):
        rig.poll()
    late.is_listed = True
    site.add_many(8)
    rig.poll()
    assert rig.ids() == site.ids()


def test_a_poll_that_was_cut_off_goes_on_where_it_was_though_posts_were_deleted(rig, site):
    site.add_many(5, ago=7200)
    rig.poll()
    entries = site.add_many(80)
    site.fail(Answer(status=502), after=4)
    rig.poll()
    assert rig.is_("blind", "HTTP 502")
    for entry in entries[-6:]:
        entry.is_listed = False
    site.recover()
    site.requests.clear()
    rig.poll()
    assert site.requests[0].query["page"] == "4"
    assert rig.ids() == site.ids()
    assert rig.is_("ok")


def test_a_page_that_is_empty_by_mistake_leaves_no_gap(rig, site):
    site.add_many(5, ago=7200)
    rig.poll()
    site.add_many(50)
    site.fail(EMPTY, after=2, times=1)
    rig.poll()
    assert rig.is_("capped", "search for 夜市")
    rig.poll()
    assert rig.ids() == site.ids()
    assert rig.is_("ok")


def test_more_than_the_site_lists_is_reported(rig, site):
    site.add_many(5, ago=7200)
    rig.poll()
    site.add_many(520)
    rig.poll()
    assert rig.is_("capped", "more was posted")
    assert len(set(rig.ids())) == len(rig.ids()) == 505
    rig.poll()
    assert rig.is_("ok")


def test_a_gap_is_reported_even_if_that_poll_then_fails(rig, site):
    site.add_many(5, ago=7200)
    rig.poll()
    site.add_many(520)
    site.fail(Answer(status=418), after=50, times=1)
    rig.poll()
    assert rig.is_("throttled")
    rig.poll()
    assert rig.is_("capped", "more was posted")


@pytest.mark.parametrize("failure", [Answer(b"<html>error</html>"), Answer(status=500)])
def test_a_long_post_is_fetched_in_full_or_marked(rig, site, failure):
    whole = site.add("夜市" + "很长" * 100)
    rig.poll()
    cut = site.add("夜市" + "更长" * 100)
    site.fail(failure, path="/statuses/extend")
    rig.poll()
    assert (rig.post(whole.id).text, rig.post(whole.id).truncated) == (whole.text, False)
    assert rig.post(cut.id).truncated
    assert rig.is_("ok")


def test_a_tight_limit_still_lets_a_page_of_long_posts_through(rig, site):
    site.add_many(10, "夜市" + "很长" * 100)
    for _ in range(4):
        site.fail(Answer(status=418), after=4)
        rig.poll()
    assert rig.ids() == site.ids()


def test_requests_keep_their_distance_across_restarts(rig, site):
    rig.configure(interval_seconds=1)
    site.add_many(40)
    for _ in range(3):
        rig.poll(after=1)
    assert min((b.at - a.at).total_seconds() for a, b in pairwise(site.requests)) >= 3


@pytest.mark.parametrize(
    "answer",
    [
        Answer(status=418),
        Answer(status=403),
        Answer({"ok": 0, "errno": "100005", "msg": "请求过于频繁,歇歇吧"}),
    ],
)
def test_too_fast_means_ever_longer_pauses(rig, site, answer):
    site.add_many(3)
    site.fail(answer)
    for _ in range(50):
        rig.poll(after=60)
    pauses = [(b.at - a.at).total_seconds() for a, b in pairwise(site.requests)]
    assert pauses == [60, 120, 240, 480, 900, 900]
    assert rig.is_("throttled", "fewer requests")
    site.recover()
    rig.poll()
    assert rig.ids() == site.ids()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (SIGN_IN, "cookie has expired"),
        (Answer(status=302, headers={"Location": "/visitor"}), "cookie has expired"),
        (Answer(b"<html>Sina Visitor System</html>"), "cookie has expired"),
        (Answer(status=432), "blocks"),
        (Answer({"ok": 0, "url": "/security"}), "captcha"),
        (Answer({"ok": -100, "url": "/captcha/show"}), "captcha"),
    ],
)
def test_it_stops_for_good_at_a_refusal(rig, site, answer, cause):
    site.fail(answer)
    rig.poll()
    made = len(site.requests)
    assert rig.poll(after=10**6) is None
    assert len(site.requests) == made
    assert {request.path for request in site.requests} <= {SEARCH, "/api/config"}
    assert rig.is_("blind", cause)


def test_a_dead_cookie_that_only_empties_the_pages_is_noticed(rig, site):
    site.cookie = "SUB=other"
    site.fail(EMPTY, path=SEARCH)
    rig.poll()
    assert rig.is_("blind", "cookie has expired")


def test_a_new_cookie_in_the_file_brings_the_backlog_at_its_own_times(rig, site, tmp_path):
    cookie = tmp_path / "cookie.txt"
    cookie.write_text(f"\ufeff{site.cookie}\r\n")
    rig.configure(cookie={"file": cookie})
    site.add_many(5)
    rig.poll()
    site.cookie = "SUB=renewed"
    rig.poll()
    backlog = site.add_many(45)
    rig.poll(after=7200)
    assert rig.is_("blind")
    cookie.write_text(site.cookie)
    rig.poll(after=1)
    assert rig.ids() == site.ids()
    assert rig.post(backlog[0].id).created_at == backlog[0].at
    assert [(stretch.condition, bool(stretch.until)) for stretch in rig.health.stretches] == [("blind", True)]


@pytest.mark.parametrize("data", [{"cards": "none"}, {"list": []}, [], {"cards": [{"mblog": 7}]}])
def test_a_changed_format_is_not_taken_for_silence(rig, site, data):
    site.fail(Answer({"ok": 1, "data": data}))
    rig.poll()
    assert rig.is_("blind", "not the JSON that was expected")


def test_one_unusable_post_costs_only_itself(rig, site):
    good = [site.shown(entry) for entry in site.add_many(2)[::-1]]
    cards = [{"mblog": post} for post in (good[0], {"id": "5", "user": {"name": NAME}}, {}, good[1])]
    site.fail(Answer({"ok": 1, "data": {"cards": cards}}), times=1)
    result = rig.poll()
    assert (result.posts, result.rejected) == (2, 2)


def test_a_busy_keyword_does_not_starve_the_others(rig, site):
    rig.configure(keywords=["夜市", "R&D"], follow_threads=0)
    site.add_many(3, ago=7200)
    other = site.add("R&D 部门")
    for _ in range(2):
        site.fail(Answer(status=418), after=1)
        rig.poll()
    assert other.id in rig.ids()


def test_a_keyword_that_always_fails_holds_up_no_other(rig, site):
    rig.configure(keywords=["禁词", "夜市"])
    site.add()
    site.interfere = lambda request: (
        Answer({"ok": 0, "errno": 20112}) if "禁词" in str(request.query) else None
    )
    rig.poll()
    assert rig.ids() == site.ids()
    assert rig.is_("capped", "search for 禁词: m.weibo.cn reports error 20112")


def test_a_server_that_is_down_is_one_blind_stretch_and_not_asked_for_every_keyword(rig, site):
    rig.configure(keywords=list("一二三四五六"))
    site.fail(Answer(status=502))
    rig.poll()
    rig.poll(after=100)
    assert len(site.requests) == 6
    assert [stretch.condition for stretch in rig.health.stretches] == ["blind"]


def test_without_keywords_it_searches_for_the_watched_topics(rig, site):
    rig.configure(keywords=None)
    rig.poll()
    assert rig.is_("capped", "nothing to read")
    watched_topics(rig.state).put("搬迁", Topic(name="搬迁", keywords=("夜市", "摊位")))
    entries = [site.add("夜市"), site.add("摊位")]
    site.add("无关")
    rig.poll()
    assert rig.ids() == [entry.id for entry in entries]
