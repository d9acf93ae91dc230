"""Incidents, and the rules that open them."""

from http import HTTPStatus
from typing import Any, Final

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field
from starlette.responses import Response

from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.rules import (
    DEFAULT_RULES,
    Kind,
    Rule,
    active_silences,
    current_rules,
    idle_rules,
    saved_rules,
)
from tingchao.core.tasks import BULLYING
from tingchao.dashboard.api.alerts import explain_incident, stored_incident
from tingchao.dashboard.page import ThisPage
from tingchao.dashboard.queries.incidents import backtest, history, incidents_of, surroundings
from tingchao.dashboard.queries.labels import label_course, post_tasks
from tingchao.dashboard.queries.posts import posts, waves
from tingchao.dashboard.queries.scope import DAY, AroundMoment, scope_of
from tingchao.dashboard.queries.timeline import timeline

router = APIRouter()

_LISTED: Final = 50
_FLOORS: Final = ("min_posts", "min_voices")
_LIFE_CYCLE: Final = ("pending_minutes", "resolve_minutes", "repeat_minutes")
# The numbers that each kind of rule reads.
_TUNABLE: Final[dict[Kind, tuple[str, ...]]] = {
    "spike": (*_FLOORS, "min_share", "ratio", "sigmas", "min_score", "window_minutes"),
    "threshold": (*_FLOORS, "min_share", "min_score", "window_minutes"),
    "volume": (*_FLOORS, "ratio", "sigmas", "window_minutes"),
    "stance-shift": (*_FLOORS, "min_share", "ratio", "sigmas", "window_minutes"),
    "refuted-claim": (*_FLOORS, "window_minutes"),
    "source-silent": ("window_minutes", "max_gap_minutes"),
}


class _Place(BaseModel):
    offset: int = Field(default=0, ge=0)


@router.get("/incidents")
def incidents(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        found = incidents_of(page.backend, page.view.run)
        offset = page.read(_Place).offset
        ongoing_first = sorted(found, key=lambda incident: incident.resolved_at is not None)
        return {
            "incidents": ongoing_first[offset : offset + _LISTED],
            "offset": offset,
            "limit": _LISTED,
            "total": len(found),
        }

    return page.show("incidents.html", load)


@router.get("/incidents/{id}")
def incident(page: ThisPage, id: str) -> Response:
    def load() -> dict[str, Any]:
        backend, state = page.backend, page.backend.store.state
        found = stored_incident(backend, id, page.view.run)
        scope = scope_of(backend, surroundings(backend, found))
        rule = current_rules(state).get(found.why.rule)
        moment = page.read(AroundMoment).moment
        flagged = _flagged_in(found, rule)
        has_posts = found.group.by not in ("source", "claim")
        # Bullying has the first chart, so a rule on any other task gets a second.
        charted = rule.task if rule and rule.task in post_tasks(backend).keys() - {BULLYING.name} else None
        return {
            "incident": found,
            "charted": label_course(backend, scope, charted) if charted else None,
            "rule": rule,
            "scope": scope,
            "timeline": timeline(backend, scope),
            "history": history(found),
            "flagged": flagged.model_dump(exclude_defaults=True),
            "posts": posts(backend, flagged, "newest", 6) if has_posts else None,
            "waves": waves(backend, flagged, 3) if has_posts else [],
            "silences": [s for s in active_silences(state, backend.clock()) if found.is_silenced_by(s)],
            "tomorrow": backend.clock() + DAY,
            "explanation": explain_incident(backend, found, moment) if moment and rule else None,
        }

    return page.show("incident.html", load)


@router.get("/rules")
def rules(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        state, now = page.backend.store.state, page.backend.clock()
        return {
            "rules": current_rules(state),
            "idle": idle_rules(state),
            "silences": active_silences(state, now),
            "tomorrow": now + DAY,
        }

    return page.show("rules.html", load, live=False)


@router.get("/rules/{name}")
def rule(page: ThisPage, name: str) -> Response:
    """The form sends its numbers back here, so a backtest has a URL like everything else."""

    def load() -> dict[str, Any]:
        backend = page.backend
        if not (current := current_rules(backend.store.state).get(name)):
            raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such rule.")
        fields = (*_TUNABLE[current.kind], *_LIFE_CYCLE)
        trying = "try" in page.query and page.can_edit
        changes: dict[str, Any] = {field: page.query.get(field) for field in fields} if trying else {}
        if trying and "counts" in page.query:
            changes["label"] = page.query["counts"]
        if changes.get("window_minutes"):
            changes["window_minutes"] = changes["window_minutes"].replace("，", ",").replace(",", " ").split()
        candidate = current.but(**changes)
        period = page.view.period or "all"
        where = scope_of(backend, page.view.where, period).where
        return {
            "rule": candidate,
            "fields": fields,
            "period": period,
            "is_saved": saved_rules(backend.store.state).get(name) is not None,
            "is_default": name in DEFAULT_RULES,
            "backtest": backtest(backend, candidate, current, where) if trying else None,
        }

    return page.show("rule.html", load, live=False)


def _flagged_in(incident: Incident, rule: Rule | None) -> Filter:
    """The posts that the rule counted."""
    return incident.where.but(**rule.flagging.model_dump(exclude_defaults=True)) if rule else incident.where
