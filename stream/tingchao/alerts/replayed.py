"""The incidents of a replayed run: the same engine as live, with no one to tell."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from tingchao.alerts.engine import rewind
from tingchao.alerts.recorder import IncidentRecorder
from tingchao.alerts.survey import stored_period, survey
from tingchao.alerts.timeline import moment
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.rules import Rule
from tingchao.core.store import Store


def record_incidents(
    store: Store, run: str, rules: Sequence[Rule], since: datetime | None = None
) -> list[Incident]:
    """Work them out, again, from `since` to the run's last post. Returns those that would have paged."""
    store.refresh()
    recorder = IncidentRecorder(store, run)
    if period := stored_period(store, Filter(run=run, since=since)):
        start, end = map(moment, period)
        known = rewind(recorder.incidents.values(), start) if since else []
        finish = partial(recorder.with_waves, rules)
        (account,) = survey(store, Filter(run=run), [rules], period, known=known, finish=finish)
        recorder.revise(account, start, end)
        # The recorder also keeps what the analyst marked under other rules.
        found = {incident.why for incident in account if incident.would_page}
        paging = (incident for incident in recorder.incidents.values() if incident.why in found)
        return sorted(paging, key=lambda incident: (incident.opened_at, incident.group))
    return []
