"""Counts, shares and trends. With no filter, they cover all time."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field
from starlette.responses import HTMLResponse

from tingchao.core.measurement import Language
from tingchao.core.rescoring import rescoring_progress
from tingchao.core.runs import Run, list_runs
from tingchao.core.tasks import EMOTION, Task, TaskName, tasks_in_force
from tingchao.dashboard.api.parameters import TheBackend, TheScope, resolve
from tingchao.dashboard.queries import labels, phrases, posts, sources, stance, summary, timeline, topics
from tingchao.dashboard.queries.scope import AroundMoment, View
from tingchao.dashboard.report import REPORT_POLICY, write_report

router = APIRouter(tags=["figures"])


class Ranking(View):
    limit: int = Field(default=20, ge=1, le=1000)


class PhraseRanking(Ranking):
    kind: Literal["top", "emerging", "distinctive"] = "top"


class OfTask(View):
    task: TaskName = EMOTION.name


class ReportRequest(AroundMoment):
    language: Language = "en"


@dataclass
class RescoringStatus:
    finished: bool
    done: int
    total: int
    share: float


@router.get("/summary")
def get_summary(backend: TheBackend, scope: TheScope) -> summary.Summary:
    return summary.summary(backend, scope)


@router.get("/timeline")
def get_timeline(backend: TheBackend, scope: TheScope) -> timeline.Timeline:
    return timeline.timeline(backend, scope)


@router.get("/tasks")
def get_tasks(backend: TheBackend) -> list[Task]:
    """The description of every task, built in or taught."""
    return list(tasks_in_force(backend.store.state).values())


@router.get("/labels/timeline")
def get_label_timeline(backend: TheBackend, view: Annotated[OfTask, Query()]) -> labels.LabelCourse:
    return labels.label_course(backend, resolve(backend, view), view.task)


@router.get("/stance")
def get_stance(backend: TheBackend, scope: TheScope) -> list[stance.Stances]:
    return stance.stances(backend, scope.where)


@router.get("/stance/timeline")
def get_stance_timeline(
    backend: TheBackend, view: Annotated[AroundMoment, Query()]
) -> stance.StanceCourse | None:
    return stance.stance_course(backend, resolve(backend, view), view.moment)


@router.get("/topics")
def get_topics(backend: TheBackend, view: Annotated[Ranking, Query()]) -> list[topics.Group]:
    return topics.largest(backend, resolve(backend, view).where, "topic", view.limit)


@router.get("/topics/emerging")
def get_emerging_topics(backend: TheBackend, view: Annotated[Ranking, Query()]) -> list[topics.Riser]:
    return topics.emerging_topics(backend, resolve(backend, view), view.limit)


@router.get("/conversations")
def get_conversations(backend: TheBackend, view: Annotated[Ranking, Query()]) -> list[topics.Group]:
    return topics.largest(backend, resolve(backend, view).where, "conversation", view.limit)


@router.get("/platforms")
def get_platforms(backend: TheBackend, view: Annotated[Ranking, Query()]) -> list[topics.Group]:
    return topics.largest(backend, resolve(backend, view).where, "platform", view.limit)


@router.get("/phrases")
def get_phrases(backend: TheBackend, view: Annotated[PhraseRanking, Query()]) -> list[phrases.Phrase]:
    scope = resolve(backend, view)
    if view.kind == "emerging":
        return phrases.emerging_phrases(backend, scope, view.limit)
    rank = phrases.top_phrases if view.kind == "top" else phrases.distinctive_phrases
    return rank(backend, scope.where, view.limit)


@router.get("/waves")
def get_waves(backend: TheBackend, view: Annotated[Ranking, Query()]) -> list[posts.Wave]:
    return posts.waves(backend, resolve(backend, view).where, view.limit)


@router.get("/sources")
def get_sources(backend: TheBackend) -> list[sources.SourceStatus]:
    return sources.sources(backend)


@router.get("/rescoring")
def get_rescoring(backend: TheBackend) -> RescoringStatus:
    """How far stored posts have been brought up to the watched topics and to what was taught."""
    progress = rescoring_progress(backend.store.state)
    return RescoringStatus(progress.is_finished, progress.done, progress.total, progress.share)


@router.get("/runs")
def get_runs(backend: TheBackend) -> list[Run]:
    return list_runs(backend.store.state)


@router.get("/report", response_class=HTMLResponse)
def get_report(backend: TheBackend, view: Annotated[ReportRequest, Query()]) -> HTMLResponse:
    report = write_report(backend, resolve(backend, view), view.language, view.moment)
    return HTMLResponse(report, headers={"Content-Security-Policy": REPORT_POLICY})
