from dataclasses import replace
from datetime import timedelta

import pytest

from tests.factories import NOON, make_post
from tests.sources.servers import Answer
from tingchao.core.topics import Topic, watched_topics
from tingchao.ingest.sources.weibo_items import exactly_timed


@pytest.fixture
def watched(rig, site):
    post = site.add("今天的晚饭 #美食#", ago=86_400)
    rig.configure(keywords=[], posts=[f"https://weibo.com/{post.author}/{post.bid}?refer=1#comment"])
    return post


def comments(rig):
    return sorted(post.id for post in rig.log.posts if post.kind == "comment")


@pytest.mark.parametrize("by_time", [True, False])
def test_every_comment_under_a_watched_post_arrives_once(rig, site, watched, by_time):
    site.lists_comments_by_time = by_time
    rig.poll()
    site.add_many(37, "评论", under=watched.id)
    rig.poll()
    site.add_many(64, "评论", under=watched.id)
    site.fail(Answer(status=418), after=3)
    rig.poll()
    site.recover()
    site.add_many(5, "评论", under=watched.id)
    rig.poll()
    assert rig.ids() == site.ids()
    assert {(post.conversation, post.parent_id) for post in rig.log.posts} == {(watched.id, None)}
    assert rig.is_("ok")


def test_hours_ago_becomes_the_second_of_posting(rig, site, watched):
    comment = site.add("评论", under=watched.id, ago=3 * 3600 + 1234)
    rig.poll()
    assert (rig.post(comment.id).created_at, rig.post(comment.id).precision) == (comment.at, "second")


def test_an_id_that_disagrees_with_the_stated_time_is_not_believed():
    post = make_post("4799762106156993", created_at=NOON, precision="rough")
    assert exactly_timed(post) == post
    near = replace(post, created_at=NOON.replace(2022, 8, 7))
    assert exactly_timed(near).created_at.isoformat() == "2022-08-07T09:32:04+08:00"


@pytest.mark.parametrize(("by_time", "listed"), [(True, 500), (False, 260)])
def test_a_thread_longer_than_the_site_lists_is_reported(rig, site, watched, by_time, listed):
    site.lists_comments_by_time = by_time
    site.add_many(510, "评论", under=watched.id)
    rig.poll()
    assert len(comments(rig)) == listed
    assert rig.is_("capped", watched.id)


def test_an_unchanged_thread_is_not_read_by_heat_again(rig, site, watched):
    site.lists_comments_by_time = False
    site.add_many(100, "评论", under=watched.id)
    rig.poll()
    site.requests.clear()
    rig.poll()
    assert [request.path for request in site.requests].count("/comments/hotflow") == 1


def test_a_mistyped_post_is_reported(rig, site):
    rig.configure(keywords=[], posts=[5900016300311131])
    rig.poll()
    assert rig.is_("capped", "deleted, private or mistyped")


def test_a_post_that_takes_off_is_followed_until_it_cools(rig, site):
    watched_topics(rig.state).put("搬迁", Topic(name="搬迁", keywords=("要搬",)))
    hot, slow = site.add("夜市要搬了 #吃货#"), site.add()
    site.add_many(30)
    site.add_many(5, "评论", under=slow.id)
    rig.poll(after=0)
    pile = site.add_many(60, "评论", under=hot.id)
    rig.poll(after=60)
    rig.poll(after=60)
    assert comments(rig) == [comment.id for comment in pile]
    assert rig.post(pile[0].id).topics == ("夜市", "搬迁")
    site.requests.clear()
    rig.poll(after=timedelta(hours=3).total_seconds())
    assert not [request for request in site.requests if "comments" in request.path]
    pile += site.add_many(200, "评论", under=hot.id)
    rig.poll(after=60)
    rig.poll(after=60)
    assert comments(rig) == [comment.id for comment in pile]


def test_an_old_post_is_followed_for_its_new_comments_and_not_for_its_many(rig, site):
    old = site.add("没有关键词", ago=30 * 86_400)
    site.add_many(100, "评论", under=old.id, ago=29 * 86_400)
    site.add("夜市那位", repost_of=old)
    rig.poll()
    rig.poll(after=60)
    assert comments(rig) == []
    site.add_many(40, "评论", under=old.id)
    rig.poll(after=60)
    rig.poll(after=60)
    assert len(comments(rig)) == 140


def test_only_the_fastest_threads_are_followed(rig, site):
    rig.configure(follow_threads=1)
    slower, faster = site.add_many(2)
    site.add_many(40, "评论", under=slower.id)
    site.add_many(50, "评论", under=faster.id)
    rig.poll(after=0)
    rig.poll(after=60)
    assert {post.conversation for post in rig.log.posts if post.kind == "comment"} == {faster.id}
