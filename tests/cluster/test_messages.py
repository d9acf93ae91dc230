import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.factories import NOON, make_post
from tingchao.core.errors import BadRecord
from tingchao.stream.kafka.messages import VERSION, Message

FIRST_VERSION = {
    "version": 1,
    "run": "live",
    "post": {"id": "7", "created_at": "2026-03-14T12:00:00+08:00", "text": "夜市", "topics": ["夜市"]},
}


def with_post(**fields):
    return json.dumps(FIRST_VERSION | {"post": FIRST_VERSION["post"] | fields}).encode()


def test_the_first_version_stays_readable():
    assert Message.decode(with_post()).post == make_post(7, "夜市", topics=("夜市",))


@given(text=st.text(), likes=st.none() | st.integers(0, 2**62), kind=st.sampled_from(["post", "comment"]))
def test_a_post_survives_the_trip(text, likes, kind):
    message = Message(
        version=VERSION, run="复盘", post=make_post(text=text, likes=likes, kind=kind, crawled_at=NOON)
    )
    assert Message.decode(message.encode()) == message


def test_a_newer_version_is_refused_by_name():
    with pytest.raises(BadRecord, match="newer tingchao"):
        Message.decode(b'{"version": 2, "shape": "unknown"}')


@pytest.mark.parametrize(
    "value",
    [
        None,
        b"[" * 100_000,
        "张三".encode(),
        '{"张三": "张三", "version": "张三"}'.encode(),
        with_post(created_at="张三"),
        with_post(created_at="9999-12-31T23:59:59-12:00"),
        with_post(kind="张三"),
        with_post(text="张三" * 20_000),
        with_post(id=""),
        with_post(text="\ud800"),
    ],
    ids=range(10),
)
def test_a_bad_record_is_refused_without_being_quoted(value):
    with pytest.raises(BadRecord) as refusal:
        Message.decode(value)
    assert "张三" not in str(refusal.value)
