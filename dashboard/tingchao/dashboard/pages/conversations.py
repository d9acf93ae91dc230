"""What is being said: the overview, topics, conversations and posts."""

from typing import Any, Final

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from tingchao.core.filter import Filter
from tingchao.core.tasks import BULLYING, EMOTION
from tingchao.core.topics import watched_topics
from tingchao.dashboard.api.posts import Paging
from tingchao.dashboard.page import Page, ThisPage
from tingchao.dashboard.queries.counts import total
from tingchao.dashboard.queries.incidents import incidents_in, incidents_of, ongoing
from tingchao.dashboard.queries.labels import label_course
from tingchao.dashboard.queries.phrases import distinctive_phrases, emerging_phrases, top_phrases
from tingchao.dashboard.queries.posts import DEEPEST, WAVE_SAMPLE, posts, waves
from tingchao.dashboard.queries.scope import AroundMoment, span_of, subject_of
from tingchao.dashboard.queries.sources import sources
from tingchao.dashboard.queries.stance import stance_course, stances
from tingchao.dashboard.queries.summary import summary
from tingchao.dashboard.queries.timeline import timeline
from tingchao.dashboard.queries.topics import RANKED, emerging_topics, largest

router = APIRouter()

_ROWS: Final = 6
_PHRASES: Final = 14


@router.get("/")
def overview(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        backend, scope = page.backend, page.scope
        return _headlines(page) | {
            "ongoing": ongoing(incidents_of(backend, scope.where.run)),
            "topics": largest(backend, scope.where, "topic", _ROWS),
            "platforms": largest(backend, scope.where, "platform", RANKED),
            "emerging_topics": emerging_topics(backend, scope, 3),
            "phrases": top_phrases(backend, scope.where, _PHRASES),
            "emerging_phrases": emerging_phrases(backend, scope, _ROWS),
            "sources": sources(backend),
        }

    return page.show("overview.html", load)


@router.get("/topic")
@router.get("/conversation")
def subject(page: ThisPage) -> Response:
    if not (page.view.topic or page.view.conversation):
        return RedirectResponse(page.link("/topics"))

    def load() -> dict[str, Any]:
        backend, scope, where = page.backend, page.scope, page.scope.where
        distinctive = distinctive_phrases(backend, where, _PHRASES)
        opening = where.conversation and Filter(run=where.run, ids=(where.conversation,))
        return _headlines(page) | {
            "opening": posts(backend, opening, "oldest", 1) if opening else [],
            "course": stance_course(backend, scope, page.read(AroundMoment).moment),
            "distinctive": bool(distinctive),
            "phrases": distinctive or top_phrases(backend, where, _PHRASES),
            "waves": waves(backend, where, 4),
            "wave_sample": WAVE_SAMPLE,
            "conversations": [] if where.conversation else largest(backend, where, "conversation", _ROWS),
            "watched": watched_topics(backend.store.state).get(where.topic) if where.topic else None,
        }

    return page.show("subject.html", load)


@router.get("/topics")
def topics(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        backend, scope = page.backend, page.scope
        return {
            "watched": watched_topics(backend.store.state).all(),
            "topics": largest(backend, scope.where, "topic", RANKED),
            "emerging_topics": emerging_topics(backend, scope, _ROWS),
            "conversations": largest(backend, scope.where, "conversation", _ROWS),
        }

    return page.show("topics.html", load)


@router.get("/posts")
def search(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        paging, where = page.read(Paging), page.scope.where
        return {
            "paging": paging,
            "deepest": DEEPEST,
            "total": total(page.backend, where).posts,
            "posts": posts(page.backend, where, paging.order, paging.limit, paging.offset),
        }

    return page.show("posts.html", load, live=False)


def _headlines(page: Page) -> dict[str, Any]:
    backend, scope = page.backend, page.scope
    figures = summary(backend, scope)
    present = [task for task, counts in figures.labels.items() if any(counts.values())]
    chartable = [task for task in present if task != BULLYING.name]  # which has a chart of its own
    preferred = (page.query.get("chart"), EMOTION.name, *chartable)
    charted = next((task for task in preferred if task in chartable), None)
    return {
        "chartable": chartable,
        "charted": label_course(backend, scope, charted) if charted else None,
        "span": span_of(backend, subject_of(scope.where)),
        "summary": figures,
        "timeline": timeline(backend, scope),
        "incidents": [incident for incident in incidents_in(backend, scope.where) if incident.would_page],
        "stances": stances(backend, scope.where),
        "posts": posts(backend, scope.where, "newest", _ROWS),
    }
