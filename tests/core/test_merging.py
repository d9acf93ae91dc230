from datetime import timedelta
from functools import reduce

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.factories import NOON, make_analysis, make_post, make_record
from tingchao.core.post import Post, merge_posts
from tingchao.core.record import Record, merge_records

moments = st.integers(0, 2).map(lambda minutes: NOON + timedelta(minutes=minutes))
counts = st.none() | st.integers(0, 2)
own_copies = st.builds(
    make_post,
    text=st.sampled_from(["夜市", "夜市搬迁", "夜市涨价", "夜市??"]),
    truncated=st.booleans(),
    created_at=moments,
    precision=st.sampled_from(["second", "rough", "day"]),
    kind=st.sampled_from(["post", "repost", "comment"]),
    topics=st.sets(st.sampled_from("甲乙丙")).map(sorted).map(tuple),
    parent_id=st.sampled_from([None, "7"]),
    conversation=st.sampled_from([None, "1", "0", "9"]),
    voice=st.sampled_from([None, "a", "b"]),
    crawled_at=st.none() | moments,
    likes=counts,
    comments=counts,
)
copies = st.builds(Post.matching, own_copies, st.sets(st.sampled_from("甲乙丙")))
analyses = st.builds(
    make_analysis,
    bullying=st.sampled_from(["other", "none"]),
    emotion=st.sampled_from([None, "sad"]),
    stance=st.dictionaries(st.sampled_from("甲乙"), st.sampled_from(["favor", "against"])),
    taught=st.sets(st.sampled_from("甲乙")),
    model=st.sampled_from(["old", "new"]),
)
records = st.builds(Record, copies, st.none() | analyses, st.sampled_from([1.0, 2.0]), st.just(()))


@given(st.lists(copies, min_size=2, max_size=5), st.randoms())
def test_copies_merge_alike_in_any_order_and_however_often(posts, random):
    redelivered = random.sample(posts * 2, 2 * len(posts))
    assert reduce(merge_posts, redelivered) == reduce(merge_posts, posts)


@settings(max_examples=300)
@given(st.lists(records, min_size=2, max_size=5), st.randoms())
def test_whole_records_merge_alike_in_any_order_and_grouping_and_lose_no_target(copies, random):
    pool = copies * 2
    while len(pool) > 1:
        random.shuffle(pool)
        pool.append(merge_records(pool.pop(), pool.pop()))
    merged = reduce(merge_records, copies)
    assert pool == [merged]
    if merged.analysis:
        targets = {stance.target for copy in copies if copy.analysis for stance in copy.analysis.stance}
        assert [stance.target for stance in merged.analysis.stance] == sorted(targets)


def test_the_fullest_text_meets_the_newest_counts_and_all_topics():
    whole = make_post(text="全文", likes=90, crawled_at=NOON, topics=("甲",))
    later = make_post(text="更长却被截断", truncated=True, likes=5, crawled_at=NOON + timedelta(hours=1))
    merged = merge_posts(whole, later)
    assert (merged.text, merged.likes, merged.topics) == ("全文", 5, ("甲",))


def test_a_copy_whose_emoji_became_question_marks_loses():
    assert merge_posts(make_post(text="好👍"), make_post(text="好??")).text == "好👍"


def test_an_analysis_follows_its_text():
    cut = make_record(text="前半", truncated=True, bullying="none", scored_at=9)
    whole = make_record(text="前半后半", bullying="gender", scored_at=1)
    for merged in (merge_records(cut, whole), merge_records(whole, cut)):
        assert merged.analysis.bullying.label == "gender"


def test_stances_toward_different_targets_add_up_and_the_later_one_wins():
    one, other = make_record(stance={"甲": "favor"}), make_record(stance={"乙": "against"}, scored_at=2)
    assert [stance.target for stance in merge_records(one, other).analysis.stance] == ["乙", "甲"]
    newer = make_record(stance={"甲": "none"}, model="newer", scored_at=3)
    assert merge_records(one, newer) == newer


def test_a_cut_copy_lends_its_topics_stance_until_the_whole_text_is_judged():
    cut = make_record(text="前半", truncated=True, topics=("甲",), stance={"甲": "favor"}, scored_at=9)
    merged = merge_records(cut, make_record(text="前半后半", bullying="other"))
    assert (merged.analysis.bullying.label, merged.analysis.stance) == ("other", cut.analysis.stance)
    judged = make_record(text="前半后半", topics=("甲",), stance={"甲": "against"}, scored_at=2)
    assert merge_records(merged, judged) == judged


def test_a_topic_that_came_with_any_copy_is_the_posts_own():
    merged = merge_posts(make_post().matching(["甲", "乙"]), make_post(topics=("甲",)))
    assert (merged.topics, merged.matched_topics) == (("乙", "甲"), ("乙",))
    assert merged.matching([]).topics == ("甲",)
