"""What heads learn from: reviews of stored posts, and rows from files, which are kept with their text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from tingchao.core.filter import Filter
from tingchao.core.record import LIVE
from tingchao.core.reviews import Review, reviews, with_own_texts
from tingchao.core.runs import runs
from tingchao.core.state import Shelf, State
from tingchao.core.store import Store
from tingchao.core.tasks import BUILT_IN, Task
from tingchao.core.teaching import Subject, digest
from tingchao.models.analyzer import readable

# Posts that were picked by these are no fair sample of the labels in the traffic.
_SELECTIVE = frozenset({"search", "ids", "label", *BUILT_IN})
_TRAFFIC_POSTS = 1500
_FEWEST_TRAFFIC_POSTS = 50
_DRAWS_THAT_TELL = 50
_DRAWN_SHARE_OF_A_QUEUE = 0.2  # or more: a third of its questions are draws


class Example(NamedTuple):
    text: str  # as models read it
    label: str
    by_person: bool = True
    drawn: bool = False  # at random from the traffic


class FiledText(BaseModel):
    text: str
    labels: tuple[str, ...]  # one for each row that had this text


def filed_texts(state: State) -> Shelf[FiledText]:
    """By `<subject's key>/<digest of the text>`."""
    return Shelf(state, "examples", FiledText)


def as_filed(subject: Subject, examples: Iterable[Example]) -> dict[str, FiledText]:
    labels = defaultdict(list)
    for example in examples:
        labels[example.text].append(example.label)
    return {
        f"{subject.key}/{digest(text)}": FiledText(text=text, labels=tuple(given))
        for text, given in labels.items()
    }


def reviews_for(state: State, subject: Subject) -> tuple[dict[str, Review], dict[str, Review]]:
    """People's and the language model's, by post key."""
    by_person, by_model = (
        {key: review for key, review in shelf.all().items() if review.label_for(*subject)}
        for shelf in (reviews(state, "person"), reviews(state, "model"))
    )
    return by_person, by_model


def examples_of(store: Store, subject: Subject, task: Task) -> list[Example]:
    """Sorted. The language model's label counts only for a text that no person has labelled."""
    filed = filed_texts(store.state).all(f"{subject.key}/").values()
    found = [Example(one.text, label) for one in filed for label in one.labels]
    by_person, by_model = reviews_for(store.state, subject)
    drawn = {
        one.key
        for one in (*by_person.values(), *by_model.values())
        if _tells_the_mix(one.drawn_for(*subject))
    }
    found += [
        Example(
            readable(text), review.label_for(*subject) or "", review.reviewer == "person", review.key in drawn
        )
        for review, text in with_own_texts(store, (by_model | by_person).values())
    ]
    judged = {example.text for example in found if example.by_person}
    labels = set(task.label_names)
    return sorted(
        one for one in found if one.text and one.label in labels and (one.by_person or one.text not in judged)
    )


def unlabelled_texts(store: Store, subject: Subject, count: int, examples: Iterable[Example]) -> list[str]:
    """Of up to that many live posts, drawn at random. Sorted."""
    drawn = store.page(Filter(target=subject.target), order="random", limit=count)
    texts = {readable(record.post.own_text) for record in drawn}
    return sorted(texts.difference([""], (example.text for example in examples)))


def traffic_for(store: Store, subject: Subject, examples: Sequence[Example]) -> list[str]:
    """Texts to estimate the mix of labels from. There are none where random draws tell it better.

    So it is for a queue's answers: posts picked for being hard are not typical of their labels.
    """
    draws = sum(example.drawn for example in examples)
    if draws >= min(_DRAWS_THAT_TELL, _DRAWN_SHARE_OF_A_QUEUE * len(examples)):
        return []
    texts = unlabelled_texts(store, subject, _TRAFFIC_POSTS, examples)
    return texts if len(texts) >= _FEWEST_TRAFFIC_POSTS else []


def forget_copies(store: Store, where: Filter) -> None:
    """Remove the rows from files that repeat the text of a matching post. Call it before deleting those."""
    store.refresh()
    matching = [one for run in (LIVE, *runs(store.state).all()) if store.span(one := where.but(run=run))]
    names = _names_by_text(filed_texts(store.state).all()) if matching else {}
    for one in matching if names else ():
        for record in store.scan(one):
            for name in names.pop(readable(record.post.own_text), ()):
                filed_texts(store.state).remove(name)


def _names_by_text(filed: Mapping[str, FiledText]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, one in filed.items():
        names[one.text].append(name)
    return names


def _tells_the_mix(drawn_from: Filter | None) -> bool:
    return drawn_from is not None and not any(getattr(drawn_from, name) for name in _SELECTIVE)
