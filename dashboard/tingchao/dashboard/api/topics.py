"""Watched topics."""

from http import HTTPStatus

from fastapi import APIRouter, HTTPException

from tingchao.core.topics import Topic, watched_topics
from tingchao.dashboard.api.parameters import TheBackend

router = APIRouter(prefix="/watched-topics", tags=["topics"])


@router.get("")
def list_watched_topics(backend: TheBackend) -> list[Topic]:
    return list(watched_topics(backend.store.state).all().values())


@router.put("")
def save_watched_topic(backend: TheBackend, topic: Topic) -> Topic:
    """Replaces a topic of the same name. Stored posts follow in the background: see `/rescoring`."""
    watched_topics(backend.store.state).put(topic.name, topic)
    backend.answers.forget()
    return topic


@router.delete("", status_code=HTTPStatus.NO_CONTENT)
def remove_watched_topic(backend: TheBackend, name: str) -> None:
    if not watched_topics(backend.store.state).remove(name):
        raise HTTPException(HTTPStatus.NOT_FOUND, "No watched topic has that name.")
    backend.answers.forget()
