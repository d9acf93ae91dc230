"""Has a language model label a capped sample of the stored posts."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

from tingchao.app.teaching.examples import reviews_for
from tingchao.app.teaching.language_model import LanguageModel, instructions
from tingchao.app.teaching.learner import Learner
from tingchao.app.teaching.questions import candidates, choose_questions
from tingchao.app.teaching.settings import LanguageModelSettings
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.reviews import add_review
from tingchao.core.teaching import ModelLabelling, Offer, Question, Subject, review_of

_REQUESTS_AT_ONCE = 4
_POSTS_A_ROUND = 48  # the head learns between rounds, and so picks the next posts better
_NONSENSE_IN_A_ROW = 8


class ModelLabeller:
    def __init__(self, learner: Learner, settings: LanguageModelSettings) -> None:
        self._learner = learner
        self._settings = settings
        self._asking = threading.Lock()  # two callers would send the same posts

    def offer(self, subject: Subject, where: Filter) -> Offer | None:
        if not (self._settings.url and self._settings.model):
            return None
        self._learner.task_of(subject)
        done, room = self._done_and_room(subject)
        posts = len(candidates(self._learner.store, where, done, room)) if room else 0
        return Offer(urlsplit(self._settings.url).netloc, self._settings.model, posts)

    def label(self, subject: Subject, where: Filter, posts: int) -> ModelLabelling:
        if not self._settings.url:
            raise TingchaoError(
                "No language model is named. Set language_model.url and language_model.model."
            )
        self._learner.task_of(subject)
        if not (subject.target or self._learner.lesson(subject).definition):
            raise TingchaoError(
                f"Give {subject} a definition first: a sentence that says what its labels mean."
            )
        sent = labelled = 0
        with self._asking:
            while asked := self._next_round(subject, where, posts - sent):
                try:
                    labelled += self._ask(subject, asked, where.run)
                finally:
                    self._learner.learn(subject)
                sent += len(asked)
        return ModelLabelling(sent, labelled, self._learner.lesson(subject))

    def _next_round(self, subject: Subject, where: Filter, wanted: int) -> list[Question]:
        done, room = self._done_and_room(subject)
        limit = min(wanted, room, _POSTS_A_ROUND)
        return choose_questions(self._learner, subject, where, limit, done, done) if limit > 0 else []

    def _done_and_room(self, subject: Subject) -> tuple[set[str], int]:
        """The keys of the posts that are not to be sent, and how many more may be."""
        by_person, by_model = reviews_for(self._learner.store.state, subject)
        sent = {*by_model, *self._learner.lesson(subject).unanswered}
        return sent | by_person.keys(), max(self._settings.max_posts - len(sent), 0)

    def _ask(self, subject: Subject, asked: Sequence[Question], run: str) -> int:
        """Returns how many got a label. Each is stored as it comes, so that a failure loses none."""
        task, lesson = self._learner.task_of(subject), self._learner.lesson(subject)
        prompt = instructions(task, subject.target, lesson.definition)

        def is_labelled(question: Question) -> bool:
            post = question.record.post
            if label := model.label(post.own_text, task, prompt):
                place = {"platform": post.platform, "id": post.id, "run": run}
                review = review_of(subject, label, **place, drawn_from=question.drawn_from, reviewer="model")
                add_review(self._learner.store.state, review)
            return label is not None

        unanswered: list[str] = []
        with closing(LanguageModel(self._settings)) as model, ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            # A few at a time, so that no more posts leave once the server has failed or talks nonsense.
            for start in range(0, len(asked), _REQUESTS_AT_ONCE):
                few = asked[start : start + _REQUESTS_AT_ONCE]
                outcomes = zip(few, [pool.submit(is_labelled, question) for question in few], strict=True)
                unanswered += [question.record.post.key for question, one in outcomes if not one.result()]
                if len(unanswered) == start + len(few) >= _NONSENSE_IN_A_ROW:
                    raise TingchaoError(
                        f"The language model gave none of the labels for {len(unanswered)} posts in a row. "
                        "Check language_model.url, model and json_schema, or choose a stronger model."
                    )
        self._learner.amend(subject, unanswered=[*lesson.unanswered, *unanswered])
        return len(asked) - len(unanswered)
