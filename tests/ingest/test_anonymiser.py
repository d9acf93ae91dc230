import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.reading import native
from tingchao.core.errors import BadRecord
from tingchao.core.post import merge_posts
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.layouts import NAMES, draft_of


def admitted(key=b"key", **fields):
    return Anonymiser(key).admit(draft_of(native(**fields)))


def test_a_voice_is_one_author_on_one_beijing_day_under_one_key():
    voice = admitted(author="甲", created_at="2026-03-14 00:00").voice
    assert voice == admitted(author="甲", created_at="2026-03-14T15:59:59Z").voice
    assert voice != admitted(author="甲", created_at="2026-03-14T16:00:00Z").voice
    assert voice != admitted(author="乙").voice
    assert voice != admitted(b"other", author="甲").voice


def test_a_uid_is_one_voice_however_it_was_saved():
    hashed = hashlib.sha256(b"9900000001").hexdigest()[:16]
    spellings = (9900000001, "9900000001", "9900000001.0", {"_id": "9900000001"}, hashed)
    assert len({admitted(author=author).voice for author in spellings}) == 1


@pytest.mark.parametrize("author", [None, "", " ", "NULL", float("nan")])
def test_unknown_authors_do_not_share_a_voice(author):
    assert admitted(author=author).voice is None


def test_topics_are_the_hashtags_the_rows_and_the_importers():
    post = Anonymiser(b"key", topic="#丙#").admit(draft_of(native(text="#甲#好", topic="乙, 二")))
    assert set(post.topics) == {"甲", "乙, 二", "丙"}


@pytest.mark.parametrize(
    ("fields", "thread"),
    [
        ({}, ("post", None, "1")),
        ({"conversation": 7}, ("comment", None, "7")),
        ({"parent_id": "8", "conversation": "7"}, ("comment", "8", "7")),
        ({"parent_id": "8", "text": "对//@某人:错"}, ("repost", "8", "8")),
        ({"parent_id": "5.90001E+15"}, ("post", None, "1")),
    ],
)
def test_threads(fields, thread):
    post = admitted(**fields)
    assert (post.kind, post.parent_id, post.conversation) == thread


def test_a_text_that_a_spreadsheet_lost_is_counted_and_gives_way_to_any_whole_copy():
    assert merge_posts(admitted(text="#NAME?"), admitted(text="=_=")).text == "=_="


def test_other_fields_of_a_native_row_are_ignored():
    extras = {
        "_id": "x",
        "comment_id": 9,
        "content": "别的",
        "date": "x",
        "keyword": "k",
        "kind": 3,
        "comments": [{}],
    }
    assert admitted(**extras) == admitted()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"id": None}, "no id"),
        ({"id": "NULL"}, "no id"),
        ({"id": "x" * 201}, "200"),
        ({"id": ["1"]}, "string"),
        ({"text": None}, "no text"),
        ({"text": {"a": 1}}, "string"),
        ({"created_at": "soon"}, "not a date"),
        ({"platform": "a:b"}, "colon"),
        ({"topic": "长" * 201}, "200"),
    ],
)
def test_refusals(fields, reason):
    with pytest.raises(BadRecord, match=reason):
        admitted(**fields)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "_id"]), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(sorted(NAMES)), values, max_size=30))
def test_any_record_is_admitted_or_refused(fields):
    try:
        post = Anonymiser(b"key").admit(draft_of(native() | fields))
    except BadRecord as refusal:
        assert str(refusal)
    else:
        assert post.key.encode() and post.created_at.utcoffset().seconds == 8 * 3600
