"""Which answers of a review belong to a random sample."""

import pytest

from tingchao.core.filter import Filter
from tingchao.core.reviews import Review, add_review, reviews

ALL, TOPIC = Filter(), Filter(topic="夜市")
FORMAT_1 = (
    '{"platform":"weibo","id":"1","run":"live","bullying":"none","ethics":null,"category":null,'
    '"stance":{"夜市":"against"},"drawn_from":{"topic":"夜市"},"reviewed_at":"2026-03-14T12:00:00+08:00"}'
)


def stored_after(store, *given):
    for fields in given:
        add_review(store.state, Review(id="1", **fields))
    return reviews(store.state).get("weibo:1")


@pytest.mark.parametrize(("first", "second"), [(ALL, None), (None, ALL), (ALL, TOPIC), (TOPIC, ALL)])
def test_each_answer_keeps_its_own_draw(sqlite_store, first, second):
    review = stored_after(
        sqlite_store, {"bullying": "none", "drawn_from": first}, {"emotion": "sad", "drawn_from": second}
    )
    assert (review.drawn_for("bullying", None), review.drawn_for("emotion", None)) == (first, second)


@pytest.mark.parametrize(("first", "second"), [(ALL, None), (None, ALL), (ALL, TOPIC), (TOPIC, ALL)])
def test_an_answer_given_twice_is_in_the_wider_sample(sqlite_store, first, second):
    review = stored_after(
        sqlite_store, {"bullying": "none", "drawn_from": first}, {"bullying": "other", "drawn_from": second}
    )
    assert (review.bullying, review.drawn_for("bullying", None)) == ("other", ALL)


def test_a_withdrawn_answer_takes_its_draw_with_it():
    drawn = Review(id="1", bullying="none", drawn_from=ALL).after(Review(id="1", emotion="sad"))
    again = Review(id="1", bullying="other").after(drawn.without("bullying", None))
    assert again.drawn_for("bullying", None) is None


def test_a_review_of_format_1_counts_with_all_its_answers_and_no_later_one(store):
    store.state.write("reviews", {"weibo:1": FORMAT_1})
    for review in (stored_after(store), stored_after(store, {"emotion": "sad"})):
        assert review.drawn_for("bullying", None) == review.drawn_for("stance", "夜市") == TOPIC
        assert review.drawn_for("emotion", None) is None
