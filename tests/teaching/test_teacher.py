"""Teaching on the shipped model and a real store."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.teaching.classroom import CHAT, MARKET, REFUND, REFUNDS, SIDES, TOWN, Classroom, refund_examples
from tingchao.app.teaching.examples import Example
from tingchao.core.analysis import Passage
from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.reviews import Review, add_review, reviews
from tingchao.core.tasks import describe_task, tasks_in_force
from tingchao.core.teaching import Subject, head_revisions, taught_targets
from tingchao.core.topics import Topic, watched_topics
from tingchao.models import teaching

BULLYING = Subject("bullying")
UNSEEN = [REFUNDS[-1], CHAT[-1]]


@pytest.fixture
def fits(monkeypatch):
    """The task of each fit that is made."""
    made, fit = [], teaching.fit
    monkeypatch.setattr(teaching, "fit", lambda *given: made.append(given[1]) or fit(*given))
    return made


def renamed(model, version):
    newer = copy.copy(model)
    newer.version = version
    return newer


def test_another_worker_has_a_label_by_its_next_batch_and_loses_it_when_it_is_forgotten(classroom):
    worker, state = Classroom(classroom.store, classroom.model), classroom.store.state
    (post,) = classroom.post(REFUNDS[30:31])
    assert worker.labels("退款", UNSEEN) == [None, None]

    lesson = classroom.teacher.teach_label("退款", refund_examples(), ["是"])
    assert (lesson.by_person, lesson.in_use) == ({"是": 20, "否": 20}, True)
    assert lesson.latest.accuracy > 0.9 > lesson.latest.baseline
    assert worker.labels("退款", UNSEEN) == ["是", "否"]
    assert worker.analyzer.analyze([Passage("好")])[0].revision == head_revisions(state).of(()) != ""

    classroom.teacher.answer(Review(id=post.id, bullying="none", labels={"退款": "是"}))
    classroom.teacher.forget(REFUND)
    assert worker.labels("退款", UNSEEN) == [None, None]
    assert "退款" not in tasks_in_force(state)
    assert state.read_all("examples") == state.read_all("heads") == {}
    assert [answer.task for answer in reviews(state).get(post.key).answers] == ["bullying"]


def test_a_second_file_adds_labels_and_corrects_texts(local):
    local.teacher.teach_label("退款", refund_examples(5), ["是"])
    more = [Example(text, "说不清") for text in ("再看看吧", "还没想好", refund_examples(5)[0].text)]
    assert local.teacher.teach_label("退款", more).by_person == {"是": 4, "否": 5, "说不清": 3}
    assert tasks_in_force(local.store.state)["退款"].flagged == ("是",)
    assert set(local.analyzer.analyze([Passage("好")])[0].labels["退款"].scores) == {"是", "否", "说不清"}


def test_the_spellings_of_a_label_are_one_label_in_this_file_and_the_next(local):
    def teach(labels, texts, flagged=()):
        return local.teacher.teach_label("退款", list(map(Example, texts, labels)), flagged).by_person

    assert teach(["yes", "Yes", "ＹＥＳ", "Yes", "0", "0.0"], CHAT, ["YES"]) == {"Yes": 4, "0": 2}
    assert teach(["yes", "yes"], REFUNDS) == {"Yes": 6, "0": 2}
    assert tasks_in_force(local.store.state)["退款"].flagged == ("Yes",)


def test_the_largest_head_fits_in_the_store(classroom):
    chance = random.Random(0)
    words = ["".join(chr(0x4E00 + chance.randrange(3000)) for _ in range(20)) for _ in range(100)]
    examples = [Example(f"{word}{n}", f"类{label}") for label, word in enumerate(words) for n in range(3)]
    classroom.teacher.teach_label("百类", examples)
    (stored,) = classroom.store.state.read_all("heads").values()
    assert 1_000_000 < len(stored) < 2_000_000
    assert Classroom(classroom.store, classroom.model).labels("百类", [words[77]]) == ["类77"]


def test_a_target_is_taught_from_thirty_examples_and_leaves_other_targets_as_they_were(classroom):
    text, state = "支持夜市搬迁，早该搬了", classroom.store.state
    other = classroom.analyzer.analyze([Passage(text, ("地铁",))])
    classroom.teacher.teach_stance({MARKET.target: SIDES[:29]})
    assert not classroom.stance(text).taught
    classroom.teacher.teach_stance({MARKET.target: SIDES[29:30]})
    assert (classroom.stance(text).taught, classroom.stance(text).label) == (True, "favor")
    assert taught_targets(state) == {MARKET.target}
    assert classroom.analyzer.analyze([Passage(text, ("地铁",))]) == other
    classroom.teacher.forget(MARKET)
    assert not classroom.stance(text).taught


@pytest.mark.parametrize("text", ["@用户", "@用户 @用户 ", "@用户，"])
def test_a_bare_handle_takes_no_side(local, text):
    assert local.stance(text).label == "none"
    local.teacher.teach_stance({MARKET.target: [Example(f"@用户 {n}", "favor") for n in range(30)]})
    assert (local.stance(text).label, local.stance(text).taught) == ("none", True)
    assert local.stance("@用户 支持").label == "favor"


def test_after_a_new_model_one_of_the_workers_refits_each_head(classroom, fits):
    classroom.teacher.teach_label("退款", refund_examples())
    revisions = head_revisions(classroom.store.state)
    fits.clear()
    workers = [Classroom(classroom.store, renamed(classroom.model, "newer")) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda worker: worker.labels("退款", UNSEEN), workers)) == [["是", "否"]] * 3
    assert fits == ["退款"]
    assert head_revisions(classroom.store.state) == revisions

    workers[0].teacher.teach_label("退款", refund_examples(21))
    assert classroom.labels("退款", UNSEEN) == ["是", "否"], "a worker on the old model still follows"


def test_reviews_from_before_teaching_existed_teach_their_target(local):
    posts = local.post([example.text for example in SIDES])
    for post, example in zip(posts, SIDES, strict=True):
        add_review(local.store.state, local.review(MARKET, post, example.label))
    assert Classroom(local.store, local.model).stance("支持").taught


def test_a_task_that_the_bundle_declares_is_registered_and_cannot_be_taught_over(local):
    spam, model = describe_task("spam", ["yes", "no"]), copy.copy(local.model)
    model.tasks, model.heads = [*model.tasks, spam], model.heads | {"spam": model.heads["bullying"]}
    classroom = Classroom(local.store, model)
    classroom.post(["你好"])
    assert tasks_in_force(local.store.state)["spam"] == spam
    with pytest.raises(TingchaoError, match="built-in"):
        classroom.teacher.teach_label("spam", refund_examples())


def test_a_teacher_that_dies_while_replacing_a_head_loses_nothing(local, monkeypatch):
    local.teacher.teach_label("退款", refund_examples(10))
    write = local.store.state.write

    def failing(collection, bodies):
        if collection == "heads":
            raise Outage("The disk is full.")
        write(collection, bodies)

    with monkeypatch.context() as patch, pytest.raises(Outage):
        patch.setattr(type(local.store.state), "write", staticmethod(failing))
        local.teacher.teach_label("退款", refund_examples(20))
    assert local.labels("退款", UNSEEN) == ["是", "否"]
    assert local.teacher.lesson(REFUND).examples == 40


def test_answering_the_queue_teaches_a_rare_label(classroom):
    posts, teacher = classroom.post([*REFUNDS[:12], *CHAT[:150]]), classroom.teacher
    teacher.create("退款", ["是", "否"])
    assert all(one.drawn_from == Filter() and not one.guess for one in teacher.questions(REFUND, Filter()))
    for post in posts[:3]:  # as if found by search
        classroom.answer(REFUND, post, "是")
    asked = []
    for _ in range(3):
        questions = teacher.questions(REFUND, Filter(), 6)
        asked += questions
        for question in questions:
            post = question.record.post
            label = "是" if post.text in REFUNDS else "否"
            lesson = classroom.answer(REFUND, post, label, drawn_from=question.drawn_from)

    assert len({question.record.post.key for question in asked}) == 18
    assert [bool(question.drawn_from) for question in questions] == [True, False, False] * 2
    assert lesson.drawn_at_random == sum(bool(question.drawn_from) for question in asked)
    assert [one.examples for one in lesson.history] == list(range(5, lesson.examples + 1))
    assert classroom.labels("退款", REFUNDS[-20:]).count("是") >= 15
    assert classroom.labels("退款", CHAT[-50:]).count("是") <= 2


def test_teaching_again_takes_the_mix_from_the_posts_that_were_stored_since(classroom, fits):
    def taught():
        lesson = classroom.teacher.teach_label("退款", refund_examples(15))
        (found,) = classroom.analyzer.analyze([Passage("钱的事再说吧")])
        return lesson.mix_from_posts, found.revision, found.labels["退款"].scores["是"]

    estimated, revision, score = taught()
    assert not estimated
    classroom.post([*REFUNDS[-4:], *CHAT[-120:]])
    estimated, new_revision, new_score = taught()
    assert estimated and new_revision != revision
    assert new_score / (1 - new_score) < score / (1 - score) / 4
    assert classroom.labels("退款", UNSEEN) == ["是", "否"]
    assert (taught()[1], len(fits)) == (new_revision, 2)


def test_a_withdrawn_answer_leaves_the_head_as_it_was_before(classroom):
    (post,), state = classroom.post(["蓝鲸路的玄武岩"]), classroom.store.state
    classroom.teacher.teach_label("退款", refund_examples(5))
    before = classroom.learner.head(REFUND).keys.tolist(), head_revisions(state)
    classroom.answer(REFUND, post, "是", drawn_from=Filter())
    lesson = classroom.teacher.withdraw(REFUND, post.key)
    assert (lesson.examples, lesson.latest.examples, lesson.drawn_at_random) == (10, 10, 0)
    assert (classroom.learner.head(REFUND).keys.tolist(), head_revisions(state)) == before
    assert reviews(state).all() == {}


def test_a_post_that_was_drawn_for_another_task_does_not_tell_the_mix(local):
    (post,) = local.post(REFUNDS[:1])
    local.teacher.create("退款", ["是", "否"])
    local.answer(BULLYING, post, "none", drawn_from=Filter())
    assert local.answer(REFUND, post, "是").drawn_at_random == 0
    (question,) = local.teacher.questions(REFUND, Filter())
    assert local.answer(REFUND, post, "是", drawn_from=question.drawn_from).drawn_at_random == 1


def test_a_draw_from_a_search_does_not_tell_the_mix(local):
    (post,) = local.post(REFUNDS[:1])
    local.teacher.create("退款", ["是", "否"])
    assert local.answer(REFUND, post, "是", drawn_from=Filter(search="退款")).drawn_at_random == 0


def test_stance_questions_are_about_posts_that_are_judged_toward_the_target(local):
    watched_topics(local.store.state).put("夜市", Topic(name="夜市", target=MARKET.target))
    local.post(["夜市要搬了", "夜市别搬", *CHAT[:5]])
    questions = local.teacher.questions(MARKET, Filter())
    assert {question.record.post.text for question in questions} == {"夜市要搬了", "夜市别搬"}


def test_a_person_outranks_the_language_model_whoever_is_last(local):
    first, same_text, other = local.post([REFUNDS[0], REFUNDS[0], CHAT[0]])
    local.teacher.create("退款", ["是", "否"])
    local.answer(REFUND, first, "是")
    for post in (first, same_text, other):
        lesson = local.answer(REFUND, post, "否", reviewer="model")
    assert (lesson.by_person, lesson.by_model) == ({"是": 1}, {"否": 1})


class TestCorrections:
    """Here the model takes refund complaints for harmless, and some reviewers do not."""

    ABUSE = tuple(row["text"] for row in TOWN if row["kind"] == "abuse")

    def review_all(self, local, texts, label):
        for post in local.post(texts):
            add_review(local.store.state, local.review(BULLYING, post, label(post.text)))
        return local.learner.learn(BULLYING)

    def test_reviews_that_agree_with_the_model_change_nothing(self, local):
        local.post(CHAT[:100])
        said = dict(zip(self.ABUSE, local.labels("bullying", self.ABUSE), strict=True))
        lesson = self.review_all(local, self.ABUSE, said.get)
        assert lesson.latest and not lesson.in_use
        assert head_revisions(local.store.state).overall == ""

    def test_few_reviews_change_nothing(self, local):
        assert not self.review_all(local, REFUNDS[:29], lambda text: "other").in_use

    def test_one_sided_reviews_move_posts_like_them_and_no_others(self, local):
        ordinary = [row["text"] for row in TOWN if row["kind"] == "ordinary"]
        local.post([*CHAT[:150], *ordinary[::2]])
        unlike = [*CHAT[-50:], *ordinary[1::2]]
        before = local.labels("bullying", unlike)
        assert local.labels("bullying", REFUNDS[-20:]).count("none") >= 15
        assert self.review_all(local, REFUNDS[:80], lambda text: "other").in_use
        assert local.labels("bullying", REFUNDS[-20:]).count("other") >= 15
        after = local.labels("bullying", unlike)
        assert sum(old != new for old, new in zip(before, after, strict=True)) <= 0.05 * len(unlike)

    def test_a_correction_waits_for_ten_more_reviews(self, local, fits):
        for post in local.post(REFUNDS[:40]):
            lesson = local.answer(BULLYING, post, "other")
        assert (lesson.examples, fits) == (40, ["bullying"] * 2)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda teacher: teacher.create("退款", ["a", "b"]), "already"),
        (lambda teacher: teacher.create("emotion", ["a", "b"]), "built-in"),
        (lambda teacher: teacher.create("Emotion", ["a", "b"]), "named 'emotion'"),
        (lambda teacher: teacher.teach_label("Stance", refund_examples(3)), "named 'stance'"),
        (lambda teacher: teacher.create("新", ["a"]), "2 to 100 labels"),
        (lambda teacher: teacher.create("新", ["a", "b"], ["c"]), "cannot be flagged"),
        (lambda teacher: teacher.create("新", ["a", "b"], definition="长" * 501), "Shorten"),
        (lambda teacher: teacher.lesson(Subject("新")), "no task named"),
        (lambda teacher: teacher.lesson(Subject("stance")), "one target at a time"),
        (lambda teacher: teacher.forget(BULLYING), "built-in"),
        (lambda teacher: teacher.forget(MARKET), "Nothing was taught"),
        (lambda teacher: teacher.answer(Review(id="gone", labels={"退款": "是"})), "not stored"),
        (
            lambda teacher: teacher.teach_label("新", [Example(f"{n}", "ab"[n % 2]) for n in range(20_001)]),
            "room",
        ),
        (lambda teacher: teacher.teach_stance({f"{n}": SIDES[:1] for n in range(1001)}), "room"),
    ],
)
def test_a_wrong_request_is_refused_and_stores_nothing(local, attempt, cause):
    created = local.teacher.create("退款", ["是", "否"])
    tasks = tasks_in_force(local.store.state)
    with pytest.raises(TingchaoError, match=cause):
        attempt(local.teacher)
    assert (local.teacher.lessons(), tasks_in_force(local.store.state)) == ([created], tasks)
