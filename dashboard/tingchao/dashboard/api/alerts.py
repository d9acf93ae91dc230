"""Incidents, silences and rules."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException

from tingchao.core import incident as cases
from tingchao.core import rules
from tingchao.core.clock import Moment
from tingchao.core.filter import RunName
from tingchao.core.incident import Incident, Judgement
from tingchao.core.measurement import Measurement
from tingchao.core.record import LIVE
from tingchao.core.rules import Rule, Silence
from tingchao.dashboard.api.parameters import TheBackend, TheScope
from tingchao.dashboard.queries.incidents import Backtest, backtest, incidents_in

router = APIRouter(tags=["alerts"])


def stored_incident(backend: TheBackend, id: str, run: RunName = LIVE) -> Incident:
    if incident := cases.incidents(backend.store.state).get(f"{run}/{id}"):
        return incident
    raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such incident.")


TheIncident = Annotated[Incident, Depends(stored_incident)]


@router.get("/incidents")
def list_incidents(backend: TheBackend, scope: TheScope) -> list[Incident]:
    return incidents_in(backend, scope.where)


@router.get("/incidents/{id}")
def get_incident(incident: TheIncident) -> Incident:
    return incident


@router.get("/incidents/{id}/explanation")
def explain_incident(backend: TheBackend, incident: TheIncident, at: Moment) -> Measurement:
    """What its rule, as it is now, sees in its group at that moment."""
    rule = rules.find_rule(backend.store.state, incident.why.rule)
    return backend.backtester.explain(rule, incident.group, at, incident.run)


@router.post("/incidents/{id}/acknowledgement")
def acknowledge_incident(backend: TheBackend, incident: TheIncident) -> Incident:
    acknowledged = cases.acknowledge(backend.store.state, incident.id, incident.run, backend.clock)
    backend.answers.forget()
    return acknowledged


@router.put("/incidents/{id}/judgement")
def judge_incident(
    backend: TheBackend,
    incident: TheIncident,
    judgement: Annotated[Judgement | None, Body(embed=True)] = None,
) -> Incident:
    """Mark it real or false. With no judgement, take the mark back."""
    judged = cases.judge(backend.store.state, incident.id, judgement, incident.run)
    backend.answers.forget()
    return judged


@router.get("/silences")
def list_silences(backend: TheBackend) -> list[Silence]:
    return rules.active_silences(backend.store.state, backend.clock())


@router.post("/silences")
def add_silence(backend: TheBackend, silence: Silence) -> Silence:
    return rules.add_silence(backend.store.state, silence)


@router.delete("/silences/{id}", status_code=HTTPStatus.NO_CONTENT)
def end_silence(backend: TheBackend, id: str) -> None:
    if not rules.silences(backend.store.state).remove(id):
        raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such silence.")


@router.get("/rules")
def list_rules(backend: TheBackend) -> list[Rule]:
    return list(rules.current_rules(backend.store.state).values())


@router.patch("/rules/{name}")
def save_rule(backend: TheBackend, name: RunName, changes: dict[str, object]) -> Rule:
    """Change some fields of a rule, or add a rule of that name."""
    rule = _changed(rules.current_rules(backend.store.state).get(name), name, changes)
    rules.save_rule(backend.store.state, rule)
    return rule


@router.delete("/rules/{name}", status_code=HTTPStatus.NO_CONTENT)
def remove_rule(backend: TheBackend, name: RunName) -> None:
    """A default rule returns to its defaults."""
    if not rules.saved_rules(backend.store.state).remove(name):
        raise HTTPException(HTTPStatus.NOT_FOUND, "No saved rule has that name.")


@router.post("/rules/{name}/backtest")
def backtest_rule(
    backend: TheBackend, name: RunName, scope: TheScope, changes: dict[str, object]
) -> Backtest:
    """What the rule would have done with these changes and without them. Nothing is saved."""
    current = rules.current_rules(backend.store.state).get(name)
    return backtest(backend, _changed(current, name, changes), current, scope.where)


def _changed(rule: Rule | None, name: str, changes: dict[str, object]) -> Rule:
    return Rule.model_validate((rule.model_dump() if rule else {}) | changes | {"name": name})
