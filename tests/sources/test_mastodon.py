from datetime import UTC, timedelta

import pytest

from tests.sources.servers import TOKEN, Answer, Mastodon


@pytest.fixture
def server(rig, time):
    with Mastodon(time) as server:
        rig.configure(kind="mastodon", url=server.url, hashtags="#NightMarket")
        yield server


def texts(rig):
    return [post.text for post in rig.log.posts]


def test_a_tag_is_read_from_its_first_use_through_a_rate_limit(rig, server, time):
    rig.poll()
    assert rig.is_("ok")
    for number in range(150):
        server.add(str(number))
    reset = (time() + timedelta(seconds=1300)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000000Z")
    server.fail(Answer(status=429, headers={"X-RateLimit-Reset": reset}), after=2, times=1, path="timelines")
    rig.poll()
    assert rig.is_("throttled", "429")
    assert rig.poll(after=250) is None
    rig.poll(after=60)
    assert texts(rig) == [str(number) for number in range(150)]


def test_a_status_loses_its_handles_and_keeps_its_tags(rig, server):
    mention = (
        '<span class="h-card"><a href="https://origin.example/@minty_wednesday" class="u-url mention">'
        "@<span>minty_wednesday</span></a></span>"
    )
    link = (
        '<a href="https://origin.example/@minty_wednesday/5"><span class="invisible">https://</span>'
        '<span class="ellipsis">origin.example/@minty_wed</span><span class="invisible">nesday/5</span></a>'
    )
    first = server.add("it&#39;s moving", tags=[{"name": "nightmarket"}, {"name": "food"}])
    server.add(f"{mention} no, see {link} and {first['uri']}", in_reply_to_id=first["id"])
    rig.poll()
    post, reply = rig.log.posts
    assert (post.platform, post.text, post.topics) == ("mastodon", "it's moving", ("NightMarket", "food"))
    assert reply.text.startswith("@用户 no, see ")
    assert (reply.kind, reply.conversation, reply.voice) == ("comment", post.conversation, post.voice)


def test_a_post_has_one_id_on_every_server(rig, server, time):
    server.add()
    rig.poll()
    with Mastodon(time) as other:
        other.first_id = 5
        other.add()
        rig.configure(name="other", url=other.url)
        rig.poll()
    first, second = rig.log.posts
    assert first.key == second.key


@pytest.mark.parametrize("access", ["authenticated", "disabled"])
def test_a_closed_timeline_is_not_taken_for_silence(rig, server, access):
    server.add()
    server.access = access
    rig.poll()
    assert rig.is_("blind", "Set a token")
    rig.configure(token=TOKEN)
    rig.poll()
    assert len(rig.ids()) == (access == "authenticated")


def test_a_server_that_ignores_the_cursor_is_not_read_for_ever(rig, server):
    server.fail(Answer([server.add()]), path="timelines")
    rig.poll()
    assert len(rig.ids()) == 1
    assert rig.is_("blind", "min_id")
